"""Measuring PSRO's payoff table: how far one policy outscores another."""

import random
from collections import defaultdict
from collections.abc import Iterator, Sequence

from selfplay_league.core.progress import Margin
from selfplay_league.core.spec import RoleSpec
from selfplay_league.games.game import Game
from selfplay_league.matchmaking.lineups import Fixture, new_seed, plan_round
from selfplay_league.play.seating import Roster, open_runner


def measure_margins(
    game: Game,
    role: RoleSpec,
    roster: Roster,
    pairs: Sequence[tuple[int, int]],
    partners: dict[str, int],
    matches: int,
    copies: int,
    seed: int,
) -> list[Margin]:
    """Each pair plays about so many matches, in rounds. None of them is kept or rated."""
    rounds = max(1, matches // 2)
    sums = defaultdict[int, float](float)

    def fixtures() -> Iterator[Fixture]:
        rng = random.Random(seed)
        for pair in pairs:
            for _ in range(rounds):
                yield from plan_round(game.spec, role, pair, new_seed(rng), partners)

    with open_runner(game, roster, min(copies, 2 * rounds * len(pairs))) as runner:
        for match in (each for tick in runner.play(fixtures()) for each in tick.finished):
            number = match.number // (2 * rounds)
            first = pairs[number][0]
            lineup = match.fixture.lineup
            for seat in role.seats:
                sums[number] += match.scores[seat] * (1 if lineup[seat] == first else -1)
    seats = 2 * rounds * len(role.seats)
    return [Margin(*pair, sums[number] / seats) for number, pair in enumerate(pairs)]
