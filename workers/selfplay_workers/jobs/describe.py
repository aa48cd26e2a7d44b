"""Load a game, and check that the league's settings suit it."""

from selfplay_league.checkpoints.manifest import Architecture
from selfplay_league.games.libraries import open_game
from selfplay_league.wire.work import Described, DescribeOrder


def describe(order: DescribeOrder) -> Described:
    spec = open_game(order.game, order.options).spec
    for role in spec.roles:
        print(f"{role.name}: {Architecture.choose(role, order.settings.network)}")
    return Described(spec=spec)
