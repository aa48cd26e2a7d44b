import os
import signal

import pytest

from selfplay_league.client import Client
from selfplay_league.local_servers import running
from selfplay_league.wire.jobs import TrainRequest
from selfplay_league.wire.leagues import LeagueRequest
from tests.support.commands import SELFPLAY, Up
from tests.support.ledger import assert_ratings_follow_from_matches
from tests.support.networks import new_checkpoint
from tests.support.servers import Process, living
from tests.support.service import SMALL
from tests.support.waiting import until

STEPS = 40_000


def busy(client):
    """Start training, and return once it has two snapshots."""
    settings = SMALL | {"training": {"snapshot_every": 5000, "copies": 16}}
    client.create_league(LeagueRequest(name="ttt", **settings))
    job = client.start("ttt", TrainRequest(steps=STEPS)).id
    until(lambda: len(client.snapshots("ttt")) >= 4, "two snapshots")
    return job


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL], ids=str)
def test_a_signal_ends_everything_and_the_next_up_resumes(tmp_path, number, tic_tac_toe):
    checkpoint = new_checkpoint(tic_tac_toe)
    # The lease is so long that resuming cannot be owed to its expiry.
    with Up(tmp_path, "--lease-seconds", 10_000) as up:
        job = busy(up.client)
        matches, snapshots = up.client.matches("ttt"), up.client.snapshots("ttt")
        upload = up.client.submit("ttt", "ada", checkpoint)
        family, said = up.family(), up.output()
        assert len(family) == 3
        assert up.client.job(job).open
        if number == signal.SIGINT:  # a terminal signals the whole group, and people press twice
            os.killpg(up.popen.pid, number)
        up.popen.send_signal(number)
        status = up.popen.wait(timeout=10)
        until(lambda: not living(family), "every process to end", seconds=10)
        if number != signal.SIGKILL:
            farewell = "Stopped. The next `selfplay up` goes on from here.\n"
            assert (status, up.output().removeprefix(said)) == (0, farewell)
        with Client() as client:
            assert client.url != up.url

    with Up(tmp_path) as up:
        client = up.client
        until(lambda: not any(each.open for each in client.jobs()), "every job to end")
        assert {each.state for each in client.jobs()} == {"succeeded"}
        assert client.matches("ttt")[: len(matches)] == matches
        assert [client.snapshot(s.id).digest for s in snapshots] == [s.digest for s in snapshots]
        assert client.checkpoint(upload.id) == checkpoint
        taken = [each.steps // 5000 for each in client.snapshots("ttt") if each.player == "main"]
        assert taken == list(range(1, 9))
        assert_ratings_follow_from_matches(client, "ttt")


@pytest.mark.parametrize("moment", ["Training a learner", "steps"])
def test_ctrl_c_ends_the_demo_with_one_line(tmp_path, moment):
    demo = Process([SELFPLAY, "demo"], tmp_path / "log", cwd=tmp_path)
    try:
        demo.await_(lambda: moment in demo.output(), moment)
        family = demo.family()
        assert not [each for each in running() if each.token_file.is_relative_to(tmp_path)]
        os.killpg(demo.popen.pid, signal.SIGINT)
        assert demo.popen.wait(timeout=10) == 130
        assert living(family) == []
        others = [line for line in demo.output().splitlines()[1:] if "%" not in line]
        assert [line[:18] for line in others] == ["Stopped. To go on:"]
    finally:
        demo.kill()
