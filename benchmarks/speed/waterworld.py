"""The Waterworld example in one process, beside the game under random actions."""

import time
from pathlib import Path

import numpy as np
from pettingzoo.sisl import waterworld_v4

from benchmarks.speed.served import Pair, served
from selfplay_league.core.settings import PlaySettings
from selfplay_league.wire.jobs import TrainRequest
from selfplay_league.wire.league_file import read_league_file

FILE = Path(__file__).parents[2] / "examples" / "waterworld.toml"


def _raw_speed(options, seed, matches=12):
    env, rng = waterworld_v4.parallel_env(**options), np.random.default_rng(seed)
    steps, started = 0, time.process_time()
    for match in range(matches):
        env.reset(seed=seed * matches + match)
        while env.agents:
            steps += len(env.agents)
            moves = rng.uniform(-1, 1, (len(env.agents), 2)).astype(np.float32)
            env.step(dict(zip(env.agents, moves, strict=True)))
    return steps / (time.process_time() - started)


def waterworld(seed):
    """The learner first leaves three snapshots, which then fill the frozen seats."""
    league = read_league_file(FILE).model_copy(update={"play": PlaySettings()})
    with served(league, plugin=FILE.with_suffix(".py")) as service:
        for _ in range(3):
            service.run(TrainRequest(steps=500, seed=seed))
        service.settle()
        before = _raw_speed(league.options, seed)
        speed = service.run(TrainRequest(steps=32_000, seed=seed))
    return Pair(speed.per_core, (before + _raw_speed(league.options, seed)) / 2)
