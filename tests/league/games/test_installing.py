import tomllib

from selfplay_league.core.libraries import LIBRARIES
from tests.support.servers import ROOT


def test_the_versions_that_it_installs_are_the_declared_and_tested_ones():
    unpinned = [library.unpinned for library in LIBRARIES.values() if library.unpinned]
    installed = {package for each in unpinned for package in each.packages}
    declared = tomllib.loads((ROOT / "pyproject.toml").read_text())["dependency-groups"]["unpinned"]
    assert installed == set(declared) <= set((ROOT / "constraints.txt").read_text().split())
