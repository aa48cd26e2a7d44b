"""An arena, and policies ready to act in it."""

from collections.abc import Mapping

from selfplay_league.errors import BadInput
from selfplay_league.games.arena import Arena, Game
from selfplay_league.names import RANDOM_BOT, unknown
from selfplay_league.policies.network import Network
from selfplay_league.policies.neural import NeuralPolicy
from selfplay_league.policies.policy import Policy, RandomBot

# Whoever may fill a seat, by its key in lineups: a network, or a bot's name.
Roster = Mapping[int, Network | str]


def open_arena(game: Game, roster: Roster, copies: int) -> tuple[Arena, dict[int, Policy]]:
    """The arena shows each network the encoding that it was trained on, and computes no other."""
    networks = [member for member in roster.values() if isinstance(member, Network)]
    leaves = sorted({leaf for network in networks for leaf in network.architecture.inputs})
    arena = game.arena(copies, leaves)
    return arena, {key: _policy(arena, member) for key, member in roster.items()}


def _policy(arena: Arena, member: Network | str) -> Policy:
    if isinstance(member, Network):
        return NeuralPolicy(member)
    if member not in arena.spec.bots:
        raise BadInput(unknown("bot", member, arena.spec.bots))
    return RandomBot() if member == RANDOM_BOT else arena.bot(member)
