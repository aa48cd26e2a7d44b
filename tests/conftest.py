import compileall
import gc
import os
import random
from itertools import count

import pytest
import torch
from hypothesis import settings

from selfplay_league.games.game import open_game
from selfplay_league.matchmaking.lineups import new_seed
from tests.support import servers
from tests.support.warm_start import share_compiled_statements

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")
torch.set_num_threads(1)
gc.set_threshold(20_000)
share_compiled_statements()
# Tests take few steps in Pgx's games, so compiling them quickly counts for more than quick code.
os.environ.setdefault(
    "XLA_FLAGS",
    "--xla_backend_optimization_level=0 --xla_llvm_disable_expensive_passes=true "
    "--xla_cpu_use_fusion_emitters=false",
)


def pytest_sessionstart(session):
    """Where Python is told to write no bytecode, each process that we start would compile it."""
    if not hasattr(session.config, "workerinput"):
        for root in ("api", "league", "migrations", "workers"):
            compileall.compile_dir(servers.ROOT / root, quiet=2)


def pytest_collection_modifyitems(items):
    """The library's tests are short, so with them last no process waits long for the other."""
    items.sort(key=lambda item: item.nodeid.startswith("tests/league/"))


def pytest_collection_finish():
    gc.freeze()  # or every full collection would walk all that the tests import


@pytest.fixture(autouse=True, scope="session")
def _own_home(tmp_path_factory):
    """No test finds the developer's own servers, tokens or cloud keys."""
    with pytest.MonkeyPatch.context() as patch:
        for name in [name for name in os.environ if name.startswith(("SELFPLAY_", "AWS_"))]:
            patch.delenv(name)
        for name in ("XDG_STATE_HOME", "XDG_CACHE_HOME"):
            patch.setenv(name, str(tmp_path_factory.mktemp("home")))
        yield


@pytest.fixture(autouse=True)
def _seeded_jobs(monkeypatch):
    """In a server that runs in this process, a job that names no seed gets the same in each run."""
    rng = random.Random(0)
    monkeypatch.setattr("selfplay_api.services.jobs.queueing.new_seed", lambda _: new_seed(rng))
    secrets = map(str, count())
    monkeypatch.setattr(
        "selfplay_api.services.competition.final_start.new_secret", secrets.__next__
    )


@pytest.fixture(scope="session")
def connect_four():
    return open_game("openspiel:connect_four")


@pytest.fixture(scope="session")
def tic_tac_toe():
    return open_game("openspiel:tic_tac_toe")


@pytest.fixture(scope="session")
def postgres():
    with servers.Postgres() as server:
        yield server


@pytest.fixture(scope="session")
def s3():
    with servers.S3() as server:
        yield server


@pytest.fixture
def redis_server():
    with servers.Redis() as server:
        yield server
