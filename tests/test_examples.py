"""A short form of every example. `python -m benchmarks.examples` runs them at full length."""

import json
import os
import re

import psutil
import pytest
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from selfplay_cli import trackers, waiting
from selfplay_league.core.plugins import NO_PLUGIN, load_plugin
from selfplay_league.core.progress import Budget
from selfplay_league.games.game import open_game
from selfplay_league.training.part import PartPlan, train_part
from selfplay_league.wire.jobs import TrainRequest
from selfplay_league.wire.league_file import read_league_file
from selfplay_league.wire.leagues import LeagueRequest
from tests.support.commands import Up, in_process
from tests.support.fleet import Fleet
from tests.support.inspection import briefly
from tests.support.networks import new_learner
from tests.support.processes import living
from tests.support.servers import ROOT, give_up
from tests.support.waiting import until

EXAMPLES = ROOT / "examples"


def trained(name, budget, role=None, options=None, **network):
    """Its progress at the end, by library calls alone."""
    league = read_league_file(EXAMPLES / f"{name}.toml")
    plugin = load_plugin(str(EXAMPLES / f"{league.plugin}.py")) if league.plugin else NO_PLUGIN
    game = open_game(league.game, options or league.options, league.play, plugin)
    learner = new_learner(game, role=role, **league.network.model_dump() | network)
    bots = {each.name: {1: "random"} for each in game.spec.roles}
    part = train_part(
        learner, PartPlan(game, game.spec.role(role), league, budget, seed=0, frozen=bots)
    )
    return part.progress


@pytest.mark.parametrize(
    ("name", "role", "target"),
    [
        ("cartpole", None, 30),  # random: 22
        ("extras", None, 30),
        ("different_spaces", "first", 13),  # random: 10
        ("speaker_listener", "listener", -30),  # random: -40
        ("pig", None, 0.6),  # random: 0
    ],
)
def test_it_soon_plays_better_than_at_random(name, role, target):
    assert trained(name, Budget(steps=400_000, target_return=target), role).mean_return >= target


def test_the_pendulum_trains_with_continuous_actions():
    assert -2000 < trained("pendulum", Budget(matches=2)).mean_return < 0


def test_memory_learns_what_an_mlp_cannot():
    at_once = {"delay": 1}
    learned = trained("recall", Budget(steps=60_000, target_return=0.6), options=at_once)
    assert learned.mean_return >= 0.6
    guessed = trained("recall", Budget(steps=learned.steps), options=at_once, memory="none")
    assert guessed.mean_return < 0.45


def test_check_reports_a_league_or_its_fault():
    example = EXAMPLES / "different_spaces"
    with briefly():
        report = in_process("check", f"{example}.toml", "--plugin", f"{example}.py")
    for line in (
        "role second: second",
        "observation [20]",
        "choices among [3]",
        "determinism: yes",
    ):
        assert line in report
    assert not re.search(r"unversioned|\[\] of", report)
    faulty = ["plugin:Faulty", "--plugin", ROOT / "tests/support/games.py", "-O", "fault={kind=9}"]
    [error] = in_process("check", *faulty, status=1).splitlines()
    assert "seat 'b', at step 3 with seed 0: observation/body/kind should be from 0 to 3" in error


@pytest.fixture(scope="module")
def money(tmp_path_factory):
    fields = read_league_file(EXAMPLES / "money.toml").model_dump()
    fields["training"]["snapshot_every"] = 2000
    fields["rating"]["placement_matches"] = 2
    folder = tmp_path_factory.mktemp("money")
    with Up(folder, "--workers", 1, "--plugin", EXAMPLES / "money.py") as up:
        up.client.create_league(LeagueRequest(**fields))
        yield up


def test_money_reaches_the_database_tensorboard_and_wandb(money, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    env = {"SELFPLAY_URL": money.url, "WANDB_MODE": "offline", "WANDB_ERROR_REPORTING": "false"}
    env |= {f"WANDB_{name}DIR": str(tmp_path) for name in ("", "DATA_", "CACHE_", "CONFIG_")}
    flags = "--tensorboard", "board", "--wandb", "money"
    output = in_process("train", "money", "--steps", 3000, "--seed", 0, *flags, env=env)
    assert "tracker" not in output

    metrics = json.loads(in_process("metrics", "money", "--json", env=env))
    assert len(metrics) > 1
    events = EventAccumulator(str(tmp_path / "board/money/player/main")).Reload()
    [record] = tmp_path.glob("wandb/offline-run-*/*.wandb")
    for account in ("rent", "food", "travel", "savings"):
        stored = [(m["steps"], pytest.approx(m["values"][f"match/{account}"])) for m in metrics]
        assert [(each.step, each.value) for each in events.Scalars(f"match/{account}")] == stored
        assert f"match/{account}".encode() in record.read_bytes()
    staged = {path.read_bytes() for path in tmp_path.glob("artifacts/staging/*")}
    assert staged == {money.client.checkpoint(m["snapshot"]) for m in metrics if m["snapshot"]}
    assert len(staged) == 2


def test_trackers_that_stall_or_fail_hold_up_neither_training_nor_exit(
    money, tmp_path, monkeypatch
):
    stall = "import os, time\nopen('pid', 'w').write(str(os.getpid()))\ntime.sleep(3600)"
    (tmp_path / "wandb.py").write_text(stall)
    (tmp_path / "board").touch()
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=os.pathsep)
    monkeypatch.setattr(trackers, "_PATIENCE_SECONDS", 0)
    follow_and_report, others = waiting.follow_and_report, set(psutil.Process().children())

    def with_time_to_fail(client, job):
        follow_and_report(client, job)
        until(lambda: (tmp_path / "pid").exists() and (tmp_path / "pid").read_text(), "the stall")
        until(lambda: len(living(set(psutil.Process().children()) - others)) == 1, "the failure")

    monkeypatch.setattr(waiting, "follow_and_report", with_time_to_fail)
    arguments = "--player", "other", "--steps", 100, "--tensorboard", "board", "--wandb", "money"
    output = in_process("train", "money", *arguments, "--url", money.url)
    assert "succeeded with other@1" in output
    assert "The tensorboard tracker failed (NotADirectoryError" in output
    assert "The wandb tracker was too slow" in output
    assert not psutil.pid_exists(int((tmp_path / "pid").read_text()))


def test_a_worker_with_other_packages_joins_to_play_waterworld(tmp_path):
    command = ROOT / ".venv-waterworld/bin/selfplay"
    if not os.access(command, os.X_OK):
        give_up("waterworld needs its own environment; `make waterworld` builds it")
    fields = read_league_file(EXAMPLES / "waterworld.toml").model_dump()
    fields["options"]["max_cycles"] = 2
    fields["training"]["snapshot_every"] = 100
    fields["training"]["copies"] = 2
    fields["rating"]["placement_matches"] = 2
    with Fleet(tmp_path, workers=1, processes=1, lease=30) as fleet:
        client = fleet.client
        client.create_league(LeagueRequest(**fields))
        job = client.start("waterworld", TrainRequest(steps=700)).id
        assert "the plugin waterworld" in client.job(job).waiting_for
        fleet.start_worker("wet", "--plugin", EXAMPLES / "waterworld.py", command=command)
        until(lambda: not client.job(job).open, "the training", seconds=240)

        versions = {worker.name: worker.games["pettingzoo"] for worker in client.workers()}
        own = [each for each in client.snapshots("waterworld") if each.player == "main"]
        assert (client.job(job).error, client.job(job).worker) == (None, "wet")
        assert versions["wet"] == "1.25.0" != versions["w0"]
        assert [each.state for each in own] == ["retired"] * 2 + ["active"] * 5
        assert len({each.digest for each in own}) == 7
        assert all(each.frozen_steps for each in own[:-1])
        frozen = sum(each.frozen_steps for each in client.snapshots("waterworld"))
        assert frozen / client.job(job).progress.steps == pytest.approx(3 / 5)
