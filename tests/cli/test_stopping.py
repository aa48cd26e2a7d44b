import os
import re
import signal

from selfplay_league.client import Client
from selfplay_league.client.local_servers import running
from selfplay_league.wire.jobs import TrainRequest
from selfplay_league.wire.leagues import LeagueRequest
from tests.support.commands import SELFPLAY, Up
from tests.support.ledger import assert_ratings_follow_from_matches
from tests.support.networks import new_checkpoint
from tests.support.processes import Process, living
from tests.support.service import SMALL
from tests.support.waiting import until

EVERY = 2000


def trained(client):
    return [each.steps // EVERY for each in client.snapshots("ttt") if each.player == "main"]


def train_on(client):
    before = len(trained(client))
    until(lambda: len(trained(client)) > before, "another snapshot")


def stop(up, number):
    family, said = up.family(), up.output()
    assert len(family) == 2
    if number == signal.SIGINT:  # a terminal signals the whole group, and people press twice
        os.killpg(up.popen.pid, number)
    up.popen.send_signal(number)
    status = up.popen.wait(timeout=10)
    until(lambda: not living(family), "every process to end", seconds=10)
    if number != signal.SIGKILL:
        farewell = "Stopped. The next `selfplay up` goes on from here.\n"
        assert (status, up.output().removeprefix(said)) == (0, farewell)
    assert up.url not in [each.url for each in running()]


def test_each_signal_ends_everything_and_the_next_up_resumes(tmp_path, tic_tac_toe):
    settings = SMALL | {"training": {"snapshot_every": EVERY, "copies": 16}, "play": {"bots": []}}
    matches, snapshots, uploads = [], [], {}
    # The lease is so long that resuming cannot be owed to its expiry.
    for number in (signal.SIGINT, signal.SIGKILL, signal.SIGTERM):
        with Up(tmp_path, "--workers", 1, "--lease-seconds", 10_000) as up:
            client = up.client
            if not client.leagues():
                client.create_league(LeagueRequest(name="ttt", **settings))
                job = client.start("ttt", TrainRequest(steps=10**9)).id
            train_on(client)
            assert client.matches("ttt")[: len(matches)] == matches
            assert all(client.snapshot(s.id).digest == s.digest for s in snapshots if s.digest)
            if number != signal.SIGTERM:
                matches, snapshots = client.matches("ttt"), client.snapshots("ttt")
                checkpoint = new_checkpoint(tic_tac_toe, seed=int(number))
                uploads[client.submit("ttt", "ada", checkpoint).id] = checkpoint
            else:
                client.cancel(job)
                until(lambda: not any(each.open for each in up.client.jobs()), "every job to end")
                assert {each.state for each in client.jobs() if each.id != job} == {"succeeded"}
                assert {id: client.checkpoint(id) for id in uploads} == uploads
                assert trained(client) == list(range(1, len(trained(client)) + 1))
                assert matches
                assert_ratings_follow_from_matches(client, "ttt")
            stop(up, number)


def test_ctrl_c_ends_the_demo_with_one_line(tmp_path):
    demo = Process([SELFPLAY, "demo", "--steps", 400_000], tmp_path / "log", cwd=tmp_path)
    try:
        url = demo.await_(lambda: re.search(r"(http://\S+)/leagues", demo.output()), "its link")[1]
        with Client(url, (tmp_path / "selfplay-demo/token").read_text()) as client:
            demo.await_(lambda: any(job.progress.steps for job in client.jobs()), "training")
        family = demo.family()
        assert not [each for each in running() if each.token_file.is_relative_to(tmp_path)]
        os.killpg(demo.popen.pid, signal.SIGINT)
        assert demo.popen.wait(timeout=10) == 130
        assert living(family) == []
        others = [line for line in demo.output().splitlines()[1:] if "%" not in line]
        assert [line[:18] for line in others] == ["Stopped. To go on:"]
    finally:
        demo.kill()
