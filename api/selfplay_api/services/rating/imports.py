"""Rating matches that were played elsewhere."""

import itertools
from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from selfplay_api.services.leagues import leagues
from selfplay_api.services.rating import fits, imported_rows, ratings, staging
from selfplay_api.store.database import Database
from selfplay_api.store.pacing import PacedWrites
from selfplay_api.store.tables import ImportRow, LeagueRow, PlayerRow, RatingRow, SnapshotRow
from selfplay_league.core.errors import Conflict, Unavailable
from selfplay_league.core.names import check_name
from selfplay_league.ratings.online import Live, advanced
from selfplay_league.ratings.rounds import snapshot_scores
from selfplay_league.results import roster
from selfplay_league.results.meanings import ColumnMeanings
from selfplay_league.results.reading import FileResults, read_results
from selfplay_league.results.repeats import FileKeys
from selfplay_league.results.roster import RoleAndName
from selfplay_league.wire.imports import Import, ImportPreview


class _KnownPlayer(NamedTuple):
    snapshot: int
    rating: Live


def league_for(session: Session, name: str) -> LeagueRow:
    league = leagues.find(session, name)
    if league.game:
        raise Conflict(
            f"{name} plays {league.game}, and rates only its own matches; "
            "import into a league that has no game"
        )
    return league


def id_if_any(database: Database, name: str) -> int | None:
    """None where the name is free, as that of a rejected league is."""
    check_name(name, "league name")
    query = select(LeagueRow.state).filter_by(name=name)
    with database.read() as session:
        if session.scalar(query) in (None, "rejected"):
            return None
        return league_for(session, name).id


def preview(
    database: Database, league_id: int | None, file: Path, columns: ColumnMeanings, again: bool
) -> ImportPreview:
    """Refuses what `add` would refuse, and stores nothing. With no league, as for a new one."""
    data = file.read_bytes()
    results = read_results(data, columns)
    earlier: dict[str, int] = {}
    known: dict[RoleAndName, _KnownPlayer] = {}
    if league_id is not None:
        with database.read() as session:
            earlier = _earlier_imports(session, league_id)
            known = _players(session, league_id)
    repeat = FileKeys(data, columns, results).repeat_among(earlier, again) if earlier else None
    if repeat is None:
        roster.in_league(results.names, known)
        return ImportPreview(**dict(results.reading), new=True, names=results.names)
    return ImportPreview(**dict(repeat.reading), new=False, names=results.names)


def add(
    database: Database, league_id: int, file: Path, columns: ColumnMeanings, again: bool
) -> Import:
    """All or nothing. Raises `ImportUnderWay` if it has to wait for another."""
    for _ in staging.discard_abandoned(database, league_id):
        pass
    with database.read() as session:
        staging.refuse_if_staged(session, league_id)  # before the work of reading the file
    data = file.read_bytes()
    results = read_results(data, columns)
    reading = results.reading
    keys = FileKeys(data, columns, results)
    while True:
        with database.read() as session:
            leagues.get(session, league_id)
            earlier = _earlier_imports(session, league_id)
            known = _players(session, league_id)
        if repeat := keys.repeat_among(earlier, again):
            with database.read() as session:
                leagues.get(session, league_id)
                own = select(ImportRow.id).filter_by(league_id=league_id, key=repeat.key)
                return Import(**dict(repeat.reading), id=session.scalars(own).one(), new=False)
        row = ImportRow(
            league_id=league_id, key=keys.key, matches=reading.matches, players=reading.players
        )
        if _RatedFile(results, known).store(database, row, len(earlier)):
            return Import(**dict(reading), id=row.id, new=True)


def _earlier_imports(session: Session, league_id: int) -> dict[str, int]:
    """How many matches each had, by its key."""
    query = select(ImportRow.key, ImportRow.matches).filter_by(league_id=league_id)
    return dict(session.execute(query.where(~staging.IS_STAGED)).all())


def _count_imports(session: Session, league_id: int) -> int:
    query = select(func.count()).select_from(ImportRow).filter_by(league_id=league_id)
    return session.scalars(query).one()


def _players(session: Session, league_id: int) -> dict[RoleAndName, _KnownPlayer]:
    query = select(PlayerRow.role, PlayerRow.name, RatingRow.snapshot_id, *ratings.LIVE)
    query = query.select_from(RatingRow).join(SnapshotRow).join(PlayerRow)
    rows = session.execute(query.where(PlayerRow.league_id == league_id))
    return {(role, name): _KnownPlayer(id, Live(*rating)) for role, name, id, *rating in rows}


class _RatedFile:
    """A file's results with the live ratings that follow, worked out before any lock is taken."""

    def __init__(self, results: FileResults, known: Mapping[RoleAndName, _KnownPlayer]) -> None:
        self._rounds = results.rounds
        self._in_league = roster.in_league(results.names, known)
        self._known = known
        self._after = self._rated()
        self._new: dict[RoleAndName, int] = {}
        """The ids of the snapshots that are to come."""

    def _rated(self) -> dict[RoleAndName, Live]:
        # New players have no ids yet.
        everyone = sorted(set(self._in_league.values()))
        numbers = {player: number for number, player in enumerate(everyone)}
        before = {
            number: self._known[player].rating if player in self._known else Live()
            for player, number in numbers.items()
        }
        ids = self._as_in_file(numbers)
        scores = (snapshot_scores(round.with_ids(ids[round.role])) for round in self._rounds)
        after = advanced(before, scores)
        return {player: after[number] for player, number in numbers.items()}

    def _as_in_file(self, ids: Mapping[RoleAndName, int]) -> dict[str, dict[str, int]]:
        """The same ids, by role and name as the file spells them."""
        found: dict[str, dict[str, int]] = defaultdict(dict)
        for (role, name), player in self._in_league.items():
            found[role][name] = ids[player]
        return found

    def store(self, database: Database, row: ImportRow, imports_before: int) -> bool:
        """False if another file has moved the ratings meanwhile, so that nothing is stored."""
        is_small = self._seats_fit_one_batch()
        writes = PacedWrites(database)
        with writes.write() as session:
            leagues.lock(session, row.league_id)
            staging.refuse_if_staged(session, row.league_id)
            if _count_imports(session, row.league_id) != imports_before:
                return False
            if not is_small:
                staging.begin(session, row)
            session.add(row)
            session.flush()
            new = [player for player in self._after if player not in self._known]
            ids = imported_rows.reserve_snapshots(session, row.league_id, len(new))
            self._new = dict(zip(new, ids, strict=True))
            if is_small:
                [batch] = self._batches()
                batch.insert(session, row, last_round=0)
                self._store_players(session, row.league_id)
                return True
        try:
            self._store_staged(writes, row)
        except Exception:
            with suppress(Unavailable):  # its lease will run out
                staging.give_up(database, row)
            raise
        return True

    def _seats_fit_one_batch(self) -> bool:
        seats = itertools.accumulate(len(match.places) for match in self._rounds.matches)
        return all(so_far <= imported_rows.SEATS_AT_ONCE for so_far in seats)

    def _store_staged(self, writes: PacedWrites, row: ImportRow) -> None:
        last_round = 0
        for batch in self._batches():
            with staging.write(writes, row) as session:
                last_round = batch.insert(session, row, last_round)
        with staging.write(writes, row) as session:
            self._store_players(session, row.league_id)
            staging.publish(session, row)

    def _snapshots(self) -> dict[RoleAndName, int]:
        return {player: known.snapshot for player, known in self._known.items()} | self._new

    def _batches(self) -> Iterator[imported_rows.MatchBatch]:
        roles = {own: role for (own, _), (role, _) in self._in_league.items()}
        ids = self._as_in_file(self._snapshots())
        return imported_rows.match_batches(self._rounds, roles, ids)

    def _store_players(self, session: Session, league_id: int) -> None:
        imported_rows.enter_players(session, league_id, self._new)
        ids = self._snapshots()
        ratings.store(session, {ids[player]: rating for player, rating in self._after.items()})
        for role in {role for role, _ in self._after}:
            fits.outdate(session, league_id, role)
