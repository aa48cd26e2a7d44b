"""A program against release 0.1.0, which a test runs with that release's own source.

It makes a league, works on every job that the server gives it, and then reads all that is there.
"""

from contextlib import closing
from pathlib import Path

from click.testing import CliRunner
from selfplay_league.policies.device import CPU

from selfplay_cli.main import selfplay
from selfplay_league.client import Client
from selfplay_league.wire import jobs
from selfplay_league.wire.leagues import LeagueRequest
from selfplay_workers.api import WorkerApi
from selfplay_workers.cache import Cache
from selfplay_workers.runner import Runner
from selfplay_workers.stop import Stop


def work(client, runner):
    """Until a pass over the open jobs has changed nothing."""
    before = None
    while (attempts := {job.id: job.attempt for job in client.jobs() if job.open}) != before:
        for id in attempts:
            runner.run_job(id)
        before = attempts


def use_own_league(client, runner):
    league = LeagueRequest(
        name="own",
        game="openspiel:tic_tac_toe",
        network={"hidden": [8], "channels": [4]},
        training={"copies": 16},
        rating={"placement_matches": 2},
    )
    client.create_league(league)
    trained = client.start("own", jobs.TrainRequest(steps=200))
    work(client, runner)
    client.submit("own", "ada", client.checkpoint(client.job(trained.id).snapshot))
    client.retune("own", {"ppo": {"clip": 0.1}})
    client.start("own", jobs.GateRequest(candidate="ada", against="main", max_pairs=2))
    client.start("own", jobs.ExploitRequest(snapshot="ada", steps=200, matches=4))
    client.start("own", jobs.ReplayRequest(snapshots=("ada", "main")))
    work(client, runner)


def command(*words):
    done = CliRunner().invoke(selfplay, words, catch_exceptions=False)
    assert done.exit_code == 0, (words, done.output)


def read_everything(client):
    for words in (["leagues"], ["workers"], ["jobs", "list"], ["token", "list"]):
        command(*words)
    for job in client.jobs():
        client.log(job.id)
    for league in client.leagues():
        for name in ("leaderboard", "snapshots", "analyse", "metrics"):
            command(name, league.name)
        command("export", league.name, "matches")
        client.matches(league.name)
        client.health(league.name)
        for snapshot in client.snapshots(league.name):
            if snapshot.digest and snapshot.state == "active":
                client.checkpoint(snapshot.id)
            if snapshot.steps and snapshot.player in league.settings.learners:
                client.opponents(league.name, snapshot.player)
    command("curriculum", "scores", "mmo")
    command("curriculum", "versions", "mmo")


if __name__ == "__main__":
    with Client() as client, WorkerApi() as api:
        cache = Cache(Path("cache"), 2**30)
        with closing(Runner(api, "old", CPU, cache, Stop(20))) as runner:
            use_own_league(client, runner)
        read_everything(client)
