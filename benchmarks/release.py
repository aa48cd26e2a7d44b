"""This tree beside an earlier commit, each under its own `selfplay up`: weights, and speed."""

import os
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path
from statistics import median
from unittest import mock

import click

from benchmarks.speed.served import served
from selfplay_league.core.kept_settings import kept_unless_named
from selfplay_league.core.libraries import first_defaults
from selfplay_league.core.presets import overlaid
from selfplay_league.core.settings import LeagueSettings
from selfplay_league.games.game import open_game
from selfplay_league.wire.jobs import EvaluateRequest, TrainRequest
from selfplay_league.wire.leagues import LeagueRequest
from tests.support.servers import ROOT

SOURCE_FOLDERS = ("api", "league", "migrations", "workers")
CONNECT_FOUR = "openspiel:connect_four"
NEURAL_MMO = "nmmo:small"

# Each is trained in four parts, so it resumes, and meets its own snapshots.
SEEDED = {
    "connect four": (200_000, {"game": CONNECT_FOUR}),
    "dark hex with a GRU": (80_000, {"game": "openspiel:dark_hex", "network": {"memory": "gru"}}),
    "CartPole with an LSTM": (
        20_000,
        {"game": "gymnasium:CartPole-v1", "network": {"memory": "lstm"}},
    ),
    "nmmo:small": (12_000, {"game": NEURAL_MMO, "training": {"tasks": "learnability"}}),
}

commit_option = click.option("--commit", default="0b2a194", help="Unset: release 0.1.0.")


@contextmanager
def checked_out(commit):
    with tempfile.TemporaryDirectory() as folder:
        archive = subprocess.check_output(["git", "archive", commit, *SOURCE_FOLDERS], cwd=ROOT)
        subprocess.run(["tar", "-x", "-C", folder], input=archive, check=True)
        yield Path(folder)


@contextmanager
def served_from(tree, game, **tables):
    """This tree is given the defaults that 0.1.0 stored, and the earlier one no newer key."""
    if tree == ROOT:
        stored = LeagueSettings(**first_defaults(game))
        tables = overlaid(kept_unless_named(game, stored, preset=None), tables)
    settings = LeagueSettings(**tables)
    given = {table: getattr(settings, table) for table in tables}
    league = LeagueRequest.model_construct(name="league", game=game, **given)
    path = os.pathsep.join(str(tree / folder) for folder in SOURCE_FOLDERS)
    with mock.patch.dict(os.environ, PYTHONPATH=path), served(league) as service:
        yield service


def digests(tree, steps, fields):
    # No part ends by the clock, which would differ from run to run.
    training = fields.get("training", {}) | {"snapshot_every": steps // 4, "part_seconds": 86_400}
    tables = {"training": training, "rating": {"placement_matches": 2}}
    with served_from(tree, **fields | tables) as service:
        service.run(TrainRequest(steps=steps, seed=1))
        return [each.digest for each in service.client.snapshots("league") if each.digest]


def connect_four_training(tree, seed):
    with served_from(tree, CONNECT_FOUR) as service:
        return service.run(TrainRequest(steps=600_000, seed=seed)).per_core


def nmmo_training(tree, seed):
    with served_from(tree, NEURAL_MMO, rating={"placement_matches": 2}) as service:
        return service.run(TrainRequest(steps=15_000, seed=seed)).per_core


def nmmo_evaluation(tree, seed):
    with served_from(tree, NEURAL_MMO, rating={"placement_matches": 2}) as service:
        names = service.enter(open_game(NEURAL_MMO), 4)
        return service.run(EvaluateRequest(matches=32, snapshots=names, seed=seed)).per_core


@click.group(help=__doc__)
def main():
    pass


@main.command()
@commit_option
def weights(commit):
    """Whether seeded training gives the same snapshots, byte for byte. Exits 1 if not."""
    differing = []
    with checked_out(commit) as earlier:
        for name, (steps, fields) in SEEDED.items():
            ours = digests(ROOT, steps, fields)
            theirs = digests(earlier, steps, fields)
            same = sum(digest in theirs for digest in ours)
            print(f"{name}: {same} of our {len(ours)} snapshots are among its {len(theirs)}")
            if ours != theirs:
                differing.append(name)
    if differing:
        raise SystemExit(f"The weights differ in {', '.join(differing)}.")


@main.command()
@commit_option
@click.option("--runs", default=3)
def speed(commit, runs):
    """Steps for each second of CPU time. The two trees take turns to go first."""
    print("| Work | This tree | The commit | Ratio | Each run's ratio |\n|---|---|---|---|---|")
    with checked_out(commit) as earlier:
        for measure in (connect_four_training, nmmo_training, nmmo_evaluation):
            speeds = {ROOT: [], earlier: []}
            for seed in range(runs):
                for tree in (earlier, ROOT) if seed % 2 else (ROOT, earlier):
                    speeds[tree].append(measure(tree, seed))
            ratios = [ours / theirs for ours, theirs in zip(*speeds.values(), strict=True)]
            each = ", ".join(f"{ratio:.2f}" for ratio in ratios)
            print(
                f"| {measure.__name__} | {median(speeds[ROOT]):,.0f} "
                f"| {median(speeds[earlier]):,.0f} | {median(ratios):.2f} | {each} |",
                flush=True,
            )


if __name__ == "__main__":
    main()
