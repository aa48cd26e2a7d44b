import json
import os
import re
import shlex
import stat
import subprocess
import sys

import click
import psutil
import pytest
import torch

from selfplay_api.config import Config
from selfplay_cli import demo
from selfplay_cli.local import local_service
from selfplay_league.client import Client
from selfplay_league.core.errors import Unauthorized
from selfplay_league.wire.leagues import LeagueRequest
from tests.released.promises import commands
from tests.support.commands import SELFPLAY, Up, in_process, selfplay
from tests.support.networks import new_checkpoint
from tests.support.servers import free_port, program
from tests.support.waiting import until

LEAGUE = """
game = "openspiel:tic_tac_toe"
network = { hidden = [8], channels = [4] }
training = { snapshot_every = 500, copies = 32 }
rating = { placement_matches = 8 }
gate = { elo1 = 200, max_pairs = 1 }
"""


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("user")


@pytest.fixture(scope="module")
def up(folder):
    with Up(folder, "--workers", 1) as up:
        (folder / "ttt.toml").write_text(LEAGUE)
        assert "Created ttt" in in_process("create", folder / "ttt.toml")
        yield up


@pytest.fixture(autouse=True)
def _in_the_users_folder(folder, monkeypatch):
    monkeypatch.chdir(folder)


def test_train_download_submit_and_read_the_leaderboard(up, folder):
    assert "succeeded with main@2" in in_process("train", "ttt", "--steps", 1000)
    in_process("download", "ttt", "main@2")
    assert "ada@1 is active" in in_process("submit", "ttt", "ada", folder / "main@2.safetensors")
    assert "20 matches" in in_process("evaluate", "ttt", "--matches", 20)
    in_process("retire", "ttt", "main@1")
    until(lambda: not any(job.open for job in up.client.jobs()), "a quiet league")
    board = json.loads(in_process("leaderboard", "ttt", "--json"))
    assert {"main@2", "ada@1", "random", "mcts-100"} <= {row["name"] for row in board}
    assert in_process("leaderboard", "ttt").splitlines()[1].split()[:2] == ["1", board[0]["name"]]
    assert "retired by hand" in in_process("snapshots", "ttt")
    assert "openspiel:tic_tac_toe" in in_process("leagues")
    assert " cpu " in in_process("workers")


def test_one_curl_posts_a_checkpoint_that_gets_rated(up, folder, tic_tac_toe):
    (folder / "mine").write_bytes(new_checkpoint(tic_tac_toe))
    header = f"Authorization: Bearer {(folder / 'data/token').read_text()}"
    url = f"{up.url}/v1/leagues/ttt/players/curled/checkpoints"
    curl = [program("curl"), "-sSf", "--noproxy", "*", "-H", header, "--data-binary", "@mine", url]
    id = json.loads(subprocess.check_output(curl, cwd=folder))["id"]
    until(lambda: any(r.snapshot == id and r.matches >= 8 for r in up.client.leaderboard("ttt")))


def test_a_checkpoint_can_come_through_a_pipe(up, tic_tac_toe):
    command = [SELFPLAY, "submit", "ttt", "piped", "/dev/stdin"]
    assert b"piped@1 is active" in subprocess.check_output(
        command, input=new_checkpoint(tic_tac_toe)
    )


def test_the_gate_takes_the_leagues_test_and_an_uploads_options(up):
    layers = torch.nn.Linear(27, 4), torch.nn.ReLU(), torch.nn.Linear(4, 9)
    torch.save(torch.nn.Sequential(*layers).state_dict(), "stack.pt")
    gate = "gate", "stack.pt", "--against", "random", "--league", "ttt"
    assert "activation" in in_process(*gate, status=3)
    said = in_process(*gate, "--activation", "relu", "--elo0", 150, status=2)
    assert "over 1 pairs" in said
    assert "for 200 Elo against 150" in said
    assert "no such file" in in_process("gate", "typo.pt", *gate[2:], status=3)


def test_jobs_are_listed_watched_and_cancelled(up):
    in_process("retune", "ttt", "learners.long.training.snapshot_every=1000000")
    started = in_process("train", "ttt", "--player", "long", "--steps", 10**9, "--detach")
    id = int(started.split()[-1].strip("."))
    until(lambda: up.client.log(id), "the job's first output")
    assert id in [
        job["id"] for job in json.loads(in_process("jobs", "--state", "running", "--json"))
    ]
    in_process("jobs", "cancel", id)
    assert f"job {id} was cancelled" in in_process("jobs", "watch", id, status=1)
    assert "from step 0 on cpu" in in_process("jobs", "log", id)
    assert "cancelled" in in_process("jobs")


def test_tokens_are_created_listed_as_text_and_revoked(up):
    label = "[bold]\x1b[2J"
    secret = in_process("token", "create", "read", "--label", label).strip()
    assert "[bold]\\x1b[2J" in in_process("token", "list")
    assert "ttt" in in_process("leagues", "--token", secret)
    assert "scope admin, not read" in in_process("publish", "ttt", "--token", secret, status=1)
    in_process("token", "revoke", up.client.tokens()[-1].id)
    assert "revoked" in in_process("leagues", env={"SELFPLAY_TOKEN": secret}, status=1)


def test_a_leagues_tokens_are_revoked_at_once(up):
    up.client.create_league(LeagueRequest(name="other", game="openspiel:kuhn_poker"))
    for league, player in (("ttt", "a"), ("other", "a"), ("ttt", "b")):
        in_process("token", "create", "submit", "--league", league, "--player", player)
    assert "did you mean 'ttt'" in in_process("token", "revoke", "--league", "tt", status=1)
    assert "either" in in_process("token", "revoke", status=2)
    assert "Revoked 2 " in in_process("token", "revoke", "--league", "ttt")
    assert [bool(each.revoked_at) for each in up.client.tokens()[-3:]] == [True, False, True]


def test_a_log_of_progress_says_nothing_twice(up, monkeypatch):
    monkeypatch.setattr("selfplay_cli.progress._SECONDS_BETWEEN_LINES", -1)
    done = up.client.jobs("ttt")[0]
    nothing = type(done.progress)()
    starting = done.model_copy(update={"state": "running", "progress": nothing})
    monkeypatch.setattr(Client, "watch", lambda *_: [starting, starting, done])
    assert in_process("jobs", "watch", done.id).count("0%  starting") == 1


def test_mistakes_end_in_one_line_that_names_the_cause(up, folder):
    (folder / "typo.toml").write_text('game = "openspiel:conect_four"')
    (folder / "plugged.toml").write_text('game = "plugin:Mine"\nplugin = "mine"')
    (folder / "empty").touch()
    causes = {
        "create typo.toml": "did you mean 'connect_four'",
        "train tt": "did you mean 'ttt'",
        "train ttt --steps 0": "steps: Input should be greater",
        "submit ttt a/b empty": "a slash",
        "submit ttt eve empty": "the file is empty",
        "submit ttt eve missing": "cannot read missing",
        "retune ttt public=true": "selfplay publish",
        "retune ttt name=other": "`name` cannot change",
        "pack missing.py --game openspiel:tic_tac_toe": "cannot read missing.py",
        "check plugged.toml": "like --plugin mine.py",
        "check mine.py": "plugin:NAME, with --plugin mine.py",
        f"leagues --url 127.0.0.1:{free_port()}": "no answer from",
        "up --port 0 --data-dir data": "already serving",
        f"up --port {up.url.rpartition(':')[2]} --data-dir second": "cannot listen on",
        "db backup copy --data-dir typo": "typo has no database",
        "up --port 0 --plugin missing.py": "missing.py: there is no such file",
        "up --port 0 --data-dir empty": "cannot use empty",
    }
    for line, cause in causes.items():
        [error] = in_process(*shlex.split(line), status=1).splitlines()
        assert cause in error
    assert selfplay("init", "--example", "nimm", status=1).startswith("error: unknown example")
    assert "was rejected" in in_process("submit", "ttt", "eve", "typo.toml", status=1)


def test_up_listens_on_loopback_and_its_token_stays_with_its_owner(up, folder):
    connections = psutil.Process(up.popen.pid).net_connections()
    assert [c.laddr.ip for c in connections if c.status == psutil.CONN_LISTEN] == ["127.0.0.1"]
    assert stat.S_IMODE((folder / "data/token").stat().st_mode) == 0o600
    with Client(f"http://127.0.0.1:{free_port()}") as elsewhere:
        assert "Authorization" not in elsewhere._http.headers
    with Client(up.url, "wrong") as stranger, pytest.raises(Unauthorized):
        stranger.leagues()


@pytest.mark.usefixtures("worker_in_this_process")
def test_the_demo_ends_with_a_leaderboard_and_a_command_that_reopens_it(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("selfplay_cli.demo._FINAL_MATCHES", 8)
    monkeypatch.setitem(demo._SETTINGS, "rating", {"placement_matches": 12})
    monkeypatch.setitem(demo._SETTINGS, "training", {"plays": "search-16"})
    output = in_process("demo", "--steps", 1000, "--seed", 0, "--data-dir", "data")
    assert "/s" in output
    ranked = re.findall(r"(?m)^   \d  (\S+)", output)
    assert (ranked[0], sorted(ranked[1:])) == ("mcts-100", ["main@1", "random"])
    assert re.search(r"main@1 +search-16 ", output)
    assert "selfplay up --data-dir data" in output
    with local_service(Config(tmp_path / "data"), 0, []) as server:
        client = "--url", server.url, "--token", server.token_file.read_text()
        assert in_process("leaderboard", "connect-four", *client) in output


def test_every_command_and_option_has_help_and_every_command_is_in_the_overview():
    for name, command in commands():
        assert command.help, name
        assert all(p.help for p in command.params if isinstance(p, click.Option)), name
    overview = in_process("--help")
    assert all(f"\n  {name.split()[0]} " in overview for name, _ in commands())


def test_help_loads_nothing_heavy():
    code = "import sys, selfplay_cli.main; print({'pydantic', 'numpy', 'rich'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], env=os.environ) == b"set()\n"
