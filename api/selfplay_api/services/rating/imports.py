"""Rating matches that were played elsewhere."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from sqlalchemy import func, insert, select
from sqlalchemy.orm import Session

from selfplay_api.services.leagues import leagues
from selfplay_api.services.rating import fits, ratings
from selfplay_api.store.database import Database
from selfplay_api.store.tables import (
    ImportRow,
    LeagueRow,
    MatchRow,
    PlayerRow,
    RatingRow,
    RoundRow,
    SnapshotRow,
)
from selfplay_league.core.errors import BadInput, Conflict, TooLarge
from selfplay_league.core.names import check_name
from selfplay_league.ratings.online import Live, advanced
from selfplay_league.ratings.rounds import snapshot_scores
from selfplay_league.results.matches import ImportedMatch, Round, renamed
from selfplay_league.results.meanings import ColumnMeanings
from selfplay_league.results.reading import read_results
from selfplay_league.results.repeats import FileKeys
from selfplay_league.results.rounds import MOST_PLAYERS
from selfplay_league.wire.imports import Import, ImportPreview

_ROUNDS_AT_ONCE = 5000

RoleAndName = tuple[str, str]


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
        _check_room(_in_known_spelling(results.rounds, known), known)
        return ImportPreview(**dict(results.reading), new=True)
    return ImportPreview(**dict(repeat.reading), new=False)


def add(
    database: Database, league_id: int, file: Path, columns: ColumnMeanings, again: bool
) -> Import:
    """All or nothing. The live ratings are worked out before the league's lock is taken."""
    data = file.read_bytes()
    results = read_results(data, columns)
    reading = results.reading
    keys = FileKeys(data, columns, results)
    while True:
        with database.read() as session:
            earlier = _earlier_imports(session, league_id)
            known = _players(session, league_id)
        if repeat := keys.repeat_among(earlier, again):
            with database.read() as session:
                own = select(ImportRow.id).filter_by(league_id=league_id, key=repeat.key)
                return Import(**dict(repeat.reading), id=session.scalars(own).one(), new=False)
        rounds = _in_known_spelling(results.rounds, known)
        _check_room(rounds, known)
        after = _rated(rounds, known)
        with database.write() as session:
            leagues.lock(session, league_id)
            if _count_imports(session, league_id) != len(earlier):
                continue  # another file has moved the ratings
            row = ImportRow(
                league_id=league_id, key=keys.key, matches=reading.matches, players=reading.players
            )
            _store(session, row, rounds, known, after)
            return Import(**dict(reading), id=row.id, new=True)


def _earlier_imports(session: Session, league_id: int) -> dict[str, int]:
    """How many matches each had, by its key."""
    query = select(ImportRow.key, ImportRow.matches).filter_by(league_id=league_id)
    return dict(session.execute(query).all())


def _count_imports(session: Session, league_id: int) -> int:
    query = select(func.count()).select_from(ImportRow).filter_by(league_id=league_id)
    return session.scalars(query).one()


def _players(session: Session, league_id: int) -> dict[RoleAndName, _KnownPlayer]:
    query = select(PlayerRow.role, PlayerRow.name, RatingRow.snapshot_id, *ratings.LIVE)
    query = query.select_from(RatingRow).join(SnapshotRow).join(PlayerRow)
    rows = session.execute(query.where(PlayerRow.league_id == league_id))
    return {(role, name): _KnownPlayer(id, Live(*rating)) for role, name, id, *rating in rows}


def _everyone(rounds: Sequence[Round]) -> set[RoleAndName]:
    return {
        (round.role, place.player)
        for round in rounds
        for match in round.matches
        for place in match.places
    }


def _in_known_spelling(rounds: Sequence[Round], known: Collection[RoleAndName]) -> Sequence[Round]:
    """`ADA` is the `Ada` of an earlier file, unless either file tells the two apart."""
    rounds = _in_known_roles(rounds, {role for role, _ in known})
    given = _everyone(rounds)
    spellings = defaultdict(list)
    for role, name in {*known, *given}:
        spellings[role, name.casefold()].append(name)
    known_names: dict[str, dict[str, str]] = defaultdict(dict)
    for (role, _), names in spellings.items():
        old = [name for name in names if (role, name) not in given]
        new = [name for name in names if (role, name) not in known]
        if len(names) == 2 and len(old) == len(new) == 1:
            known_names[role][new[0]] = old[0]
    if not known_names:
        return rounds
    return [
        Round(role, [renamed(match, known_names[role]) for match in matches])
        for role, matches in rounds
    ]


def _in_known_roles(rounds: Sequence[Round], known: set[str]) -> Sequence[Round]:
    """A league's results all name a role, or none does."""
    if not known:
        return rounds
    names_roles = bool(rounds[0].role)
    if names_roles not in {bool(role) for role in known}:
        has = "no roles" if names_roles else f"the roles {', '.join(sorted(known))}"
        raise BadInput(f"the league's results have {has}, and this file's `role` column must agree")
    if not names_roles:
        return rounds
    spelling = {role.casefold(): role for role in known}
    return [Round(spelling.get(role.casefold(), role), matches) for role, matches in rounds]


def _check_room(rounds: Sequence[Round], known: Collection[RoleAndName]) -> None:
    if len({*known, *_everyone(rounds)}) > MOST_PLAYERS:
        raise TooLarge(f"with this file the league would have over {MOST_PLAYERS:,} players")


def _by_role(ids: Mapping[RoleAndName, int]) -> dict[str, dict[str, int]]:
    found: dict[str, dict[str, int]] = defaultdict(dict)
    for (role, name), id in ids.items():
        found[role][name] = id
    return found


def _rated(
    rounds: Sequence[Round], known: Mapping[RoleAndName, _KnownPlayer]
) -> dict[RoleAndName, Live]:
    """The live ratings of the file's players, after it."""
    # New players have no ids yet.
    numbers = {player: number for number, player in enumerate(sorted(_everyone(rounds)))}
    before = {
        number: known[player].rating if player in known else Live()
        for player, number in numbers.items()
    }
    ids = _by_role(numbers)
    after = advanced(before, (snapshot_scores(round.numbered(ids[round.role])) for round in rounds))
    return {player: after[number] for player, number in numbers.items()}


def _store(
    session: Session,
    row: ImportRow,
    rounds: Sequence[Round],
    known: Mapping[RoleAndName, _KnownPlayer],
    after: Mapping[RoleAndName, Live],
) -> None:
    session.add(row)
    new = {
        (role, name): _enter(session, row.league_id, role, name)
        for role, name in after
        if (role, name) not in known
    }
    session.flush()
    ids = {player: new[player].id if player in new else known[player].snapshot for player in after}
    ratings.store(session, {ids[player]: rating for player, rating in after.items()})
    ids_by_role = _by_role(ids)
    for start in range(0, len(rounds), _ROUNDS_AT_ONCE):
        _insert(session, row, rounds[start : start + _ROUNDS_AT_ONCE], ids_by_role)
    for role in ids_by_role:
        fits.outdate(session, row.league_id, role)


def _enter(session: Session, league_id: int, role: str, name: str) -> SnapshotRow:
    """An imported player has one snapshot, which bears its name."""
    player = PlayerRow(league_id=league_id, role=role, name=name, kind="imported")
    snapshot = SnapshotRow(league_id=league_id, player=player, number=1, name=name, state="active")
    session.add(RatingRow(snapshot=snapshot, **Live()._asdict()))
    return snapshot


def _insert(
    session: Session, row: ImportRow, rounds: Sequence[Round], ids: Mapping[str, Mapping[str, int]]
) -> None:
    connection = session.connection()  # which skips the mapper's work for each row
    last = session.scalar(select(func.max(RoundRow.id))) or 0
    shared = {"league_id": row.league_id, "import_id": row.id, "purpose": "imported", "mode": "pvp"}
    connection.execute(insert(RoundRow), [shared | {"role": round.role} for round in rounds])
    new = select(RoundRow.id).where(RoundRow.id > last, RoundRow.import_id == row.id)
    matches = [
        {
            "round_id": round_id,
            "labels": _seats_and_teams(match),
            "date": match.date or None,
            "label": match.label or None,
            **scores._asdict(),
        }
        for round_id, round in zip(session.scalars(new.order_by(RoundRow.id)), rounds, strict=True)
        for match, scores in zip(round.matches, round.numbered(ids[round.role]), strict=True)
    ]
    connection.execute(insert(MatchRow), matches)


def _seats_and_teams(match: ImportedMatch) -> list[tuple[str | None, str | None]]:
    labels = [(place.seat, place.team) for place in match.places]
    return labels if any(map(any, labels)) else []
