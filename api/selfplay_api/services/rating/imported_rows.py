"""The rows that an import adds: its players, its rounds and its matches."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from sqlalchemy import delete, insert
from sqlalchemy.orm import Session

from selfplay_api.store.tables import (
    ImportRow,
    MatchRow,
    PlayerRow,
    RatingRow,
    RoundRow,
    SnapshotRow,
)
from selfplay_league.ratings.online import Live
from selfplay_league.results.matches import ImportedMatch, ImportedRound, with_ids
from selfplay_league.results.roster import RoleAndName

SEATS_AT_ONCE = 2000


def reserve_snapshots(session: Session, league_id: int, count: int) -> list[int]:
    """Ids for matches to name before their players are there. No id is given out twice."""
    if not count:
        return []
    player = PlayerRow(league_id=league_id, role="", name="", kind="imported")
    session.add(player)
    session.flush()
    shared = {"league_id": league_id, "player_id": player.id, "name": "", "state": "pending"}
    ids = _inserted(session, SnapshotRow, [shared | {"number": number} for number in range(count)])
    session.execute(delete(SnapshotRow).filter_by(player_id=player.id))
    session.delete(player)
    session.flush()
    return ids


def enter_players(session: Session, league_id: int, new: Mapping[RoleAndName, int]) -> None:
    """An imported player has one snapshot, which bears its name. `new` has those snapshots' ids."""
    if not new:
        return
    players = [
        {"league_id": league_id, "role": role, "name": name, "kind": "imported"}
        for role, name in new
    ]
    player_ids = _inserted(session, PlayerRow, players)
    shared = {"league_id": league_id, "number": 1, "state": "active"}
    snapshots = [
        shared | {"id": id, "player_id": player_id, "name": name}
        for ((_, name), id), player_id in zip(new.items(), player_ids, strict=True)
    ]
    connection = session.connection()  # which skips the mapper's work for each row
    connection.execute(insert(SnapshotRow), snapshots)
    unrated = [{"snapshot_id": id, **Live()._asdict()} for id in new.values()]
    connection.execute(insert(RatingRow), unrated)


class MatchBatch:
    """Matches for one transaction. A large round goes on from one batch to the next."""

    def __init__(self) -> None:
        self.roles: list[str] = []
        """Of the rounds that begin in it."""
        self.matches: list[tuple[int, dict[str, Any]]] = []
        """Each one's columns, after how many of those rounds have begun with it."""
        self.seats = 0

    def insert(self, session: Session, row: ImportRow, last_round: int) -> int:
        """Takes the id of the round with which the batch before it ended, and gives its own."""
        shared = {
            "league_id": row.league_id,
            "import_id": row.id,
            "purpose": "imported",
            "mode": "pvp",
        }
        rounds = [shared | {"role": role} for role in self.roles]
        round_ids = [last_round, *_inserted(session, RoundRow, rounds)]
        matches = [columns | {"round_id": round_ids[begun]} for begun, columns in self.matches]
        session.connection().execute(insert(MatchRow), matches)
        return round_ids[-1]


def match_batches(
    rounds: Iterable[ImportedRound], roles: Mapping[str, str], ids: Mapping[str, Mapping[str, int]]
) -> Iterator[MatchBatch]:
    """`roles` has the league's spelling of the file's, and `ids` its snapshots by role and name."""
    batch = MatchBatch()
    for role, matches in rounds:
        batch.roles.append(roles[role])
        for match in matches:
            batch.matches.append((len(batch.roles), _columns(match, ids[role])))
            batch.seats += len(match.places)
            if batch.seats >= SEATS_AT_ONCE:
                yield batch
                batch = MatchBatch()
    if batch.matches:
        yield batch


def _columns(match: ImportedMatch, ids: Mapping[str, int]) -> dict[str, Any]:
    labels = [(place.seat, place.team) for place in match.places]
    return {
        "labels": labels if any(map(any, labels)) else [],
        "date": match.date or None,
        "label": match.label or None,
        **with_ids(match, ids)._asdict(),
    }


def _inserted(
    session: Session,
    table: type[PlayerRow | SnapshotRow | RoundRow],
    rows: Sequence[Mapping[str, object]],
) -> list[int]:
    """Their ids, which rise in the order of the rows."""
    if not rows:
        return []
    return sorted(session.connection().scalars(insert(table).returning(table.id), rows))
