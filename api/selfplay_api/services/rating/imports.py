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
from selfplay_league.ratings.online import Live, advanced
from selfplay_league.ratings.rounds import snapshot_scores
from selfplay_league.results.reading import MOST_PLAYERS, Place, Round, read_results
from selfplay_league.wire.imports import Import

_ROUNDS_AT_ONCE = 5000

Who = tuple[str, str]  # a role, and a player's name


class _Player(NamedTuple):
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


def add(database: Database, league_id: int, file: Path) -> Import:
    """All or nothing. The live ratings are worked out before the league's lock is taken."""
    imported = read_results(file.read_bytes())
    own = select(ImportRow).filter_by(league_id=league_id)
    count = own.with_only_columns(func.count(), maintain_column_froms=True)
    while True:
        with database.read() as session:
            if row := session.scalar(own.filter_by(key=imported.key)):
                return _view(row, imported.ignored, new=False)
            earlier, known = session.scalar(count), _players(session, league_id)
        rounds = _in_known_spelling(imported.rounds, known)
        after = _rated(rounds, known)
        with database.write() as session:
            leagues.lock(session, league_id)
            if session.scalar(count) == earlier:  # or else another file has moved the ratings
                row = ImportRow(league_id=league_id, key=imported.key, players=len(after))
                _store(session, row, rounds, known, after)
                return _view(row, imported.ignored, new=True)


def _view(row: ImportRow, ignored: list[str], new: bool) -> Import:
    return Import(id=row.id, matches=row.matches, players=row.players, new=new, ignored=ignored)


def _players(session: Session, league_id: int) -> dict[Who, _Player]:
    query = select(PlayerRow.role, PlayerRow.name, RatingRow.snapshot_id, *ratings.LIVE)
    query = query.select_from(RatingRow).join(SnapshotRow).join(PlayerRow)
    rows = session.execute(query.where(PlayerRow.league_id == league_id))
    return {(role, name): _Player(id, Live(*own)) for role, name, id, *own in rows}


def _everyone(rounds: Sequence[Round]) -> set[Who]:
    return {(role, place.player) for role, own in rounds for match in own for place in match}


def _in_known_spelling(rounds: Sequence[Round], known: Collection[Who]) -> Sequence[Round]:
    """`ADA` is the `Ada` of an earlier file, unless either file tells the two apart."""
    roles = {role.casefold(): role for role, _ in known}
    if known and any(bool(round.role) == ("" in roles) for round in rounds):
        has = "no roles" if "" in roles else f"the roles {', '.join(sorted(roles.values()))}"
        raise BadInput(f"the league's results have {has}, and this file's `role` column must agree")
    rounds = [Round(roles.get(role.casefold(), role), matches) for role, matches in rounds]
    given, spellings = _everyone(rounds), defaultdict(list)
    for role, name in {*known, *given}:
        spellings[role, name.casefold()].append((role, name))
    renamed = {}
    for own in spellings.values():
        old, new = [who for who in own if who not in given], [w for w in own if w not in known]
        if len(own) == 2 and len(old) == len(new) == 1:
            renamed[new[0]] = old[0][1]

    def respelt(role: str, match: list[Place]) -> list[Place]:
        return [
            each._replace(player=renamed.get((role, each.player), each.player)) for each in match
        ]

    if not renamed:
        return rounds
    return [Round(role, [respelt(role, match) for match in matches]) for role, matches in rounds]


def _by_role(ids: Mapping[Who, int]) -> dict[str, dict[str, int]]:
    found: dict[str, dict[str, int]] = defaultdict(dict)
    for (role, name), id in ids.items():
        found[role][name] = id
    return found


def _rated(rounds: Sequence[Round], known: Mapping[Who, _Player]) -> dict[Who, Live]:
    """The live ratings of the file's players, after it."""
    everyone = sorted(_everyone(rounds))
    if len({*known, *everyone}) > MOST_PLAYERS:
        raise TooLarge(f"with this file the league would have over {MOST_PLAYERS:,} players")
    number = {who: n for n, who in enumerate(everyone)}  # new players have no ids yet
    before = {n: known[who].rating if who in known else Live() for who, n in number.items()}
    ids = _by_role(number)
    after = advanced(before, (snapshot_scores(each.numbered(ids[each.role])) for each in rounds))
    return {who: after[n] for who, n in number.items()}


def _store(
    session: Session,
    row: ImportRow,
    rounds: Sequence[Round],
    known: Mapping[Who, _Player],
    after: Mapping[Who, Live],
) -> None:
    row.matches = sum(len(round.matches) for round in rounds)
    session.add(row)
    new = {who: _enter(session, row.league_id, *who) for who in after if who not in known}
    session.flush()
    ids = {who: new[who].id if who in new else known[who].snapshot for who in after}
    ratings.store(session, {ids[who]: rating for who, rating in after.items()})
    for start in range(0, len(rounds), _ROUNDS_AT_ONCE):
        _insert(session, row, rounds[start : start + _ROUNDS_AT_ONCE], ids)
    for role in {role for role, _ in after}:
        fits.outdate(session, row.league_id, role)


def _enter(session: Session, league_id: int, role: str, name: str) -> SnapshotRow:
    """An imported player has one snapshot, which bears its name."""
    player = PlayerRow(league_id=league_id, role=role, name=name, kind="imported")
    snapshot = SnapshotRow(league_id=league_id, player=player, number=1, name=name, state="active")
    session.add(RatingRow(snapshot=snapshot, **Live()._asdict()))
    return snapshot


def _insert(
    session: Session, row: ImportRow, rounds: Sequence[Round], ids: Mapping[Who, int]
) -> None:
    by_role = _by_role(ids)
    connection = session.connection()  # which skips the mapper's work for each row
    last = session.scalar(select(func.max(RoundRow.id))) or 0
    shared = {"league_id": row.league_id, "import_id": row.id, "purpose": "imported", "mode": "pvp"}
    connection.execute(insert(RoundRow), [shared | {"role": round.role} for round in rounds])
    new = select(RoundRow.id).where(RoundRow.id > last, RoundRow.import_id == row.id)
    matches = []
    for id, round in zip(session.scalars(new.order_by(RoundRow.id)), rounds, strict=True):
        for places, match in zip(round.matches, round.numbered(by_role[round.role]), strict=True):
            matches.append({"round_id": id, "labels": _labels(places), **match._asdict()})
    connection.execute(insert(MatchRow), matches)


def _labels(places: Sequence[Place]) -> list[tuple[str | None, str | None]]:
    labels = [(place.seat, place.team) for place in places]
    return labels if any(map(any, labels)) else []
