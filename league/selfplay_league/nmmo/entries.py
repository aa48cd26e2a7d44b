"""Which pufferlib a submitted source was written for."""

from selfplay_league.nmmo.agent_zoo.player import ZooPlayer
from selfplay_league.nmmo.library import PUFFERLIB_07_MARK
from selfplay_league.nmmo.neurips23.player import CompetitionPlayer
from selfplay_league.policies.confined.arrays import Arrays
from selfplay_league.policies.confined.child.requests import Role


def make_player(source: str, role: Role, weights: Arrays) -> CompetitionPlayer | ZooPlayer:
    if PUFFERLIB_07_MARK in source:
        return ZooPlayer(source, role, weights)
    return CompetitionPlayer(source, role, weights)
