"""Connect four, beside RLlib, the raw game, the bare library and itself."""

import json
import os
import random
import subprocess
import time
from pathlib import Path

import pyspiel

from benchmarks.demo import win_rate
from benchmarks.speed.served import Pair, served
from selfplay_league.checkpoints.checkpoint import read_checkpoint
from selfplay_league.core.progress import Budget
from selfplay_league.games.game import open_game
from selfplay_league.training.part import PartPlan, train_part
from selfplay_league.wire.jobs import EvaluateRequest, TrainRequest
from selfplay_league.wire.leagues import LeagueRequest
from tests.support.networks import new_learner

GAME = "openspiel:connect_four"
STEPS = 1_000_000
TUNED = {"width": 128, "epochs": 2, "minibatch": 512, "batch": 16_384, "copies": 512}
EXAMPLE = {"width": 512, "epochs": 20, "minibatch": 128, "batch": 4000, "copies": 1}
PATIENCE = 20  # RLlib gets so many times our time to reach the target


def league(**settings):
    return LeagueRequest(name="benchmark", game=GAME, **settings)


def rllib(**flags):
    """Ray asks cloud metadata addresses about its machine, so it has loopback alone."""
    apart = ["unshare", "--net", "--map-root-user", "sh", "-c", 'ip link set lo up && exec "$@"']
    program = [".venv-ray/bin/python", "-P", Path(__file__).with_name("rllib_side.py")]
    done = subprocess.run(
        [*apart, "-", *program, *(f"--{name}={value}" for name, value in flags.items())],
        capture_output=True,
        text=True,
        env=os.environ | {"RAY_USAGE_STATS_ENABLED": "0", "OMP_NUM_THREADS": "1"},
    )
    assert done.returncode == 0, done.stderr[-2000:]
    return json.loads(done.stdout.splitlines()[-1])


def _same_settings(settings, steps, seed):
    ours = league(
        network={"kind": "mlp", "hidden": [settings["width"]] * 2},
        ppo={name: settings[name] for name in ("epochs", "minibatch", "batch")},
    )
    theirs = rllib(**settings, seed=seed, seconds=20)
    with served(ours) as service:
        speed = service.run(TrainRequest(steps=steps, seed=seed))
    return Pair(speed.per_core, theirs["steps"] / theirs["seconds"])


def rllib_tuned(seed):
    return _same_settings(TUNED, STEPS, seed)


def rllib_example(seed):
    return _same_settings(EXAMPLE, 24_000, seed)


def raw_speed(seed, least=300_000):
    game, rng = pyspiel.load_game("connect_four"), random.Random(seed)
    steps, started = 0, time.process_time()
    while steps < least:
        state = game.new_initial_state()
        while not state.is_terminal():
            state.observation_tensor()
            state.legal_actions_mask()
            state.apply_action(rng.choice(state.legal_actions()))
            steps += 1
    return steps / (time.process_time() - started)


def raw_game(seed):
    with served(league()) as service:
        before = raw_speed(seed)
        speed = service.run(TrainRequest(steps=STEPS, seed=seed))
    return Pair(speed.per_core, (before + raw_speed(seed)) / 2)


def pgx(seed):
    """`pgx:connect_four` beside OpenSpiel's, on the clock, and so on a GPU if there is one."""

    def speed(game):
        # Few placements, since only OpenSpiel's league has a bot that searches.
        request = LeagueRequest(name="benchmark", game=game, rating={"placement_matches": 2})
        with served(request) as service:
            service.run(TrainRequest(player="warm", steps=STEPS // 4))  # JAX compiles the game
            for job in service.client.jobs():
                service.client.wait(job.id)
            return service.run(TrainRequest(steps=STEPS, seed=seed)).on_the_clock

    return Pair(speed("pgx:connect_four"), speed(GAME))


def time_to_95(seed):
    """CPU seconds until a policy wins 95% of 1,000 games against random play."""
    with served(league()) as service:
        client, started, judged = service.client, service.cpu_seconds(), set()
        job, ours = client.start("benchmark", TrainRequest(seed=seed)), None
        for _ in client.watch(job.id, seconds=0.5):
            spent = service.cpu_seconds() - started
            new = {each.id for each in client.snapshots("benchmark") if each.digest} - judged
            judged |= new
            networks = [read_checkpoint(client.checkpoint(id))[0] for id in new]
            if any(win_rate(network, "random", 1000) >= 0.95 for network in networks):
                ours = spent
                break
    assert ours, "training ended below 95%"
    theirs = rllib(**EXAMPLE, seed=seed, seconds=PATIENCE * ours, target=0.95)
    print(f"  Ours in {ours:.0f} s. RLlib's best: {theirs}", flush=True)
    return Pair(ours, theirs["seconds"])


def bare_library(seed):
    """On the clock, with the two workers that `selfplay up` has by default."""
    game, settings = open_game(GAME), league(training={"part_seconds": 86_400})
    role, network, started = game.spec.role(), dict(settings.network), time.monotonic()
    frozen = {key: new_learner(game, key, **network).network for key in range(1, 5)}
    learner, budget = new_learner(game, seed, **network), Budget(steps=STEPS)
    part = train_part(
        learner, PartPlan(game, role, settings, budget, seed=seed, frozen={role.name: frozen})
    )
    bare = part.progress.steps / (time.monotonic() - started)
    with served(league(), workers=2) as service:
        return Pair(service.run(TrainRequest(steps=STEPS, seed=seed)).on_the_clock, bare)


def many_opponents(seed):
    """Every match is against a frozen opponent."""

    def speed(count):
        opponents = {"mirror": 0, "players": ["rival"], "window": count, "at_once": count}
        with served(league(opponents=opponents, training={"snapshot_every": 10**9})) as service:
            service.enter(open_game(GAME), count)
            found = service.run(TrainRequest(steps=STEPS // 2, seed=seed))
            assert sum(s.frozen_seats > 0 for s in service.client.snapshots("benchmark")) == count
        return found.per_core

    return Pair(speed(16), speed(1))


def _two_workers(seed, bots, matches):
    def speed(workers):
        with served(league(), workers) as service:
            names = service.enter(open_game(GAME), 4) + bots
            jobs = [
                EvaluateRequest(matches=matches, snapshots=names, seed=seed + n) for n in (0, 9)
            ]
            return service.run(*jobs).on_the_clock

    return Pair(speed(2), speed(1))


def two_workers(seed):
    """Two evaluate jobs in a league of four networks and its bots."""
    return _two_workers(seed, ["random", "mcts-100"], 1500)


def two_workers_no_search(seed):
    """The same without the bots, where storing a match costs about as much as playing it."""
    return _two_workers(seed, [], 6000)
