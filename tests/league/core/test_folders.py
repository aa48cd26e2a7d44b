import subprocess
import sys

import pytest

# platformdirs chooses a layout when it is imported, so each platform needs a new interpreter.
PROGRAM = """
import sys
sys.platform = sys.argv[1]
from selfplay_league.core.folders import cache_folder, state_folder
print(cache_folder(), state_folder(), sep="\\n")
"""


@pytest.mark.parametrize("platform", ["linux", "darwin"])
@pytest.mark.parametrize(
    ("variables", "cache", "state"),
    [
        ({}, ".cache", ".local/state"),
        ({"XDG_CACHE_HOME": "", "XDG_STATE_HOME": ""}, ".cache", ".local/state"),
        ({"XDG_CACHE_HOME": "{home}/fast", "XDG_STATE_HOME": "{home}/kept"}, "fast", "kept"),
    ],
)
def test_folders_follow_xdg_on_every_platform(
    platform, variables, cache, state, tmp_path, monkeypatch
):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.delenv("XDG_CACHE_HOME", raising=False)
    monkeypatch.delenv("XDG_STATE_HOME", raising=False)
    for name, value in variables.items():
        monkeypatch.setenv(name, value.format(home=tmp_path))

    printed = subprocess.check_output([sys.executable, "-c", PROGRAM, platform], text=True)

    assert printed.splitlines() == [f"{tmp_path}/{cache}/selfplay", f"{tmp_path}/{state}/selfplay"]
    assert not any(tmp_path.iterdir())
