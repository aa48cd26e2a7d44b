"""A learner's own settings, and its snapshots around a reset."""

from itertools import count, pairwise

import pytest
from sqlalchemy import select
from torch import nn

from selfplay_api.config import Config
from selfplay_api.store.tables import JobRow
from selfplay_league.core.plugins import Plugin
from selfplay_league.core.presets import overlaid
from selfplay_league.core.settings import LeagueSettings, LearnerSettings
from selfplay_league.training import task_history
from selfplay_league.wire.jobs import OPEN_STATES, TrainRequest
from tests.league.networks.test_masks import no_centre
from tests.support import unplaced
from tests.support.nmmo import TINY
from tests.support.service import Service

plugin = Plugin()
plugin.mask(no_centre)


@plugin.network
class Wide(nn.Module):
    def __init__(self, shapes, width=4):
        super().__init__()
        self.layer = nn.LazyLinear(width)

    def forward(self, leaves):
        return self.layer(leaves["observation"].flatten(1))


@plugin.reward
def doubled(step):
    return 2 * step.reward


@plugin.algorithm
def idle(*_):
    return {}


BASE = {
    "game": "openspiel:tic_tac_toe",
    "plugin": "mine",
    "network": {"hidden": [4], "channels": [2]},
    "training": {"steps": 60, "snapshot_every": 60, "copies": 4},
    "ppo": {"batch": 16, "minibatch": 8, "learning_rate": 0.03},
    "opponents": {"mirror": 0.5},
}
THREE_SEATS = {"game": "openspiel:kuhn_poker", "options": {"players": 3}}
# A shorter part plays one match at a time.
SEVERAL_COPIES = {"training": {"steps": 300, "snapshot_every": 300}}
TWO_PARTS = {"training": {"steps": 120}}
# The third part has two snapshots to draw from. Had they hardly learned, they would make the same
# moves from the same noise.
UNLIKE_OPPONENTS = {
    "training": {"steps": 180},
    "opponents": {"mirror": 0},
    "ppo": {"learning_rate": 0.1, "anneal": False},
}
BY_WIN_RATE = {"training": {"steps": 180, "snapshot_rule": "win_rate", "snapshot_win_rate": 1}}
ALPHAZERO = {
    "training": {"algorithm": "alphazero", "steps": 30},
    "alphazero": {"simulations": 4, "batch": 16, "minibatch": 16},
}
MMD = {"training": {"algorithm": "mmd"}}
SPEAKING = {
    "game": "openspiel:tiny_hanabi",
    "play": {"roles": {"a": ["player_0"], "b": ["player_1"]}},
}
NEURAL_MMO = {"game": "nmmo:small", "options": TINY}

TRIED_WITH_REAL_REPLICAS = {
    "training.replicas",
    "training.exchange_every",
    "training.exchange_seconds",
}

# Each setting's other value, and what the league needs for that to matter.
OVERRIDES = {
    "network.kind": ("mlp", {}),
    "network.hidden": ([5], {}),
    "network.channels": ([3], {}),
    "network.layer_norm": (True, {}),
    "network.module": ("Wide", {}),
    "network.options": ({"width": 5}, {"network": {"module": "Wide"}}),
    "network.masks": (["no_centre"], {}),
    "network.memory": ("gru", {}),
    "network.memory_width": (3, {"network": {"memory": "gru"}}),
    "network.normalise": (True, {}),
    "training.steps": (40, {}),
    "training.snapshot_every": (30, {}),
    "training.snapshot_rule": ("steps", BY_WIN_RATE),
    "training.snapshot_win_rate": (0, BY_WIN_RATE),
    "training.plays": ("greedy", {}),
    "training.reset": (1, TWO_PARTS),
    "training.copies": (1, SEVERAL_COPIES),
    "training.random_opening": (0, {}),
    "training.part_seconds": (1e-9, {"training": {"steps": 12}}),
    "training.reward": ("doubled", {}),
    "training.algorithm": ("idle", {}),
    "training.needs_gpu": (True, {}),
    "ppo.learning_rate": (0.1, {}),
    "ppo.anneal": (False, {}),
    "ppo.batch": (12, {}),
    "ppo.minibatch": (4, {}),
    "ppo.epochs": (2, {}),
    "ppo.sequence": (2, {"network": {"memory": "gru"}}),
    "ppo.horizon": (1, SEVERAL_COPIES),
    "ppo.wait_for_outcome": (False, {"ppo": {"batch": 2, "horizon": 1}}),
    "ppo.gamma": (0.5, {}),
    "ppo.gae_lambda": (0.1, {}),
    "ppo.clip": (1e-6, {}),
    "ppo.entropy_weight": (1, {}),
    "ppo.value_weight": (2, {}),
    "ppo.max_grad_norm": (1e-3, {}),
    "alphazero.simulations": (3, ALPHAZERO),
    "alphazero.considered": (2, ALPHAZERO),
    "alphazero.learning_rate": (0.1, ALPHAZERO),
    "alphazero.anneal": (False, ALPHAZERO),
    "alphazero.buffer": (10, ALPHAZERO),
    "alphazero.batch": (8, ALPHAZERO),
    "alphazero.minibatch": (8, ALPHAZERO),
    "alphazero.reuse": (1, ALPHAZERO),
    "alphazero.td_lambda": (0, ALPHAZERO),
    "alphazero.value_weight": (2, ALPHAZERO),
    "alphazero.weight_decay": (1, ALPHAZERO),
    "ppo.signalling_weight": (5, SPEAKING),
    "mmd.magnet_weight": (5, MMD),
    "mmd.magnet_steps": (10, MMD),
    "mmd.barrier_weight": (1, MMD),
    "mmd.final_entropy_share": (1, MMD),
    "mmd.average_share": (1, MMD),
    "opponents.sampler": ("latest", UNLIKE_OPPONENTS),
    "opponents.priority": (
        "even",
        overlaid(
            UNLIKE_OPPONENTS, {"opponents": {"sampler": "prioritised", "players": ["random"]}}
        ),
    ),
    "opponents.players": (["random"], UNLIKE_OPPONENTS),
    "opponents.window": (1, UNLIKE_OPPONENTS),
    "opponents.at_once": (1, UNLIKE_OPPONENTS),
    "opponents.mirror": (0, {}),
    "opponents.learner_seats": (2, THREE_SEATS),
    "opponents.learner_share": (0.7, THREE_SEATS),
    "opponents.payoff_matches": (
        4,
        TWO_PARTS | {"opponents": {"sampler": "nash", "payoff_matches": 2}},
    ),
}


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    """What a seeded job does, in a league with these tables: its parts and its snapshots."""
    known = {}

    def train(league, tables):
        unplaced.league(service, league, **overlaid(BASE, tables))
        role = "a" if "play" in tables else None
        job = service.client.start(league, TrainRequest(seed=0, role=role)).id
        parts = []
        while (row := job_row(service, job)).state in OPEN_STATES:
            order = service.run(job).order
            parts.append((row.queue, len(order.rounds) if order.kind == "evaluate" else None))
        assert row.state == "succeeded"
        return parts, [each.digest for each in service.client.snapshots(league)]

    def train_once(tables):
        if repr(tables) not in known:
            known[repr(tables)] = train(f"league{len(known)}", tables)
        return known[repr(tables)]

    with Service(Config(tmp_path_factory.mktemp("overrides"))) as service:
        service.plugin = plugin
        yield train_once


def job_row(service, job):
    with service.database.read() as session:
        return session.execute(select(JobRow.state, JobRow.queue).filter_by(id=job)).one()


def test_every_setting_that_a_learner_may_override_is_tried():
    tables = LearnerSettings.model_fields.keys() - {"role"}
    keys = {f"{table}.{key}" for table in tables for key in dict(getattr(LeagueSettings(), table))}
    assert keys == {*OVERRIDES, *TRIED_WITH_REAL_REPLICAS, "training.tasks"}


@pytest.mark.parametrize("setting", OVERRIDES)
def test_a_learners_own_setting_takes_effect(trained, setting):
    table, key = setting.split(".")
    value, league = OVERRIDES[setting]
    own = trained(league | {"learners": {"main": {table: {key: value}}}})
    assert own != trained(league)


def test_a_learner_with_no_settings_of_its_own_trains_as_the_league_says(trained):
    assert trained(UNLIKE_OPPONENTS | {"learners": {"main": {}}}) == trained(UNLIKE_OPPONENTS)


def test_a_learners_own_way_to_draw_tasks_takes_effect(trained, monkeypatch):
    """A short job has mastered no task, so a history is made up in which one alone is in reach."""
    asked = count()
    monkeypatch.setattr(task_history, "is_learnable", lambda _: next(asked) == 0)
    own = {"learners": {"main": {"training": {"tasks": "learnability"}}}}
    assert trained(NEURAL_MMO | own) != trained(NEURAL_MMO)


@pytest.mark.parametrize("jobs", [[63], [63, 27], [51, 45], [30, 6, 6, 18]])
def test_a_learner_that_has_just_been_reset_gives_no_snapshot(lite, jobs):
    tables = {"opponents": {"payoff_matches": 2}, "training": {"snapshot_every": 30}}
    unplaced.league(lite, game="openspiel:kuhn_poker", preset="psro", **tables)
    for steps in jobs:
        job = lite.client.start("ttt", TrainRequest(steps=steps, seed=0))
        unplaced.drain(lite)
        assert lite.client.job(job.id).state == "succeeded"
    taken = [0, *(each.steps for each in lite.client.snapshots("ttt") if each.digest)]
    assert min(later - earlier for earlier, later in pairwise(taken)) >= 15
    assert sum(jobs) - taken[-1] < 15


def test_the_command_says_why_a_job_left_no_snapshot(lite):
    lite.league(training={"reset": 1, "snapshot_every": 1000}, play={"bots": []})
    with lite.working():
        assert "succeeded with main@1" in lite.command("train", "ttt", "--steps", 10)
        assert "reset too lately for a snapshot" in lite.command("train", "ttt", "--steps", 10)
