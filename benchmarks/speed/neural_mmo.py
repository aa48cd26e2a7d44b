"""Neural MMO with new networks, beside the time inside `env.step` under random actions."""

from contextlib import closing

import numpy as np

from benchmarks.neural_mmo import GAME, league, timed
from benchmarks.speed.served import Pair, served
from selfplay_league.games.game import open_game
from selfplay_league.policies.policy import random_actions
from selfplay_league.wire.jobs import EvaluateRequest, TrainRequest


def _raw_speed(seed, matches=2):
    """Live seats' steps a second."""
    game, rng, steps = open_game(GAME), np.random.default_rng(seed), 0
    role = game.spec.role()
    with closing(game.arena(1)) as arena, timed() as spent:
        for match in range(matches):
            now = arena.reset([0], [seed * matches + match])
            while (acting := now.roles[role.name].acting[0]).any():
                steps += int(acting.sum())
                noise = rng.random((len(acting), role.actions.width))
                actions = random_actions(role.actions, now.roles[role.name].legal[0], noise)
                now = arena.step({role.name: actions[None]})
    return steps / spent["step"]


def nmmo_training(seed):
    settings = league(
        network={"kind": "starter_kit"},
        opponents={"mirror": 1},
        ppo={"epochs": 3, "minibatch": 1024, "learning_rate": 1.5e-4, "clip": 0.1},
        training={"part_seconds": 3600},
    )
    with served(settings) as service:
        speed = service.run(TrainRequest(matches=2, seed=seed))
    return Pair(speed.per_core, _raw_speed(seed))


def nmmo_evaluation(seed):
    """One round of four matches."""
    with served(league(network={"kind": "starter_kit"})) as service:
        names = service.enter(open_game(GAME), 4)
        speed = service.run(EvaluateRequest(matches=4, snapshots=names, seed=seed))
    return Pair(speed.per_core, _raw_speed(seed))
