"""One learner with several replicas, beside the same with one. All on the clock."""

import tempfile
import time
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy.optimize import isotonic_regression

from benchmarks.neural_mmo_score import VARIANTS
from benchmarks.speed.connect_four import GAME, TUNED, league, rllib
from benchmarks.speed.served import Pair, served
from selfplay_league.checkpoints.checkpoint import read_checkpoint
from selfplay_league.games.game import open_game
from selfplay_league.matchmaking.lineups import Fixture
from selfplay_league.play.evaluation import evaluate
from selfplay_league.training.replicas.scaling import updates_between_exchanges
from selfplay_league.training.replicas.weights import SharedWeights
from selfplay_league.wire.jobs import TrainRequest
from selfplay_league.wire.leagues import LeagueRequest
from tests.support.fleet import Fleet
from tests.support.networks import new_learner
from tests.support.replicas import ReplicaProcesses

STEPS = 2_000_000  # a default job
TARGET = 0.15  # against mcts-100
WARMING = TrainRequest(player="warming", steps=2000)  # so that every replica has imported torch


class Run(NamedTuple):
    steps_per_second: float
    seconds: list[float]  # at which each snapshot was taken
    networks: list


def _run(client, name, steps, seed):
    started = time.monotonic()
    job = client.wait(client.start(name, TrainRequest(steps=steps, seed=seed)).id)
    seconds = time.monotonic() - started
    assert job.state == "succeeded", job.error
    wanted = client.league(name).settings.training.replicas
    came = {each.values.get("replicas", 1) for each in client.metrics(name, job=job.id)}
    assert came == {wanted}, f"parts had {came} replicas"
    snapshots = [each for each in client.snapshots(name) if each.player == "main"]
    return Run(
        steps_per_second=job.progress.steps / seconds,
        seconds=[(each.created_at - job.created_at).total_seconds() for each in snapshots],
        networks=[read_checkpoint(client.checkpoint(each.id))[0] for each in snapshots],
    )


def _served_run(request, steps, seed):
    replicas = request.training.replicas
    with served(request, workers=2, flags=["--cores", max(2, replicas)]) as service:
        service.run(WARMING)
        service.settle()
        return _run(service.client, request.name, steps, seed)


@cache
def _connect_four(replicas, seed):
    """Several rows look at the same runs."""
    return _served_run(league(training={"replicas": replicas}), STEPS, seed)


def _score(network, opponent, matches, opening=0):
    """Half of the matches in each seat, with a draw as half."""
    fixtures = [Fixture((1, 2) if n % 2 else (2, 1), n // 2, opening) for n in range(matches)]
    played = evaluate(open_game(GAME), {1: network, 2: opponent}, fixtures)
    return np.mean([1 + match.scores[match.fixture.lineup.index(1)] for match in played]) / 2


def two_replicas(seed):
    return Pair(_connect_four(2, seed).steps_per_second, _connect_four(1, seed).steps_per_second)


def _seconds_to_target(run):
    """Where the best rising curve through the snapshots' scores meets the target."""
    scores = [_score(network, "mcts-100", 200) for network in run.networks]
    print(f"  Against mcts-100: {np.round(scores, 2).tolist()}", flush=True)
    curve = isotonic_regression(scores).x
    if curve[-1] < TARGET:
        return np.inf
    first = np.argmax(curve >= TARGET)
    around = slice(max(0, first - 1), first + 1)
    return np.interp(TARGET, curve[around], run.seconds[around])


def time_to_score(seed):
    return Pair(*(_seconds_to_target(_connect_four(replicas, seed)) for replicas in (2, 1)))


def _strength(replicas, seed):
    """Points in 2,000 games between the last snapshots, which open with 4 random moves."""
    ours = _connect_four(replicas, seed).networks[-1]
    alone = _connect_four(1, seed).networks[-1]
    score = _score(ours, alone, 2000, opening=4)
    return Pair(2000 * score, 2000 * (1 - score))


def strength_of_two(seed):
    return _strength(2, seed)


def strength_of_eight(seed):
    return _strength(8, seed)


def nmmo_two_replicas(seed):
    def speed(replicas):
        tables = VARIANTS["first-release"] | {"training": {"replicas": replicas}}
        request = LeagueRequest(name="mmo", game="nmmo:small", **tables)
        return _served_run(request, 30_000, seed).steps_per_second

    return Pair(speed(2), speed(1))


def two_celery_workers(seed):
    """The second worker starts when the first has trained alone. They meet on loopback."""
    with tempfile.TemporaryDirectory() as folder, Fleet(Path(folder), 0, 1, lease=30) as fleet:

        def speed(workers):
            name = f"workers{workers}"
            flags = ["--cores", 1, "--replica-interface", "lo", "--jobs", 2]
            worker = fleet.start_worker(name, *flags)
            worker.await_(lambda: len(fleet.client.workers()) == workers, "its report")
            training = {"replicas": workers}
            fleet.client.create_league(LeagueRequest(name=name, game=GAME, training=training))
            for _ in range(2 * workers):  # each may come to lead, or to follow
                fleet.client.wait(fleet.client.start(name, WARMING).id)
            fleet.await_quiet()
            run = _run(fleet.client, name, STEPS // 2, seed)
            fleet.await_quiet()
            return run.steps_per_second

        alone = speed(1)
        return Pair(speed(2), alone)


def rllib_two_cores(seed):
    """The settings of `rllib_tuned`. RLlib gets the faster of its two ways to use the cores."""
    ours = league(
        network={"kind": "mlp", "hidden": [TUNED["width"]] * 2},
        ppo={name: TUNED[name] for name in ("epochs", "minibatch", "batch")},
        training={"replicas": 2},
    )
    ways = [{"runners": 2}, {"threads": 2}]
    theirs = [rllib(**TUNED, **way, seed=seed, seconds=12) for way in ways]
    speeds = [each["steps"] / each["clock_seconds"] for each in theirs]
    print(f"  RLlib with {ways}: {np.round(speeds).tolist()}", flush=True)
    return Pair(_served_run(ours, STEPS // 2, seed).steps_per_second, max(speeds))


def _exchange_microseconds(replicas, times=300):
    network = new_learner(open_game(GAME), **dict(league().network)).network
    weights = SharedWeights(network, replicas, None)
    started = time.monotonic()
    for _ in range(times):
        replicas.sum(np.zeros(5))  # the standings
        weights.combine(replicas.count)
        replicas.sum(np.zeros(3))  # the reward scale
    return 1e6 * (time.monotonic() - started) / times


def exchange(seed):
    """Microseconds of an exchange between two replicas, beside those of the play between two."""
    settings = league()
    with ReplicaProcesses(2) as processes:
        [cost, _] = processes.run(_exchange_microseconds)
    steps = updates_between_exchanges(2, settings.training) * settings.ppo.batch
    return Pair(cost, 1e6 * steps / _connect_four(1, seed).steps_per_second)
