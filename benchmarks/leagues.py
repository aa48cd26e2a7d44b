"""The methods of league training side by side, each through the service with one worker."""

import tempfile
import time
from contextlib import contextmanager
from statistics import fmean

import click
import numpy as np
import torch

from benchmarks.poker import Poker
from selfplay_league import local_server
from selfplay_league.checkpoints.checkpoint import read_checkpoint
from selfplay_league.games.game import open_game
from selfplay_league.matchmaking.lineups import Fixture
from selfplay_league.play.evaluation import evaluate
from selfplay_league.wire.jobs import EvaluateRequest, ExploitRequest, TrainRequest
from selfplay_league.wire.leagues import LeagueRequest

LEAGUE = "benchmark"
METHODS = ("default", "plain", "fictitious", "prioritised", "psro")
POKER = ("kuhn_poker", "leduc_poker")

seeds = click.option("--seed", "seeds", type=int, multiple=True, default=(0, 1, 2))


@click.group()
def main():
    torch.set_num_threads(1)


@contextmanager
def trained(game, steps, seed, **settings):
    """A client, and the learner's snapshots."""
    with (
        tempfile.TemporaryDirectory() as folder,
        local_server(folder, workers=1) as client,
    ):
        client.create_league(LeagueRequest(name=LEAGUE, game=f"openspiel:{game}", **settings))
        job = client.wait(client.start(LEAGUE, TrainRequest(steps=steps, seed=seed)).id)
        assert job.state == "succeeded", job.error
        yield client, [each for each in client.snapshots(LEAGUE) if each.player == "main"]


@main.command()
@click.argument("game", type=click.Choice(POKER))
@click.option("--method", "methods", type=click.Choice(METHODS), multiple=True, default=METHODS)
@seeds
def poker(game, methods, seeds):
    """Exact exploitability after 4M steps. The mixture is PSRO's own, or else uniform."""
    exact = Poker(game)
    for seed in seeds:
        for method in methods:
            preset = None if method == "default" else method
            rating = {"placement_matches": 2}
            with trained(game, 4_000_000, seed, preset=preset, rating=rating) as run:
                client, own = run
                weights = {each.id: 1 for each in own}
                if method == "psro":
                    weights = {
                        o.snapshot: o.weight for o in client.opponents(LEAGUE, "main").opponents
                    }
                last = exact.exploitability([client.checkpoint(own[-1].id)], [1])
                mixture = exact.exploitability(map(client.checkpoint, weights), weights.values())
            print(
                f"{game} {method} seed {seed}: last {last:.3f}, mixture {mixture:.3f}", flush=True
            )


@main.command()
@click.argument("game", type=click.Choice(POKER))
@seeds
def mmd(game, seeds):
    """The preset as shipped: each snapshot's metric, and OpenSpiel's own figure for the last."""
    exact = Poker(game)
    for seed in seeds:
        started = time.monotonic()
        with trained(game, None, seed, preset="mmd") as (client, own):
            seconds = time.monotonic() - started
            curve = [
                each.values["exploitability"] for each in client.metrics(LEAGUE) if each.snapshot
            ]
            last = exact.exploitability([client.checkpoint(own[-1].id)], [1])
        print(f"{game} seed {seed}: {last:.4f} after {own[-1].steps:,} steps and {seconds:.0f} s")
        print("  by snapshot:", " ".join(f"{each:.3f}" for each in curve), flush=True)


@main.command()
@click.argument("game", type=click.Choice(POKER))
@seeds
def exploit(game, seeds):
    """What `selfplay exploit` finds in a snapshot of 100,000 steps, beside the exact value."""
    exact = Poker(game)
    for seed in seeds:
        with trained(game, 100_000, seed) as (client, [target]):
            request = ExploitRequest(snapshot=target.name, steps=500_000, seed=seed)
            found = client.wait(client.start(LEAGUE, request).id).result.score
            truth = exact.exploitability([client.checkpoint(target.id)], [1])
        print(
            f"{game} seed {seed}: found {found.mean:.3f} ({found.low:.3f} to {found.high:.3f}), "
            f"exactly {truth:.3f}, {found.mean / truth:.0%}",
            flush=True,
        )


@main.command()
@seeds
def connect_four(seeds):
    """Default settings, 10M steps. The last snapshot plays 300 games, with a draw as half."""
    fixtures = [Fixture((1, 2) if seed % 2 else (2, 1), seed) for seed in range(300)]
    for seed in seeds:
        with trained("connect_four", 10_000_000, seed) as (client, own):
            network = read_checkpoint(client.checkpoint(own[-1].id))[0]
            findings = [each.kind for each in client.health(LEAGUE)]
        played = evaluate(
            open_game("openspiel:connect_four"), {1: network, 2: "mcts-100"}, fixtures
        )
        score = fmean((m.scores[m.fixture.lineup.index(1)] + 1) / 2 for m in played)
        print(f"seed {seed}: {score:.1%} against mcts-100; findings: {findings}", flush=True)


@main.command()
@seeds
def cycle(seeds):
    """Rock-paper-scissors: each snapshot's favourite and its share, and what `health` says."""
    methods = {"latest only": {"opponents": {"sampler": "latest", "mirror": 0}}, "default": {}}
    quick = {  # so that a few thousand steps take it from one throw to the next
        "training": {"snapshot_every": 6000},
        "network": {"hidden": [16]},
        "ppo": {
            "batch": 512,
            "minibatch": 128,
            "epochs": 4,
            "entropy_weight": 0.25,
            "anneal": False,
        },
    }
    for seed in seeds:
        for method, settings in methods.items():
            with trained("matrix_rps", 90_000, seed, **settings, **quick) as (client, own):
                client.wait(client.start(LEAGUE, EvaluateRequest(matches=3000, seed=seed)).id)
                mixes = [throws(client.checkpoint(each.id)) for each in own]
                findings = [each.kind for each in client.health(LEAGUE)]
            favourites = " ".join(f"{'RPS'[mix.argmax()]}{mix.max():.0%}" for mix in mixes)
            print(f"{method}, seed {seed}: {favourites}; findings: {findings}", flush=True)


def throws(checkpoint):
    network = read_checkpoint(checkpoint)[0]
    shown = {name: torch.ones(2, *leaf.shape) for name, leaf in network.architecture.inputs.items()}
    legal = torch.ones(2, 3, dtype=torch.bool)
    with torch.no_grad():
        judged = network(shown | {"seat": torch.arange(2)}, legal, torch.zeros(2, 0))
    return np.asarray(judged.distribution.log_probs.exp()[0])


if __name__ == "__main__":
    main()
