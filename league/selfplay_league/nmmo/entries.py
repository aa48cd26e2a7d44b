"""Which pufferlib a submitted source was written for."""

from selfplay_league.nmmo.agent_zoo.player import ZooPlayer
from selfplay_league.nmmo.neurips23.player import CompetitionPlayer
from selfplay_league.policies.confined.arrays import Arrays
from selfplay_league.policies.confined.child.requests import Role


def make_player(source: str, role: Role, weights: Arrays) -> CompetitionPlayer | ZooPlayer:
    """pufferlib 0.7 unpacks observations by `unflatten_context`, which that of 2023 lacked."""
    if "unflatten_context" in source:
        return ZooPlayer(source, role, weights)
    return CompetitionPlayer(source, role, weights)
