import re
import sqlite3
import sys
from contextlib import closing, contextmanager

import psutil
import pytest

from selfplay_api.config import Config
from selfplay_api.store.database import sqlite_path
from selfplay_league import local_server
from selfplay_league.client import Client
from selfplay_league.core.errors import Conflict
from selfplay_league.core.plugins import load_plugin
from tests.support.commands import SELFPLAY, in_process
from tests.support.processes import Process, living
from tests.support.servers import ROOT
from tests.support.service import Service
from tests.support.waiting import until

LEAGUE = """\
game = "openspiel:tic_tac_toe"
network = { hidden = [8], channels = [4] }
training = { snapshot_every = 1000, copies = 16 }
rating = { placement_matches = 2 }
play = { bots = [] }
"""


@pytest.fixture
def service(tmp_path):
    with Service(Config(tmp_path / "data")) as service:
        yield service


@pytest.fixture
def file(tmp_path):
    (tmp_path / "ttt.toml").write_text(LEAGUE)
    return tmp_path / "ttt.toml"


@contextmanager
def stored(folder):
    """A client of a server with no worker, so that looking changes nothing."""
    with Service(Config(folder)) as service:
        yield service.enter_context(Client(service.url, (folder / "token").read_text()))


def has_trained_a_snapshot(folder):
    """Its file would not tell, since that is stored before its part counts."""
    with closing(sqlite3.connect(sqlite_path(folder))) as database:
        return database.execute("SELECT count(*) FROM snapshots WHERE steps > 0").fetchone()[0]


def test_killed_and_run_again_it_does_only_what_is_left(tmp_path, file):
    folder = tmp_path / "data"
    arguments = ["train", file, "--data-dir", folder, "--workers", 1, "--until-steps"]
    first = Process([SELFPLAY, *arguments, 10**9], tmp_path / "log")
    try:
        first.await_(lambda: "Created ttt" in first.output(), "the league")
        first.await_(lambda: has_trained_a_snapshot(folder), "a save")
        family = first.family()
        first.popen.kill()
        until(lambda: not living(family), "every process to end", seconds=10)
    finally:
        first.kill()
    with stored(folder) as client:
        saved = [each for each in client.snapshots("ttt") if each.player == "main"]
    total = saved[-1].steps + 1500

    file.write_text(LEAGUE + "ppo = { clip = 0.1 }")
    said = in_process(*arguments, total)
    assert "Changed ppo.clip: 0.2 -> 0.1" in said
    assert re.search(r"rank +name .*\n(.*\n)*.* main@1 ", said)
    with stored(folder) as client:
        own = [each for each in client.snapshots("ttt") if each.player == "main"]
        assert [each.digest for each in own[: len(saved)]] == [each.digest for each in saved]
        assert total <= own[-1].steps < total + 16
        assert all(row.matches for row in client.leaderboard("ttt"))
        assert not any(job.open for job in client.jobs())


def test_a_changed_file_is_applied_or_refused(service, file):
    client = service.client
    train = ("train", file, "--until-steps", 500)
    with service.working():
        file.write_text(LEAGUE + "[learners.main]\n[learners.bold]\nppo = { clip = 0.3 }")
        assert "bold@1" in service.command(*train)
        jobs = client.jobs()
        assert "trained that far already" in service.command(*train)
        assert client.jobs() == jobs

    service.command("train", file, "--until-steps", 900, "--detach")
    file.write_text(LEAGUE + "public = true")
    said = service.command("train", file, "--until-steps", 900, "--detach")
    assert "Changed learners.bold.ppo.clip: 0.3 -> unset" in said
    assert [job.player for job in client.jobs() if job.open] == ["main"]
    league = client.league("ttt")
    assert league.public

    for old, new, cause in [
        ("tic_tac_toe", "connect_four", "`game` cannot change"),
        ("hidden = [8]", "hidden = [16]", "keeps its network"),
        ("bots = []", "max_steps = 4", "play.max_steps cannot change"),
    ]:
        file.write_text(LEAGUE.replace(old, new) + "ppo = { clip = 0.1 }")
        assert cause in service.command(*train, status=1)
        assert client.league("ttt") == league


def test_a_member_that_the_file_drops_stops_training(service, file):
    service.command("create", file, "--detach")
    service.drain()
    for members in (3, 2):
        file.write_text(LEAGUE + f"population = {{ members = {members} }}")
        service.command("train", file, "--until-steps", 900, "--detach")
    assert [job.player for job in service.client.jobs() if job.open] == ["member-1", "member-2"]


def test_the_file_of_a_plugins_league_can_be_run_again(service, file):
    service.plugin = load_plugin(str(ROOT / "examples/nim.py"))
    service.league(game="plugin:Nim", plugin="nim", rating={"placement_matches": 2})
    file.write_text('game = "plugin:Nim"\nplugin = "nim"\nppo = { clip = 0.1 }')
    assert "Changed ppo.clip" in service.command("train", file, "--detach")


def test_every_role_is_trained_and_shown(service, file):
    roles = 'roles = { x = ["player_0"], o = ["player_1"] }'
    file.write_text(LEAGUE.replace("bots = []", f"bots = [], {roles}"))
    with service.working():
        said = service.command("train", file, "--until-steps", 300)
    assert re.findall(r"(?m)^(\w)\n *rank .*\n(?:.*\n)?.* main@1 ", said) == ["x", "o"]
    assert {each.role for each in service.client.snapshots("ttt") if each.steps} == {"x", "o"}


def test_a_league_that_is_named_like_a_file_is_still_meant(service, file, monkeypatch):
    monkeypatch.chdir(file.parent)
    service.league("ttt.toml")
    assert "Started job" in service.command("train", "ttt.toml", "--steps", 100, "--detach")
    assert [league.name for league in service.client.leagues()] == ["ttt.toml"]


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--data-dir", "data", "--steps", 5], "--until-steps"),
        (["--data-dir", "data", "--detach"], "no --detach"),
        (["--data-dir", "data", "--token", "secret"], "--token is for a running server"),
        (["--until-steps", 5, "--workers", 3], "--workers needs --data-dir"),
    ],
)
def test_a_flag_that_would_have_no_effect_is_refused(file, flags, cause, monkeypatch):
    monkeypatch.chdir(file.parent)
    assert cause in in_process("train", file, *flags, status=2)
    assert not (file.parent / "data").exists()


def test_it_does_not_wait_for_a_worker_that_cannot_come_and_takes_a_mended_file(tmp_path, file):
    for plugin in ("nimm", "nim"):
        file.write_text(f'game = "plugin:Nim"\nplugin = "{plugin}"')
        said = in_process("train", file, "--data-dir", tmp_path / "data", "--workers", 1, status=1)
        assert f"the plugin {plugin} (start it with --plugin)" in said


SCRIPT = """\
import sys, time
from pathlib import Path
import selfplay_league
assert not {"httpx", "numpy", "pydantic"} & sys.modules.keys()
from selfplay_league import local_server
from selfplay_league.league_file import read_league_file
from selfplay_league.wire.jobs import TrainRequest

client = local_server("data", workers=1)
client.create_league(read_league_file(Path("ttt.toml")))
print(client.wait(client.start("ttt", TrainRequest(steps=300)).id).state, flush=True)
assert not {"torch", "selfplay_api"} & sys.modules.keys()
print("ready", flush=True)
time.sleep(600)
"""


def test_a_plain_script_gets_a_server_that_ends_with_it(tmp_path, file):
    (tmp_path / "script.py").write_text(SCRIPT)
    script = Process([sys.executable, "script.py"], tmp_path / "log", cwd=tmp_path)
    try:
        script.await_(lambda: "ready" in script.output(), "its training")
        assert script.output() == "succeeded\nready\n"
        with pytest.raises(Conflict, match="already serving"):
            local_server(tmp_path / "data")
        family = script.family()
        script.popen.kill()
        until(lambda: not living(family), "every process to end", seconds=10)
    finally:
        script.kill()

    others = set(psutil.Process().children())
    with local_server(tmp_path / "data", workers=1) as client:
        assert "main@1" in [each.name for each in client.snapshots("ttt")]
    assert set(psutil.Process().children()) == others
