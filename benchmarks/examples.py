"""Each example at full length, through the service. It fails if one does not learn.

Waterworld runs only when named, and only with the Python of its own environment.
"""

import argparse
import math
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path
from statistics import fmean

from selfplay_league import local_server
from selfplay_league.wire.jobs import EvaluateRequest, TrainRequest
from selfplay_league.wire.league_file import read_league_file

FOLDER = Path(__file__).parents[1] / "examples"

# By example: its train jobs, which run at once.
JOBS = {
    "different_spaces": [{"role": "first"}],
    "speaker_listener": [{"role": "speaker"}, {"role": "listener"}],
    "money": [{}],
    "cartpole": [{"target_return": 475}],
    "pendulum": [{}],
    "recall": [{}],
    "recall_mlp": [{}],
    "extras": [{}],
    "pig": [{}],
    "waterworld": [{}],
}

# By example: the least return that it must reach over its last 100 matches.
# Pig has none, since it plays against its own snapshots.
LEAST_RETURNS = {
    "different_spaces": 16,
    "speaker_listener": -30,
    "money": -0.3,
    "cartpole": 475,
    "pendulum": -900,
    "recall": 0.9,
    "extras": 60,
}
MOST_RETURNS = {"recall_mlp": 0.45}  # with no memory, it can only guess


@contextmanager
def serving(league):
    plugins = [FOLDER / f"{league.plugin}.py"] if league.plugin else []
    with (
        tempfile.TemporaryDirectory() as folder,
        local_server(folder, plugins=plugins, workers=2) as client,
    ):
        client.create_league(league)
        yield client


def run(name, seed):
    league = read_league_file(FOLDER / f"{name.removesuffix('_mlp')}.toml")
    if name.endswith("_mlp"):
        league = league.model_copy(update={"network": type(league.network)()})
    with serving(league) as client:
        started = time.monotonic()
        jobs = [client.start(league.name, TrainRequest(seed=seed, **each)) for each in JOBS[name]]
        jobs = [client.wait(job.id) for job in jobs]
        print(f"{name}: trained in {time.monotonic() - started:.0f} s")
        client.wait(client.start(league.name, EvaluateRequest(matches=60, seed=seed)).id)
        for job in jobs:
            assert job.state == "succeeded", job.error
            report(client, job)
            reached = job.progress.mean_return
            assert LEAST_RETURNS.get(name, -math.inf) <= reached < MOST_RETURNS.get(name, math.inf)
        assert [job.error for job in client.jobs(state="failed")] == []


def report(client, job):
    last = client.snapshot(job.snapshot)
    returns = [
        m.values["return"] for m in client.metrics(job.league, job=job.id) if "return" in m.values
    ]
    tenth = max(1, len(returns) // 10)
    print(
        f"  {last.role}: {job.progress.steps:,} steps; return {fmean(returns[:tenth]):.2f} in the "
        f"first tenth, {job.progress.mean_return:.2f} over the last 100 matches"
    )
    snapshots = {each.id: each for each in client.snapshots(job.league)}
    for row in client.leaderboard(job.league, last.role):
        each = snapshots[row.snapshot]
        score = "-" if row.score is None else f"{row.score:.2f}"
        print(
            f"    {row.name:10} {(each.digest or '')[:8]:8} rated score {score} over "
            f"{row.matches} matches; {each.frozen_seats} frozen seats"
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=[name for name in JOBS if name != "waterworld"])
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    for name in arguments.names:
        run(name, arguments.seed)


if __name__ == "__main__":
    main()
