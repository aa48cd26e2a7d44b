"""A learner's own settings, and its snapshots around a reset."""

from itertools import count, pairwise

import pytest
from torch import nn

from selfplay_api.config import Config
from selfplay_api.store.tables import JobRow
from selfplay_league.core.plugins import Plugin
from selfplay_league.core.presets import overlaid
from selfplay_league.core.settings import LeagueSettings, LearnerSettings
from selfplay_league.training import task_history
from selfplay_league.wire.jobs import TrainRequest
from tests.league.networks.test_masks import no_centre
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
    "training": {"steps": 900, "snapshot_every": 300, "copies": 4},
    "ppo": {"batch": 64, "minibatch": 32, "learning_rate": 0.03},
    "opponents": {"mirror": 0.5},
}
THREE_SEATS = {"game": "openspiel:kuhn_poker", "options": {"players": 3}}
# Snapshots that have hardly learned make the same moves from the same noise.
UNLIKE_OPPONENTS = {"opponents": {"mirror": 0}, "ppo": {"learning_rate": 0.1, "anneal": False}}
BY_WIN_RATE = {"training": {"snapshot_rule": "win_rate", "snapshot_win_rate": 1}}
ALPHAZERO = {
    "training": {"algorithm": "alphazero", "steps": 30},
    "alphazero": {"simulations": 4, "batch": 16, "minibatch": 16},
}
MMD = {"training": {"algorithm": "mmd"}}
SPEAKING = {
    "game": "openspiel:tiny_hanabi",
    "play": {"roles": {"a": ["player_0"], "b": ["player_1"]}},
}
NEURAL_MMO = {"game": "nmmo:small", "training": {"steps": 100}}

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
    "training.steps": (700, {}),
    "training.snapshot_every": (400, {}),
    "training.snapshot_rule": ("steps", BY_WIN_RATE),
    "training.snapshot_win_rate": (0, BY_WIN_RATE),
    "training.plays": ("greedy", {}),
    "training.reset": (1, {}),
    "training.copies": (1, {}),
    "training.random_opening": (0, {}),
    "training.part_seconds": (1e-9, {"training": {"steps": 30}}),
    "training.reward": ("doubled", {}),
    "training.algorithm": ("idle", {}),
    "training.needs_gpu": (True, {}),
    "ppo.learning_rate": (0.1, {}),
    "ppo.anneal": (False, {}),
    "ppo.batch": (48, {}),
    "ppo.minibatch": (16, {}),
    "ppo.epochs": (2, {}),
    "ppo.sequence": (2, {"network": {"memory": "gru"}}),
    "ppo.horizon": (1, {}),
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
    "opponents.players": (["random"], {}),
    "opponents.window": (1, UNLIKE_OPPONENTS),
    "opponents.at_once": (1, {}),
    "opponents.mirror": (0, {}),
    "opponents.learner_seats": (2, THREE_SEATS),
    "opponents.learner_share": (0.7, THREE_SEATS),
    "opponents.payoff_matches": (4, {"opponents": {"sampler": "nash", "payoff_matches": 2}}),
}


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    """What a seeded job does, in a league with these tables: its parts and its snapshots."""
    names = (f"league{number}" for number in count())

    def train(tables):
        league = next(names)
        service.create(league, **overlaid(BASE, tables))
        service.run(service.client.jobs(league)[0].id)
        role = service.client.league(league).spec.roles[0].name
        job = service.client.start(league, TrainRequest(seed=0, role=role)).id
        parts = []
        while service.client.job(job).open:
            with service.database.read() as session:
                queue = session.get(JobRow, job).queue
            order = service.run(job).order
            parts.append((queue, len(order.rounds) if order.kind == "evaluate" else None))
        assert service.client.job(job).state == "succeeded"
        return parts, [each.digest for each in service.client.snapshots(league)]

    with Service(Config(tmp_path_factory.mktemp("overrides"))) as service:
        service.plugin = plugin
        yield train


def test_every_setting_that_a_learner_may_override_is_tried():
    tables = LearnerSettings.model_fields.keys() - {"role"}
    keys = {f"{table}.{key}" for table in tables for key in dict(getattr(LeagueSettings(), table))}
    assert keys == {*OVERRIDES, *TRIED_WITH_REAL_REPLICAS, "training.tasks"}


@pytest.mark.xdist_group("overrides")
@pytest.mark.parametrize("setting", OVERRIDES)
def test_a_learners_own_setting_takes_effect(trained, setting):
    table, key = setting.split(".")
    value, league = OVERRIDES[setting]
    own = trained(league | {"learners": {"main": {table: {key: value}}}})
    assert own != trained(league)


@pytest.mark.xdist_group("overrides")
def test_a_learner_with_no_settings_of_its_own_trains_as_the_league_says(trained):
    assert trained({"learners": {"main": {}}}) == trained({})


@pytest.mark.xdist_group("overrides")
def test_a_learners_own_way_to_draw_tasks_takes_effect(trained, monkeypatch):
    """A short job has mastered no task, so a history is made up in which one alone is in reach."""
    asked = count()
    monkeypatch.setattr(task_history, "is_learnable", lambda _: next(asked) == 0)
    own = {"learners": {"main": {"training": {"tasks": "learnability"}}}}
    assert trained(NEURAL_MMO | own) != trained(NEURAL_MMO)


@pytest.mark.parametrize("jobs", [[2100], [2100, 900], [1700, 1500], [1000, 200, 200, 600]])
def test_a_learner_that_has_just_been_reset_gives_no_snapshot(lite, jobs):
    tables = {"opponents": {"payoff_matches": 2}, "rating": {"placement_matches": 2}}
    lite.league(game="openspiel:kuhn_poker", preset="psro", **tables)
    for steps in jobs:
        job = lite.client.start("ttt", TrainRequest(steps=steps, seed=0))
        lite.drain()
        assert lite.client.job(job.id).state == "succeeded"
    taken = [0, *(each.steps for each in lite.client.snapshots("ttt") if each.digest)]
    assert min(later - earlier for earlier, later in pairwise(taken)) >= 500
    assert sum(jobs) - taken[-1] < 500


def test_the_command_says_why_a_job_left_no_snapshot(lite):
    lite.league(training={"reset": 1, "snapshot_every": 1000}, rating={"placement_matches": 2})
    with lite.working():
        assert "succeeded with main@1" in lite.command("train", "ttt", "--steps", 100)
        assert "reset too lately for a snapshot" in lite.command("train", "ttt", "--steps", 100)
