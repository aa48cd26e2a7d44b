"""How often networks wait for a GPU, counted on a pretend one in a process of its own."""

import math
from contextlib import ExitStack
from dataclasses import replace
from functools import partial

import numpy as np
import pytest
import torch

from selfplay_cli.checkup.cases import CASES
from selfplay_cli.checkup.networks import examine, examine_on, sample_turn
from selfplay_league.core.architecture import Architecture
from selfplay_league.core.progress import Budget
from selfplay_league.core.settings import NetworkSettings
from selfplay_league.games.game import open_game
from selfplay_league.training.learner import Learner
from tests.league.training.test_part import train
from tests.support.networks import new_learner
from tests.support.preloaded import preloaded_process
from tests.support.pretend_device import PRETEND, pretending, waits_in

_for_good = ExitStack()


def start_pretending():
    torch.set_num_threads(1)
    _for_good.enter_context(pretending())


@pytest.fixture(scope="module")
def on_device():
    with preloaded_process(start_pretending) as pool:
        yield lambda function, *arguments: pool.submit(function, *arguments).result()


def count_waits(work):
    waits = waits_in(work)
    print(waits)  # shown if the test fails
    return len(waits)


HABITS = {
    "item": lambda values: values.sum().item(),
    "truth": lambda values: bool(values.any()),
    "download": lambda values: values.cpu(),
    "nonzero": lambda values: values.nonzero(),
    "unique": lambda values: values.unique(),
    "bincount": lambda values: values.bincount(),
    "mask": lambda values: values[values > 1],
    "index on the host": lambda values: values[torch.tensor([0, 1])],
    "constant": lambda values: values.new_tensor([1, 2]),
    "plain upload": lambda values: torch.ones(2).to(values.device),
    "unpinned upload": lambda values: torch.ones(2).to(values.device, non_blocking=True),
}


def waits_of_habits():
    values = torch.arange(4, device=PRETEND.name)
    with pytest.raises(RuntimeError, match="two devices"):
        values + torch.ones(4)
    with torch.inference_mode():
        return {name: count_waits(partial(habit, values)) for name, habit in HABITS.items()}


def test_the_pretend_device_notices_each_way_to_wait(on_device):
    assert on_device(waits_of_habits) == dict.fromkeys(HABITS, 1)


def assert_busy_and_right(findings):
    assert findings.act_waits == 1
    assert findings.update_waits == 1  # for the metrics, after the last minibatch
    assert findings.output_gap < 1e-4
    assert findings.gradient_gap < 1e-3


@pytest.mark.parametrize("name", [name for name, case in CASES.items() if not case.bf16])
def test_a_network_waits_once_to_act_and_never_in_a_minibatch(on_device, name):
    findings = on_device(examine, CASES[name], PRETEND, count_waits)
    assert_busy_and_right(findings)
    assert findings.frozen_waits == (1 if name in ("board", "convolutions", "classes") else None)


def examine_with_full_tables(kind):
    """A young match has no items, so these are made up, and more options are legal."""
    game = open_game("nmmo:small")
    network = new_learner(game, kind=kind).network
    turn = sample_turn(game, network)
    rng = np.random.default_rng(0)
    observation = dict(turn.observation)
    for name, share in (("Inventory", 0.3), ("Market", 0.03)):
        table = observation[name]
        held = rng.random((*table.shape[:2], 1)) < share
        observation[name] = (rng.integers(1, 3, table.shape) * held).astype(table.dtype)
    observation["Tile"] = observation["Tile"].copy()
    observation["Tile"][0] = 0  # as a dead seat sees them
    legal = turn.legal | (rng.random(turn.legal.shape) < 0.03)
    turn = replace(turn, observation=observation, legal=legal)
    return examine_on(turn, network, PRETEND, count_waits)


@pytest.mark.parametrize("kind", ["nmmo", "starter_kit"])
def test_items_and_markets_add_no_wait(on_device, kind):
    assert_busy_and_right(on_device(examine_with_full_tables, kind))


def train_and_resume():
    game = open_game("openspiel:tic_tac_toe")
    architecture = Architecture.choose(game.spec, game.spec.role(), NetworkSettings())
    learner = Learner.fresh(architecture, 0, PRETEND)
    frozen = {key: Learner.fresh(architecture, key, PRETEND).network for key in (1, 2)}
    train(game, learner, Budget(steps=30), frozen)
    resumed = Learner.from_bytes(learner.to_bytes(), PRETEND)
    return train(game, resumed, Budget(steps=30), frozen).measurements[-1].values


def test_a_learner_trains_saves_and_resumes_on_a_device(on_device):
    assert math.isfinite(on_device(train_and_resume)["policy_loss"])
