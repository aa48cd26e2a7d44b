"""A newcomer's first rated matches, in a league or among a folder's checkpoints."""

import math
import random
from collections.abc import Sequence

from selfplay_league.core.settings import RatingSettings
from selfplay_league.core.spec import RoleSpec
from selfplay_league.matchmaking import schedule
from selfplay_league.matchmaking.schedule import Contender


def matches_in_all(own_matches: int, role: RoleSpec, rules: RatingSettings) -> int:
    """How many matches there are in the rounds that give the newcomer `own_matches`.

    Where contenders do not meet, it is in only one of a round's two matches.
    """
    return own_matches if schedule.contenders_meet(role, rules.mode) else 2 * own_matches


def plan_placement(
    newcomer: int,
    field: Sequence[Contender],
    role: RoleSpec,
    rules: RatingSettings,
    *,
    played: int,
    wanted: int,
    most_rounds: int,
    rng: random.Random,
) -> list[tuple[int, ...]]:
    """The contenders of its next rounds, the newcomer first. None once `wanted` are played.

    `played` and `wanted` count as `matches_in_all` does. A round has a match for each contender.
    """
    size = schedule.round_size(role, rules.mode, rules.contenders, len(field))
    rounds = min(most_rounds, math.ceil((wanted - played) / size))
    if rules.measure == "tasks":
        field = schedule.unrated(field)
    return schedule.place(newcomer, field, played // size, rounds, size, rng)
