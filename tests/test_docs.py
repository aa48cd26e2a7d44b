"""The manual's tables say what the code does, and its examples run."""

import re
import shlex
import subprocess
from itertools import groupby

from selfplay_api.app import create_app
from selfplay_api.config import Config
from selfplay_api.store.storage import Storage
from selfplay_league.core.libraries import LIBRARIES
from selfplay_league.core.plugins import load_plugin
from selfplay_league.wire.jobs import TrainRequest
from selfplay_league.wire.league_file import list_settings, read_league_file
from tests import command_reference
from tests.api.test_access import declared
from tests.support.commands import Up, in_process
from tests.support.servers import ROOT
from tests.support.service import Service


def settings_rows():
    for each in list_settings():
        shown = each.default if each.default in ("required", "unset") else f"`{each.default}`"
        yield f"| `{each.key}` | {shown} | {each.help} |"


def defaults_rows():
    defaults = [each for library in LIBRARIES.values() for each in library.defaults]
    for (settings, presets), alike in groupby(defaults, lambda each: each[1:3]):
        games = ", ".join(f"`{game}{'*' * game.endswith(':')}`" for game, *_ in alike)
        listed = [f"`{name}.{k}` {v}" for name, own in settings.items() for k, v in own.items()]
        only = f" with {' or '.join(f'`{each}`' for each in presets)}" * bool(presets)
        yield f"| {games}{only} | {', '.join(listed)} |"


def route_rows(folder):
    with Storage.open(Config(folder)) as storage:
        app = create_app(storage)
    paths = app.openapi()["paths"]
    for method, path, [allow] in declared(app):
        who = "anyone" if len(allow.scopes) == 1 and allow.anyone else ", ".join(allow.scopes[1:])
        does = paths[path][method.lower()]["description"]
        yield f"| `{method} {path}` | {who} | {does} |"


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)


def assert_table(page, rows):
    table = "---|\n" + "".join(f"{row}\n" for row in rows) + "\n"
    assert table in (ROOT / page).read_text() + "\n", f"{page} should have these rows:\n{table}"


def test_the_settings_table_is_the_codes():
    assert_table("docs/league-file.md", settings_rows())


def test_the_route_table_is_the_codes(tmp_path):
    assert_table("docs/http-api.md", route_rows(tmp_path))


def type_in(script):
    """`selfplay` runs in this process, and curl in a shell."""
    for line in script.replace("\\\n", "").splitlines():
        program, *arguments = shlex.split(line, comments=True)
        if program == "selfplay":
            in_process(*arguments)
        elif program != "source":
            subprocess.run(line.replace("curl", "curl -f --noproxy '*'"), shell=True, check=True)


def test_the_readmes_commands_and_the_python_examples_run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    _, first, *rest = blocks("README.md", "sh")
    *before, last = first.splitlines()
    type_in("\n".join(before))
    _, command, *flags = shlex.split(last, comments=True)
    assert command == "up"
    with Up(tmp_path, "--workers", 1, *flags) as up:
        (tmp_path / "selfplay-data").symlink_to("data")
        type_in("".join(rest).replace("http://127.0.0.1:8000", up.url))
        curve = {row.steps: row.elo for row in up.client.leaderboard("nim") if row.steps}
        assert len(curve) > 3
        assert curve[max(curve)] > curve[min(curve)]

        for page in ("docs/checkpoints.md", "docs/python.md"):
            exec(blocks(page, "python")[0], {})
        assert "ada@1" in [each.name for each in up.client.snapshots("poker")]
        assert (tmp_path / "mine.safetensors").exists()


def test_the_command_reference_is_the_codes():
    assert command_reference.PAGE.read_text() == command_reference.page(), "run `make reference`"


def test_the_table_of_games_own_defaults_is_the_codes():
    assert_table("docs/league-file.md", defaults_rows())


def test_the_batched_game_of_the_manual_is_sound(tmp_path):
    (tmp_path / "mine.py").write_text(blocks("docs/batched-games.md", "python")[0])
    report = in_process("check", "plugin:Nearest", "--plugin", tmp_path / "mine.py")
    assert "within a match" in report
    assert "determinism: yes" in report


def test_the_plugin_page_trains(tmp_path):
    (tmp_path / "mine.py").write_text(blocks("docs/plugins.md", "python")[0])
    (tmp_path / "pole.toml").write_text(blocks("docs/plugins.md", "toml")[0])
    with Service(Config(tmp_path / "data")) as service:
        service.plugin = load_plugin(str(tmp_path / "mine.py"))
        service.client.create_league(read_league_file(tmp_path / "pole.toml"))
        service.client.start("pole", TrainRequest(steps=3000))
        service.drain()
        assert {row.name for row in service.client.leaderboard("pole")} == {
            "main@1",
            "lean",
            "random",
        }
        assert {"loss", "match/seconds"} <= service.client.metrics("pole")[0].values.keys()
