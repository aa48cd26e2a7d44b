"""The loop, the tally and the training fixtures, with a game and policies that cost nothing."""

import multiprocessing
import os
import random
import time
from unittest import mock

import numpy as np

from benchmarks.speed.connect_four import GAME, raw_speed
from benchmarks.speed.served import Pair
from selfplay_league.core.settings import OpponentSettings
from selfplay_league.core.turns import Choice
from selfplay_league.games.arena import RoleStep, Step
from selfplay_league.games.game import open_game
from selfplay_league.matchmaking.lineups import FixtureQueue, training_fixtures
from selfplay_league.matchmaking.opponents import LEARNER
from selfplay_league.play.loop import MatchRunner
from selfplay_league.play.referee import Referee
from selfplay_league.training.tally import Tally
from selfplay_workers.child import _TUNING

COPIES = 4096
STEPS = 10_000_000
OPPONENTS = (1, 2, 3, 4)


class FreeArena:
    """Shaped like connect four. A match takes 7 to 35 turns: 21 on average, as in random play."""

    copies = COPIES

    def __init__(self, spec):
        self.spec = spec
        role = spec.role()
        self.seats = RoleStep.empty(role, COPIES, role.encoding)
        self.seats.legal[:] = True
        self.seats.observation[role.encoding[0]][:] = 0  # untouched pages would be free to read
        self.now = Step({role.name: self.seats}, np.zeros(COPIES, bool), np.zeros((COPIES, 2)))
        self.turns_left = np.zeros(COPIES, np.int64)

    def reset(self, copies, seeds):
        copies = np.array(copies)
        self.turns_left[copies] = 7 + np.array(seeds) % 29
        self.seats.acting[copies, 0] = True
        self.now.returns[copies] = (1, -1)
        return self.now

    def step(self, actions):
        self.turns_left -= 1
        self.now.over[:] = self.turns_left == 0
        self.seats.acting[:] = ~self.seats.acting
        self.seats.acting[self.turns_left <= 0] = False
        return self.now


class FreePolicy:
    memory_size = 0

    def act(self, turn):
        return Choice(np.zeros((len(turn.copies), 1), np.float32))


def loop_speed(seed):
    """With the default openings and mirror matches. What the arena does take is counted too."""
    game = open_game(GAME)
    role = game.spec.role()
    fixtures = training_fixtures(
        game.spec,
        role,
        {role.name: OPPONENTS},
        OpponentSettings(),
        game.spec.random_opening,
        random.Random(seed),
    )
    # As in training, where frozen networks of one shape act as one policy.
    policies = {LEARNER: FreePolicy(), **dict.fromkeys(OPPONENTS, FreePolicy())}
    runner = MatchRunner(FreeArena(game.spec), policies, Referee(game))
    tally = Tally(role, (), COPIES)
    started = time.process_time()
    for tick in runner.play_from(FixtureQueue(fixtures).take):
        tally.add(tick)
        if tally.steps >= STEPS:
            break
    return tally.steps / (time.process_time() - started)


def loop_alone(seed):
    """A ratio of 10 means that our step costs a tenth of pyspiel's."""
    before = raw_speed(seed)
    # In a process with a worker's settings, which the memory allocator reads only at the start.
    with mock.patch.dict(os.environ, _TUNING), multiprocessing.get_context("spawn").Pool(1) as pool:
        ours = pool.apply(loop_speed, [seed])
    return Pair(ours, (before + raw_speed(seed)) / 2)
