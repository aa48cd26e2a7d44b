import json
import re
import tomllib
from pathlib import Path

import pytest

from selfplay_league.wire.league_file import list_settings, read_league_file
from selfplay_league.wire.leagues import LeagueRequest
from tests.support.commands import in_process
from tests.support.servers import ROOT


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize(
    ("arguments", "fields"),
    [
        ("", {"name": "league", "game": "openspiel:connect_four"}),
        ("cup.v2 --game nmmo:small", {"name": "cup.v2", "game": "nmmo:small"}),
        (
            'a.toml --game plugin:"\N{GAME DIE}\\ --plugin games/mine.py',
            {"name": "a", "game": 'plugin:"\N{GAME DIE}\\', "plugin": "mine"},
        ),
    ],
)
def test_the_file_means_the_same_as_written_and_with_its_settings_uncommented(arguments, fields):
    in_process("init", *arguments.split())
    file, expected = Path(f"{fields['name']}.toml"), LeagueRequest(**fields).model_dump()
    assert read_league_file(file).model_dump() == expected
    file.write_text(re.sub("(?m)^# ", "", file.read_text()))
    assert read_league_file(file).model_dump() == expected
    assert tomllib.loads(file.read_text())["ppo"] == expected["ppo"]


def test_the_file_has_every_settings_help():
    in_process("init")
    text = Path("league.toml").read_text().replace("\n## ", " ")
    listed = json.loads(in_process("settings", "--json"))
    assert len(listed) == len(list_settings())
    assert [each["key"] for each in listed if each["help"] not in text] == []
    assert "One of none, gru, lstm." in text


def test_a_plugins_only_game_is_the_leagues():
    in_process("init", "--plugin", ROOT / "examples/nim.py")
    assert read_league_file(Path("league.toml")).game == "plugin:Nim"
    several = "init", "other", "--plugin", ROOT / "tests/support/games.py"
    assert "plugin:Faulty" in in_process(*several, status=1)


def test_an_example_comes_with_its_plugin():
    assert "selfplay up --plugin nim.py" in in_process("init", "--example", "nim")
    written = {path.name: path.read_text() for path in Path().iterdir()}
    assert written == {n: (ROOT / "examples" / n).read_text() for n in ("nim.py", "nim.toml")}


def test_the_next_command_is_the_one_that_takes_the_file():
    assert in_process("init", "--example", "cartpole").endswith("selfplay create cartpole.toml\n")
    assert in_process("init", "--example", "presets").endswith("selfplay study presets.toml\n")


def test_a_mistake_writes_nothing_and_overwrites_nothing():
    Path("nim.toml").write_text("mine")
    Path("league.toml").symlink_to("elsewhere")
    causes = {
        "nim": "nim.toml exists",
        "--example nim": "nim.toml exists",
        "": "league.toml exists",
        "--example ../pyproject": "choose from cartpole",
        "a --example nim": "stands alone",
        "a --game plugin:Mine": "--plugin",
        "a --game chess": "starts with its library",
        "a@b": "has '@'",
        "missing/a": "cannot write missing/a.toml",
    }
    for arguments, cause in causes.items():
        assert cause in in_process("init", *arguments.split(), status=1)
    assert sorted(path.name for path in Path().iterdir()) == ["league.toml", "nim.toml"]
    assert Path("nim.toml").read_text() == "mine"
