"""Rating matches that were played elsewhere."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from statistics import fmean
from typing import NamedTuple

from sqlalchemy import func, insert, select, update
from sqlalchemy.orm import Session

from selfplay_api.services import fits, leagues, ratings
from selfplay_api.services.ratings import Live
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
from selfplay_league.errors import BadInput, Conflict, TooLarge
from selfplay_league.results.reading import MOST_PLAYERS, Imported, Place, Round
from selfplay_league.wire.ratings import Import

MOST_BYTES = 2**27
_ROUNDS_AT_ONCE = 5000

Who = tuple[str, str]  # a role, and a player's name


class _Before(NamedTuple):
    imports: int
    ratings: dict[Who, Live]


def check(session: Session, name: str) -> LeagueRow:
    league = leagues.find(session, name)
    if league.game:
        raise Conflict(
            f"{name} plays {league.game}, and rates only its own matches; "
            "import into a league that has no game"
        )
    return league


def add(database: Database, name: str, imported: Imported) -> Import:
    """All or nothing. The live ratings are worked out before the league's lock is taken."""
    while True:
        with database.read() as session:
            league = check(session, name)
            if known := _known(session, league, imported):
                return known
            before = _before(session, league)
        rounds = _in_known_spelling(imported.rounds, before.ratings)
        after = _rated(rounds, before.ratings)
        with database.write() as session:
            leagues.lock(session, league.id)
            if _count(session, league) == before.imports:
                return _store(session, league, imported, rounds, after)


def _known(session: Session, league: LeagueRow, imported: Imported) -> Import | None:
    row = session.scalar(select(ImportRow).filter_by(league_id=league.id, key=imported.key))
    return _view(row, imported, new=False) if row else None


def _view(row: ImportRow, imported: Imported, new: bool) -> Import:
    return Import(
        id=row.id, matches=row.matches, players=row.players, new=new, ignored=imported.ignored
    )


def _count(session: Session, league: LeagueRow) -> int:
    return session.scalar(select(func.count()).where(ImportRow.league_id == league.id)) or 0


def _before(session: Session, league: LeagueRow) -> _Before:
    live = (getattr(RatingRow, name) for name in Live._fields)
    query = select(PlayerRow.role, PlayerRow.name, *live).select_from(RatingRow).join(SnapshotRow)
    rows = session.execute(query.join(PlayerRow).where(PlayerRow.league_id == league.id))
    return _Before(_count(session, league), {(role, name): Live(*own) for role, name, *own in rows})


def _in_known_spelling(rounds: Sequence[Round], known: Mapping[Who, Live]) -> Sequence[Round]:
    """`ADA` is the `Ada` of an earlier file, unless either file tells the two apart."""
    roles = {role.casefold(): role for role, _ in known}
    if known and any(bool(round.role) == ("" in roles) for round in rounds):
        has = "no roles" if "" in roles else f"the roles {', '.join(sorted(roles.values()))}"
        raise BadInput(f"the league's results have {has}, and this file's `role` column must agree")
    rounds = [round._replace(role=roles.get(round.role.casefold(), round.role)) for round in rounds]
    given = {(r.role, place.player) for r in rounds for match in r.matches for place in match}
    spellings = defaultdict(list)
    for role, name in (*known, *(given - known.keys())):
        spellings[role, name.casefold()].append((role, name))
    renamed = {
        own[1]: own[0][1]
        for own in spellings.values()
        if len(own) == 2 and own[0] not in given and own[1] not in known
    }

    def respelt(role: str, match: list[Place]) -> list[Place]:
        return [
            each._replace(player=renamed.get((role, each.player), each.player)) for each in match
        ]

    if not renamed:
        return rounds
    return [Round(role, [respelt(role, match) for match in matches]) for role, matches in rounds]


def _rated(rounds: Sequence[Round], before: Mapping[Who, Live]) -> dict[Who, Live]:
    everyone = sorted({(r.role, p.player) for r in rounds for match in r.matches for p in match})
    if len(before.keys() | set(everyone)) > MOST_PLAYERS:
        raise TooLarge(f"with this file the league would have over {MOST_PLAYERS:,} players")
    number = {who: n for n, who in enumerate(everyone)}

    def scores(round: Round) -> dict[int, list[float]]:
        found = defaultdict(list)
        for match in round.matches:
            held = defaultdict(list)
            for place in match:
                held[number[round.role, place.player]].append(place.score)
            for player, own in held.items():
                found[player].append(fmean(own))
        return found

    start = {number[who]: before.get(who, Live()) for who in everyone}
    return {everyone[n]: live for n, live in ratings.advanced(start, map(scores, rounds)).items()}


def _store(
    session: Session,
    league: LeagueRow,
    imported: Imported,
    rounds: Sequence[Round],
    after: Mapping[Who, Live],
) -> Import:
    count = sum(len(round.matches) for round in rounds)
    row = ImportRow(league_id=league.id, key=imported.key, matches=count, players=len(after))
    session.add(row)
    ids = _snapshots(session, league, after)
    session.execute(
        update(RatingRow), [{"snapshot_id": ids[w]} | after[w]._asdict() for w in after]
    )
    common = {"league_id": league.id, "import_id": row.id, "purpose": "imported", "mode": "pvp"}
    for start in range(0, len(rounds), _ROUNDS_AT_ONCE):
        some = rounds[start : start + _ROUNDS_AT_ONCE]
        last = session.scalar(select(func.max(RoundRow.id))) or 0
        session.execute(insert(RoundRow.__table__), [common | {"role": r.role} for r in some])  # type: ignore[arg-type]
        new = select(RoundRow.id).where(RoundRow.id > last, RoundRow.import_id == row.id)
        matches = [
            _match(id, [ids[round.role, place.player] for place in match], match)
            for id, round in zip(session.scalars(new.order_by(RoundRow.id)), some, strict=True)
            for match in round.matches
        ]
        session.execute(insert(MatchRow.__table__), matches)  # type: ignore[arg-type]
    for role in {role for role, _ in after}:
        fits.outdate(session, league.id, role)
    return _view(row, imported, new=True)


def _snapshots(session: Session, league: LeagueRow, wanted: Mapping[Who, Live]) -> dict[Who, int]:
    """An imported player has one snapshot, which bears its name."""
    query = select(PlayerRow.role, SnapshotRow.name, SnapshotRow.id).join(SnapshotRow.player)
    rows = session.execute(query.where(PlayerRow.league_id == league.id))
    known, new = {(role, name): id for role, name, id in rows}, {}
    for role, name in sorted(wanted.keys() - known.keys()):
        player = PlayerRow(league_id=league.id, role=role, name=name, kind="imported")
        new[role, name] = SnapshotRow(
            league_id=league.id, player=player, number=1, name=name, state="active"
        )
        session.add(RatingRow(snapshot=new[role, name], **Live()._asdict()))
    session.flush()
    return known | {who: snapshot.id for who, snapshot in new.items()}


def _match(round: int, lineup: list[int], places: Sequence[Place]) -> dict[str, object]:
    labels = [(place.seat, place.team) for place in places]
    return {
        "round_id": round,
        "lineup": lineup,
        "rated": list(range(len(places))),
        "scores": [place.score for place in places],
        "labels": labels if any(map(any, labels)) else [],
    }
