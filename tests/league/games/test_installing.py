import tomllib

from selfplay_league.games.installing import UNPINNED
from tests.support.servers import ROOT


def test_the_versions_that_it_installs_are_the_declared_and_tested_ones():
    installed = {package for packages, _ in UNPINNED.values() for package in packages}
    declared = tomllib.loads((ROOT / "pyproject.toml").read_text())["dependency-groups"]["unpinned"]
    assert installed == set(declared) <= set((ROOT / "constraints.txt").read_text().split())
