"""A final's rounds: planning them, and reading those that are to be played or that count."""

import random
from collections import Counter
from typing import NamedTuple

from sqlalchemy import insert, select
from sqlalchemy.orm import Session

from selfplay_api.services.leagues import leagues
from selfplay_api.store.tables import FinalRoundRow, FinalRow, SnapshotRow
from selfplay_api.store.tables.leagues import NOT_SET_ASIDE
from selfplay_league.core.finals import FinalRound, Pair
from selfplay_league.core.names import RANDOM_BOT
from selfplay_league.matchmaking.lineups import new_seed, roles_with_partners

# Pairs are played in blocks of so many by so many, so that a part need load few entries.
BLOCK = 4


class PlannedRound(NamedTuple):
    number: int
    first: int
    second: int
    partners: dict[str, int]
    seed: int

    @property
    def seated(self) -> set[int]:
        return {self.first, self.second, *self.partners.values()}


_PLANNED = select(*(getattr(FinalRoundRow, name) for name in PlannedRound._fields))


def plan(session: Session, final: FinalRow, rounds: Counter[Pair]) -> None:
    """A round's seed and partners are fixed from here on, so no retry can draw them again."""
    block = {each.snapshot: place // BLOCK for place, each in enumerate(final.finalists)}
    rows: list[dict[str, object]] = []
    for pair in sorted(rounds, key=lambda pair: (sorted(block[id] for id in pair), pair)):
        pools = _partner_pools(final, pair)
        for _ in range(rounds[pair]):
            rng = random.Random(f"{final.secret}:{final.planned + len(rows)}")
            planned = PlannedRound(
                number=final.planned + len(rows),
                first=pair[0],
                second=pair[1],
                partners={role: rng.choice(pool) for role, pool in pools.items()},
                seed=new_seed(rng),
            )
            rows.append({"final_id": final.id, **planned._asdict()})
    session.execute(insert(FinalRoundRow), rows)
    final.planned += len(rows)


def _partner_pools(final: FinalRow, pair: Pair) -> dict[str, list[int]]:
    """By role. Nobody is helped by an entry of its own, and `random` serves if no other can."""
    spec = leagues.spec(final.league)
    players = {each.player for each in final.finalists if each.snapshot in pair}
    pools = {}
    for role in roles_with_partners(spec, spec.role(final.role)):
        present = [each for each in final.finalists if each.role == role.name and not each.out]
        bots = [each.snapshot for each in present if each.name == RANDOM_BOT]
        others = [each.snapshot for each in present if each.player not in (*players, RANDOM_BOT)]
        pools[role.name] = others or bots
    return pools


def _out(final: FinalRow) -> set[int]:
    return {each.snapshot for each in final.finalists if each.out}


def unplayed(session: Session, final: FinalRow, numbers: range) -> list[PlannedRound]:
    """Of those with these numbers, in their order."""
    within = FinalRoundRow.number.between(numbers.start, numbers.stop - 1)
    query = _PLANNED.filter_by(final_id=final.id).where(within, FinalRoundRow.result.is_(None))
    rounds = map(PlannedRound._make, session.execute(query.order_by(FinalRoundRow.number)))
    out = _out(final)
    return [each for each in rounds if out.isdisjoint(each.seated)]


def count_played(session: Session, final: FinalRow) -> None:
    """For a final whose field has changed."""
    query = _PLANNED.filter_by(final_id=final.id).where(FinalRoundRow.result.is_not(None))
    rounds = map(PlannedRound._make, session.execute(query))
    out = _out(final)
    final.played = sum(out.isdisjoint(each.seated) for each in rounds)


def counted(session: Session, final: FinalRow) -> list[FinalRound]:
    """Those that were played, without any in which sat one who is out."""
    out = _out(final)
    query = select(FinalRoundRow.result).filter_by(final_id=final.id)
    results = session.scalars(query.order_by(FinalRoundRow.number))
    return [
        round
        for round in results
        if round and all(out.isdisjoint(match.lineup) for match in round.matches)
    ]


def set_aside(session: Session, final: FinalRow) -> list[SnapshotRow]:
    """The finalists whose rounds must wait."""
    ids = [each.snapshot for each in final.finalists if not each.out]
    query = select(SnapshotRow).where(SnapshotRow.id.in_(ids), ~NOT_SET_ASIDE)
    return list(session.scalars(query.order_by(SnapshotRow.id)))


def playable(session: Session, final: FinalRow, rounds: list[PlannedRound]) -> list[PlannedRound]:
    waiting = {each.id for each in set_aside(session, final)}
    return [each for each in rounds if waiting.isdisjoint(each.seated)]
