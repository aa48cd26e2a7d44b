import pytest

from selfplay_league.matchmaking.lineups import Fixture
from selfplay_league.play.evaluation import evaluate
from tests.support.servers import ROOT

# Matches of a few milliseconds.
TINY = {"PLAYER_N": 6, "NPC_N": 2, "HORIZON": 12, "MAP_N": 2}
EXAMPLE = ROOT / "examples" / "curriculum.py"


def outside(name):
    path = ROOT.parent / "shared" / "data" / "nmmo-2023" / name
    return path if path.exists() else pytest.skip("the 2023 competition's files are not here")


def play(game, seed=0, member="random", mode="pvp"):
    return evaluate(game, {1: member}, [Fixture((1,) * game.spec.seats, seed)], mode=mode)[0]
