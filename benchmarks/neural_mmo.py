"""Neural MMO on one core: `python -m benchmarks.neural_mmo flattening` or `memory`.

Times are the process's own CPU time, so that other work on the machine does not count.
"""

import resource
import time
from contextlib import closing, contextmanager

import click
import nmmo
import numpy as np
import psutil
import torch

from selfplay_league.core.progress import Budget
from selfplay_league.core.turns import random_actions
from selfplay_league.games.game import open_game
from selfplay_league.training.part import PartPlan, train_part
from selfplay_league.wire.leagues import LeagueRequest
from tests.support.networks import new_learner

GAME = "nmmo:neurips23"


@click.group()
def main():
    torch.set_num_threads(1)


def kits_league(**settings):
    network = {"kind": "starter_kit", "masks": []}
    play = {"shaping": "starter_kit"}
    return LeagueRequest(name="benchmark", game=GAME, network=network, play=play, **settings)


@contextmanager
def timed(owner=nmmo.Env):
    """Seconds inside `step`."""
    spent, step = {"step": 0.0}, owner.step

    def timed_step(env, actions):
        started = time.process_time()
        result = step(env, actions)
        spent["step"] += time.process_time() - started
        return result

    owner.step = timed_step
    try:
        yield spent
    finally:
        owner.step = step


@main.command()
@click.option("--ticks", default=24)
def flattening(ticks):
    """What it costs to turn the game's observations into arrays."""
    from selfplay_league.games.environments.pufferlib import pufferlib

    game = open_game(GAME)
    role, rng = game.spec.role(), np.random.default_rng(0)
    with closing(game.arena(1)) as arena:
        now, rows = arena.reset([0], [0]).roles[role.name], []
        with timed(type(arena)) as ours, timed() as raw:
            for _ in range(ticks):
                rows.append(random_actions(role.actions, now.legal[0], rng.random((128, 12))))
                arena.step({role.name: rows[-1][None]})
        emulated = pufferlib.emulation.PettingZooPufferEnv(arena.worlds[0].env)
        emulated.reset(0)
        with timed(type(emulated)) as theirs, timed() as their_raw:
            for row in rows:
                emulated.step(dict(enumerate(row.astype(int), 1)))
    print(f"our arena adds {ours['step'] / raw['step'] - 1:.0%} to env.step")
    print(f"pufferlib's emulation adds {theirs['step'] / their_raw['step'] - 1:.0%}")


@main.command()
def memory():
    """Resident memory of one process that trains the kit's network, in parts of 10 matches."""
    game, process = open_game(GAME), psutil.Process()
    settings = kits_league(
        opponents={"mirror": 1},
        ppo={"epochs": 1, "minibatch": 1024},
        training={"part_seconds": 86_400},
    )
    learner = new_learner(game, **dict(settings.network))
    peaks = []

    def watch(_):
        peaks[-1] = max(peaks[-1], process.memory_info().rss)
        return True

    for seed in range(5):
        peaks.append(0)
        train_part(
            learner, PartPlan(game, game.spec.role(), settings, Budget(matches=10), seed), watch
        )
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1.024e-3  # in Linux's units
        print(f"part {seed + 1}: {peaks[-1] / 1e6:,.0f} MB between steps, peak {peak:,.0f} MB")


if __name__ == "__main__":
    main()
