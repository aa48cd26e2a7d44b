"""The tutorial, followed as a reader follows it. Its installation is left out, and its server
and worker run in this process. The test of the README starts a real `selfplay up`."""

import shlex

import pytest

from selfplay_api.config import Config
from tests.support.commands import in_process
from tests.support.service import Service
from tests.test_docs import blocks

PAGE = "docs/tutorial.md"
EVERY_CELL = "b2 a1 b1 c1 a2 c2 a3 b3 c3".replace(" ", "\n") + "\n"


def arguments_of(line):
    program, *arguments = shlex.split(line)
    assert program == "selfplay"
    return arguments


def test_the_tutorial_leads_to_a_policy_that_is_played_against_and_exported(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    _install, check, up, train, dashboard, play, downloads = blocks(PAGE, "sh")
    [league_file] = blocks(PAGE, "toml")
    (tmp_path / "tictactoe.toml").write_text(league_file)
    assert "determinism: yes" in in_process(*arguments_of(check))

    assert arguments_of(up) == ["up"]
    with Service(Config(tmp_path / "selfplay-data")) as service, service.working():
        leaderboard = service.command(*arguments_of(train))
        assert "main@4" in leaderboard
        assert "mcts-100" in leaderboard
        assert service.url in service.command(*arguments_of(dashboard))

        match = service.command(*arguments_of(play), typed=EVERY_CELL)
        assert "player_0 is you, player_1 is main@" in match
        assert "Your score is" in match

        for line in downloads.splitlines():
            service.command(*arguments_of(line))

    own_loop, in_onnxruntime = blocks(PAGE, "python")
    exec(own_loop, names := {})
    assert names["wins"] >= 80  # moving first at random wins about 58
    exec(in_onnxruntime, names := {})
    [openings] = names["probabilities"]
    assert openings.sum() == pytest.approx(1, abs=1e-5)
    assert openings.max() > 0.2  # an untrained network gives each cell about 0.11
