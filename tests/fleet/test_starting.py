import os
import time
from contextlib import ExitStack, closing
from http.client import HTTPConnection

import httpx
import pytest

from selfplay_api.config import Config
from tests.support.fleet import Fleet
from tests.support.service import Service

pytestmark = pytest.mark.xdist_group("starting")

SLOW_CHILDREN = """
import sys, time
if "--multiprocessing-fork" in sys.orig_argv:
    time.sleep(6)
"""


@pytest.fixture(scope="module")
def fleet(tmp_path_factory):
    folder = tmp_path_factory.mktemp("fleet")
    (folder / "sitecustomize.py").write_text(SLOW_CHILDREN)
    path = os.pathsep.join([str(folder), *filter(None, [os.environ.get("PYTHONPATH")])])
    database = f"sqlite:///{folder}/selfplay.db"
    with Fleet(folder, workers=0, PYTHONPATH=path, SELFPLAY_DATABASE_URL=database) as fleet:
        yield fleet


def test_api_processes_that_are_slow_to_start_are_waited_for(fleet):
    assert fleet.client.leagues() == []


def test_servers_keep_an_idle_connection_for_longer_than_clients_do(fleet, tmp_path):
    def answers():
        for connection in connections:
            connection.request("GET", "/healthz")
        return [connection.getresponse().read() for connection in connections]

    with Service(Config(tmp_path)) as service, ExitStack() as stack:
        hosts = [each.url.removeprefix("http://") for each in (fleet, service)]
        connections = [stack.enter_context(closing(HTTPConnection(host))) for host in hosts]
        before = answers()
        time.sleep(httpx.Limits().keepalive_expiry + 0.5)
        assert answers() == before
