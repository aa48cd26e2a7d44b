import json
import math

import numpy as np
import pytest
import torch

from selfplay_league.matchmaking.lineups import Fixture
from selfplay_league.play.evaluation import evaluate
from tests.support.servers import ROOT

# Matches of a few milliseconds.
TINY = {"PLAYER_N": 6, "NPC_N": 2, "HORIZON": 12, "MAP_N": 2, "MAP_SIZE": 32, "MAP_CENTER": 16}
TINY |= {"PROGRESSION_SPAWN_UNIFORMS": 0}  # there is too little water for the fish
EXAMPLE = ROOT / "examples" / "curriculum.py"
KIT_REFERENCE = ROOT / "tests/data/starter_kit_reference.npz"


def outside(name):
    path = ROOT.parent / "shared" / "data" / "nmmo-2023" / name
    return path if path.exists() else pytest.skip("the 2023 competition's files are not here")


def play(game, seed=0, member="random", mode="pvp"):
    return evaluate(game, {1: member}, [Fixture((1,) * game.spec.seats, seed)], mode=mode)[0]


def reference_weights():
    """Those with which the real starter kit gave the outputs in `KIT_REFERENCE`."""
    shapes = json.loads((ROOT / "tests/data/starter_kit_shapes.json").read_text())
    rng = np.random.RandomState(0)
    return {
        name: torch.tensor(
            rng.uniform(-1, 1, shape) / (math.sqrt(math.prod(shape[1:])) if shape[1:] else 10)
        ).float()
        for name, shape in sorted(shapes.items())
    }
