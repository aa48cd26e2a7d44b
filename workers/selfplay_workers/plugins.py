"""The plugins that a worker is started with. Only its children import them."""

import subprocess
import sys
from collections.abc import Iterable, Mapping
from pathlib import Path

from selfplay_league.core.errors import BadInput
from selfplay_league.core.plugins import load_plugin, plugin_name, plugin_version


def check_plugins(sources: Iterable[str]) -> dict[str, str]:
    """Their sources by name, once each has loaded in a process of its own."""
    named: dict[str, str] = {}
    for given in sources:
        name = plugin_name(given)
        source = str(Path(given).resolve()) if given.endswith(".py") else given
        if named.setdefault(name, source) != source:
            raise BadInput(f"two plugins are named {name!r}: {named[name]} and {source}")
        trial = subprocess.run(
            [sys.executable, "-P", "-m", __name__, source], capture_output=True, text=True
        )
        if trial.returncode:
            raise BadInput(trial.stderr.strip().rpartition("\n")[2] or f"loading {source} crashed")
    return named


def plugin_versions(sources: Mapping[str, str]) -> dict[str, str]:
    """Of those whose versions are known without importing them."""
    versions = {name: plugin_version(source) for name, source in sources.items()}
    return {name: version for name, version in versions.items() if version}


if __name__ == "__main__":
    try:
        load_plugin(sys.argv[1])
    except BadInput as error:
        sys.exit(" ".join(str(error).split()))
