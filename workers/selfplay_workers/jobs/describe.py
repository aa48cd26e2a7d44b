"""Load a game, and check that the league's settings suit it."""

from selfplay_league.play.inspection import check_settings
from selfplay_league.wire.work import Described, DescribeOrder
from selfplay_workers.jobs.bench import Bench


def describe(order: DescribeOrder, bench: Bench) -> Described:
    game = bench.game(order)
    check_settings(game, order.settings)
    print(f"roles: {', '.join(role.name for role in game.spec.roles)}")
    return Described(spec=game.spec)
