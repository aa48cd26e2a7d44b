"""Large leagues with made-up results, written straight into a database."""

import numpy as np
from sqlalchemy import Text, bindparam, func, insert, select

from selfplay_api.services.leagues import players, snapshots
from selfplay_api.services.rating import fits, ratings
from selfplay_api.store.tables import MatchRow, RoundRow
from selfplay_league.ratings.online import Live

STEPS_EACH = 200_000
_AT_ONCE = 20_000  # rounds


def duels(strengths, count, rng):
    """`[count, 2]`: winners and losers, drawn uniformly, which is the slowest case to fit."""
    first = rng.integers(len(strengths), size=count)
    second = (first + rng.integers(1, len(strengths), size=count)) % len(strengths)
    won = rng.logistic(size=count) < strengths[first] - strengths[second]
    return np.where(won, [first, second], [second, first]).T


def add_lineage(session, league, count):
    """The ids of so many active snapshots of the learner `main`."""
    learner, ids = players.named(session, league, league.spec.role().name, "main", "learner"), []
    for n in range(1, count + 1):
        parent = ids[-1] if ids else None
        row = snapshots.add(session, league, learner, steps=n * STEPS_EACH, parent_id=parent)
        row.state = "active"
        ratings.enter(session, row)
        ids.append(row.id)
    session.flush()
    return ids


def add_matches(session, league, role, strengths, count, rng):
    """Rounds of two with the seats swapped, or single imported matches. `strengths` is by id."""
    ids, skill = np.array(list(strengths)), np.array(list(strengths.values()))
    a_round, purpose = (2, "rated") if league.game else (1, "imported")
    round = {"league_id": league.id, "role": role, "purpose": purpose, "mode": "pvp"}
    as_text = {name: bindparam(name, type_=Text) for name in ("lineup", "scores", "rated")}
    shared = {"rated": "[0,1]"} if league.game else {"rated": "[0,1]", "labels": []}
    pairs = rng.permuted(duels(skill, count // a_round, rng), axis=1)
    for start in range(0, len(pairs), _AT_ONCE):
        some = pairs[start : start + _AT_ONCE]
        first = (session.scalar(select(func.max(RoundRow.id))) or 0) + 1
        rounds = [round | {"id": first + n} for n in range(len(some))]
        session.connection().execute(insert(RoundRow), rounds)
        seated = np.stack([some, some[:, ::-1]][:a_round], axis=1).reshape(-1, 2)
        won = rng.logistic(size=len(seated)) < skill[seated[:, 0]] - skill[seated[:, 1]]
        matches = [
            shared
            | {"round_id": first + n // a_round, "lineup": str(lineup)}
            | {"scores": "[1.0,-1.0]" if won[n] else "[-1.0,1.0]"}
            for n, lineup in enumerate(ids[seated].tolist())
        ]
        session.connection().execute(insert(MatchRow).values(as_text), matches)
    played = (a_round * np.bincount(pairs.ravel(), minlength=len(ids))).tolist()
    ratings.store(session, {id: Live(matches=played[n]) for n, id in enumerate(strengths)})
    fits.outdate(session, league.id, role)
