"""Load a game, and check that the league's settings suit it."""

from selfplay_league.training.checking import check_settings
from selfplay_league.wire.work import Described, DescribeOrder
from selfplay_workers.jobs.context import JobContext


def describe(order: DescribeOrder, context: JobContext) -> Described:
    game = context.game(order)
    check_settings(game, order.settings)
    print(f"roles: {', '.join(role.name for role in game.spec.roles)}")
    for note in filter(None, (game.adapter.unseeded, *game.adapter.notes)):
        print(f"note: {note}")
    return Described(spec=game.spec)
