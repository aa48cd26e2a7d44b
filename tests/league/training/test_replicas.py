from functools import partial
from itertools import count
from typing import NamedTuple
from unittest.mock import patch

import numpy as np
import pytest
import torch
import torch.distributed as dist
from torch import nn

from selfplay_league.core.plugins import Plugin
from selfplay_league.core.presets import overlaid
from selfplay_league.core.progress import Budget
from selfplay_league.games.game import open_game
from selfplay_league.training import part as part_module
from selfplay_league.training.learner import Learner
from selfplay_league.training.part import PartPlan, train_part
from selfplay_league.training.replicas.running import RunningStatistics
from selfplay_league.wire.leagues import LeagueRequest
from tests.league.training.algorithms.test_alphazero import saved_positions
from tests.support.networks import new_learner
from tests.support.nmmo import TINY
from tests.support.replicas import ReplicaProcesses

plugin = Plugin()
seen = []  # by the algorithm below, in its own process


@plugin.algorithm
def watching(network, optimiser, batch, settings, generator):
    seen.append(batch.observation["observation"])
    return {"rows": len(seen[-1])}


@plugin.network
class Unseeded(nn.Module):
    def __init__(self, shapes):
        super().__init__()
        self.layer = nn.LazyLinear(4)
        self.offset = nn.Parameter(
            torch.tensor(np.random.default_rng().random(4), dtype=torch.float32)
        )

    def forward(self, leaves):
        return self.layer(leaves["observation"].flatten(1)) + self.offset


QUICK = {
    "game": "openspiel:tic_tac_toe",
    "network": {"hidden": [8], "channels": [4]},
    "training": {"copies": 8, "replicas": 3, "exchange_every": 2},
    "ppo": {"batch": 64, "minibatch": 32, "epochs": 1},
}
CARTPOLE = {"game": "gymnasium:CartPole-v1"}


class Trained(NamedTuple):
    learner: bytes
    progress: object
    usage: list
    measurements: list
    tasks: object
    seen: list
    broken: bool


def train(replicas, budget, tables=None, seed=0, state=None, quitter=None, killed=None):
    settings = LeagueRequest(name="test", plugin="test", **overlaid(QUICK, tables or {}))
    game = open_game(settings.game, settings.options, plugin=plugin)
    role = game.spec.role()
    learner = new_learner(game, **dict(settings.network))
    if state:
        learner = Learner.from_bytes(state, plugin=plugin)
    frozen = {role.name: {1: "random"}} if role.competitive else {}
    seen.clear()
    part_module._LEAST_STEPS_PER_COPY = 16  # as `all_copies` does in the tests' own process

    def go_on(progress):
        if replicas.rank == killed and progress.steps > 2000:
            raise InterruptedError
        return not (replicas.rank == quitter and progress.steps > 2000)

    try:
        plan = PartPlan(game, role, settings, budget, seed, frozen)
        part = train_part(learner, plan, go_on, replicas=replicas)
    except InterruptedError:
        return None
    account = part.progress, part.usage, part.measurements, part.tasks
    return Trained(learner.to_bytes(), *account, list(seen), replicas.broken)


@pytest.fixture(scope="module")
def three():
    with ReplicaProcesses(3) as processes:
        yield processes


def learner_of(trained):
    return Learner.from_bytes(trained.learner, plugin=plugin)


def weights(trained):
    tensors = learner_of(trained).network.state_dict().values()
    return torch.cat([tensor.flatten() for tensor in tensors]).tolist()


@pytest.mark.parametrize(
    "network", [{}, {"memory": "lstm"}, {"module": "Unseeded"}], ids=lambda each: str(each)
)
def test_replicas_end_with_one_network_and_one_account(three, network):
    first, *others = three.run(train, Budget(steps=1200), {"network": network})
    assert 1200 <= first.progress.steps < 1200 + 3 * 8
    assert first.progress.fraction == 1
    assert first.measurements[-1].steps == first.progress.steps
    assert first.measurements[-1].values["replicas"] == 3
    for other in others:
        assert weights(other) == weights(first)
        assert other.progress.steps == first.progress.steps
        assert other.usage == first.usage


def test_the_same_seed_gives_the_same_bytes_and_other_settings_do_not(three):
    def saved(seed, every):
        tables = {"training": {"exchange_every": every}}
        return three.run(train, Budget(steps=600), tables, seed)[0].learner

    first = saved(seed=0, every=2)
    assert saved(seed=0, every=2) == first
    assert saved(seed=1, every=2) != first
    assert saved(seed=0, every=3) != first


@pytest.mark.parametrize("matches", [2, 100])
def test_a_budget_of_matches_is_played_exactly(three, matches):
    first, *_ = three.run(train, Budget(matches=matches), {"opponents": {"mirror": 0}})
    assert first.progress.matches == matches
    assert first.progress.fraction == 1
    assert [use.seats for use in first.usage] == [matches]


def test_normalisers_and_reward_scale_count_every_replicas_decisions_once(three):
    tables = CARTPOLE | {"training": {"algorithm": "watching"}}
    earlier = three.run(train, Budget(steps=600), tables)
    later = three.run(train, Budget(steps=600), tables, seed=1, state=earlier[0].learner)
    assert not np.array_equal(later[0].seen[0], later[1].seen[0])

    rows = np.concatenate([batch for each in (*earlier, *later) for batch in each.seen])
    learner = learner_of(later[0])
    state = {name.rpartition(".")[2]: each for name, each in learner.network.named_buffers()}
    assert state["count"] == len(rows)
    np.testing.assert_allclose(state["mean"], rows.mean(0), atol=1e-5)
    np.testing.assert_allclose(state["variance"], rows.var(0), rtol=1e-3)
    scales = [learner_of(each).algorithm_state.fields["reward_scale"] for each in later]
    # It also takes in the decisions that are still open at an update.
    assert len(rows) <= scales[0]["count"] < 1.2 * len(rows)
    assert scales[1:] == scales[:-1]


def test_a_replica_that_comes_late_is_left_out_and_can_join_the_next_part(three):
    first, second, late = three.run(train, Budget(steps=100), late=2)
    assert late is None
    assert first.measurements[-1].values["replicas"] == 2
    assert weights(second) == weights(first)
    first, *_ = three.run(train, Budget(steps=100))
    assert first.measurements[-1].values["replicas"] == 3


def merge(replicas, history, additions):
    def of(samples):
        return RunningStatistics(len(samples), samples.mean(0), samples.var(0))

    own = np.concatenate([history, additions[replicas.rank]])
    return of(own).merged(of(history), replicas)


def test_statistics_merge_exactly_even_far_from_zero(three):
    rng = np.random.default_rng(0)
    history = rng.normal(1e6, 1, (50, 2))
    additions = [rng.normal(1e6 + size, 2, (size, 2)) for size in (0, 7, 300)]
    merged, *_ = three.run(merge, history, additions)
    everything = np.concatenate([history, *additions])
    assert merged.samples == len(everything)
    np.testing.assert_allclose(merged.mean, everything.mean(0), rtol=1e-12)
    np.testing.assert_allclose(merged.variance, everything.var(0), rtol=1e-8)


def test_one_replica_that_is_told_to_stop_ends_the_part_for_all(three):
    ends = three.run(train, Budget(steps=10**9), quitter=2)
    assert 2000 < ends[0].progress.steps < 4000
    assert weights(ends[0]) == weights(ends[2])
    assert not ends[0].broken


def test_the_leader_saves_what_was_learned_before_a_replica_was_lost(three):
    first, second, lost = three.run(train, Budget(steps=10**9), killed=2)
    assert lost is None
    assert first.broken
    assert second.broken
    assert 1500 < first.progress.steps < 3000
    assert np.isfinite(weights(first)).all()


def finish_first_and_then_stop(replicas):
    """The leader's time is up after its first matches, and the others' never is."""
    settings = LeagueRequest(name="test", **QUICK)
    game = open_game(settings.game)
    plan = PartPlan(game, game.spec.role(), settings, Budget(steps=30_000), seed=0)
    clock = partial(next, count(step=0 if replicas.rank else settings.training.part_seconds))
    part = train_part(
        new_learner(game, **dict(settings.network)),
        plan,
        go_on=lambda progress: replicas.rank > 0 or progress.steps < 2000,
        clock=clock,
        replicas=replicas,
    )
    return part.progress.steps


def test_a_leader_that_waits_for_the_others_still_reports_and_can_be_stopped(three):
    steps, *_ = three.run(finish_first_and_then_stop)
    assert 2000 <= steps < 4000


def sums_begun(replicas, lost=None):
    """The type of each, and whether it can time out under NCCL. Weights alone are float32."""
    if replicas.rank == lost:
        return None
    with patch.object(dist, "all_reduce", wraps=dist.all_reduce) as all_reduce:
        train(replicas, Budget(steps=600))
    calls = all_reduce.call_args_list
    return {(call.args[0].dtype, call.kwargs.get("async_op")) for call in calls}


def test_weights_are_summed_only_in_a_way_that_nccl_can_give_up(three):
    assert three.run(sums_begun)[0] == {(torch.float64, True), (torch.float32, True)}
    assert three.run(sums_begun, lost=2)[0] == {(torch.float64, True)}


def test_a_target_return_ends_the_part_for_all(three):
    tables = CARTPOLE | {"training": {"copies": 64}, "ppo": {"batch": 512, "minibatch": 512}}
    first, *_ = three.run(train, Budget(steps=10**9, target_return=5), tables)
    assert first.progress.fraction == 1
    assert first.progress.matches < 600  # the leader needs 100 of its own to judge by


def test_the_tasks_of_all_replicas_are_counted_and_remembered(three):
    tables = {
        "game": "nmmo:small",
        "options": TINY,
        "opponents": {"mirror": 1},
        "ppo": {"batch": 10**6, "minibatch": 512},
    }
    first, second, _ = three.run(train, Budget(matches=3), tables | {"training": {"copies": 1}})
    tries = sum(task.tries for task in first.tasks.tasks.values())
    assert tries == 3 * TINY["PLAYER_N"]
    assert learner_of(first).task_history == learner_of(second).task_history


def test_under_mmd_replicas_end_with_one_network_and_count_each_others_steps(three):
    tables = {"game": "openspiel:kuhn_poker", "preset": "mmd"}
    first, second, _ = three.run(train, Budget(steps=1200), tables)
    assert weights(first) == weights(second)
    state = learner_of(first).algorithm_state
    assert state.fields["mmd_steps"] == pytest.approx(first.progress.steps, rel=0.1)
    assert first.measurements[-1].values["replicas"] == 3


def test_under_alphazero_replicas_pool_their_buffers_and_deal_them_out_again(three):
    tables = {
        "preset": "alphazero",
        "alphazero": {"simulations": 2, "batch": 64, "minibatch": 64},
        "training": {"random_opening": 0},
    }
    state = None
    played = 0
    for seed in range(2):
        first, second, _ = three.run(train, Budget(steps=300), tables, seed, state)
        state = first.learner
        played += first.progress.steps
        assert len(saved_positions(learner_of(first))["value"]) == played
        assert weights(first) == weights(second)
