"""No container engine is needed: the file is validated, and its commands run as processes."""

import json
import os
import re
import subprocess
import threading
from contextlib import ExitStack
from functools import partial
from pathlib import Path

import psycopg
import pytest

from selfplay_league.client import Client
from selfplay_league.wire.jobs import TrainRequest
from selfplay_league.wire.leagues import LeagueRequest
from tests.support.commands import SELFPLAY
from tests.support.processes import Process, living
from tests.support.servers import ROOT, free_port, program
from tests.support.service import SMALL

SECRETS = {
    "POSTGRES_PASSWORD": "for-postgres",
    "REDIS_PASSWORD": "for-redis",
    "SELFPLAY_TOKEN": "for-the-admin",
    "SELFPLAY_WORKER_TOKEN": "for-workers",
}
S3_VARIABLES = [
    "AWS_ACCESS_KEY_ID",
    "AWS_SECRET_ACCESS_KEY",
    "AWS_REGION",
    "AWS_ENDPOINT",
    "AWS_ALLOW_HTTP",
]
SLOW_START_SECONDS = 6.5  # left to itself, uvicorn replaces a process that is silent for 5


def compose_config(secrets, env_file=os.devnull):
    command = [program("docker-compose"), "--env-file", env_file, "--profile", "gpu", "config"]
    env = {"PATH": os.environ["PATH"], **secrets}
    return subprocess.run(
        [*command, "--format", "json"], cwd=ROOT, env=env, capture_output=True, text=True
    )


@pytest.fixture(scope="module")
def services():
    return json.loads(compose_config(SECRETS).stdout)["services"]


@pytest.mark.parametrize("missing", SECRETS)
def test_no_secret_has_a_default(missing):
    refusal = compose_config({name: value for name, value in SECRETS.items() if name != missing})
    assert refusal.returncode
    assert f"{missing} is missing" in refusal.stderr


def test_ports_are_on_loopback_and_workers_hold_no_more_than_they_need(services):
    assert {port["host_ip"] for each in services.values() for port in each.get("ports", [])} == {
        "127.0.0.1"
    }
    assert [name for name, each in services.items() if "healthcheck" not in each] == ["migrate"]
    for name in ("worker", "gpu-worker"):
        held = json.dumps(services[name])
        assert SECRETS["POSTGRES_PASSWORD"] not in held
        assert SECRETS["SELFPLAY_TOKEN"] not in held


def test_what_dot_env_says_of_the_proxy_the_store_and_the_limits_reaches_only_the_api(
    services, tmp_path
):
    names = ["FORWARDED_ALLOW_IPS", "SELFPLAY_PATH_PREFIX", "SELFPLAY_MAX_UPLOAD_BYTES"]
    names += ["SELFPLAY_BLOB_URL", *S3_VARIABLES]
    (tmp_path / ".env").write_text("".join(f"{name}=set\n" for name in names))
    configured = json.loads(compose_config(SECRETS, tmp_path / ".env").stdout)["services"]
    for name in names:
        given = [key for key, each in configured.items() if each["environment"].get(name) == "set"]
        assert given == ["api"], name
        assert services["api"]["environment"].get(name) is None, "an empty value is not unset"


@pytest.mark.parametrize(
    ("service", "variable"), [("worker", "TORCH_INDEX"), ("gpu-worker", "GPU_TORCH_INDEX")]
)
def test_each_image_has_its_own_choice_of_torchs_build(service, variable):
    chosen = {"TORCH_INDEX": "other", "GPU_TORCH_INDEX": "other"} | {variable: "chosen"}
    build = json.loads(compose_config(SECRETS | chosen).stdout)["services"][service]["build"]
    assert build["args"] == {"TORCH_INDEX": "chosen"}
    dockerfile = (ROOT / build["dockerfile"]).read_text()
    assert re.search(r'(?s)\nARG TORCH_INDEX.*--extra-index-url "\$TORCH_INDEX"} torch', dockerfile)


@pytest.mark.parametrize("name", ["Dockerfile", "Dockerfile.gpu"])
def test_images_run_as_an_ordinary_user(name):
    assert re.findall(r"^USER (.*)", (ROOT / name).read_text(), re.MULTILINE) == ["selfplay"]


class Host(ExitStack):
    """Runs services as processes. Only their hosts, ports and volumes are changed."""

    def __init__(self, services, folder, postgres):
        super().__init__()
        self.services = services
        self.folder = folder
        self.ports = {"5432": postgres.port, "6379": free_port(), "8000": free_port()}

    def start(self, name, *more):
        command = [*(self._here(name, word) for word in self.services[name]["command"]), *more]
        log = self.folder / f"{name}.log"
        process = Process(command, log, env=self._environment(name), cwd=self.folder)
        self.callback(process.kill)
        return process

    def is_healthy(self, name):
        test = self.services[name]["healthcheck"]["test"]
        form, *words = (self._here(name, word) for word in test)
        command = ["sh", "-c", *words] if form == "CMD-SHELL" else words
        done = subprocess.run(command, env=self._environment(name), capture_output=True)
        return done.returncode == 0

    def _here(self, name, text):
        text = re.sub(r"\b(postgres|redis|api)(?=:\d)|0\.0\.0\.0", "127.0.0.1", text)
        text = re.sub(r"\b(5432|6379|8000)\b", lambda port: str(self.ports[port[0]]), text)
        return re.sub(r"/(data|cache)\b", rf"{self.folder}/{name}-\1", text)

    def _environment(self, name):
        folders = {Path(program(each)).parent for each in ("pg_isready", "redis-server")}
        path = os.pathsep.join([str(SELFPLAY.parent), *map(str, folders), os.environ["PATH"]])
        own = self.services[name].get("environment", {})
        given = {key: self._here(name, value) for key, value in own.items() if value is not None}
        return {"PATH": path} | given


@pytest.fixture(scope="module")
def host(services, tmp_path_factory, postgres):
    """Redis and the API have started, and one of the API's processes is held up."""
    with psycopg.connect(postgres.url(), autocommit=True) as connection:
        connection.execute(f"CREATE DATABASE {services['postgres']['environment']['POSTGRES_DB']}")
    with Host(services, tmp_path_factory.mktemp("compose"), postgres) as host:
        host.healthy_at_first = list(
            filter(host.is_healthy, ["postgres", "redis", "api", "worker"])
        )
        redis = host.start("redis", "--bind", "127.0.0.1", "--port", host.ports["6379"])
        redis.await_(lambda: host.is_healthy("redis"), "its health")
        assert host.start("migrate").popen.wait(timeout=90) == 0
        host.api = host.start("api")

        host.slow_process = host.api.await_(lambda: first_child(host.api), "its first process")
        host.slow_process.suspend()
        host.hold_up = threading.Timer(SLOW_START_SECONDS, host.slow_process.resume)
        host.hold_up.start()
        host.callback(host.hold_up.cancel)
        yield host


def first_child(api):
    children = [each for each in api.family() if "--multiprocessing-fork" in each.cmdline()]
    return min(children, key=lambda each: (each.create_time(), each.pid), default=None)


def test_the_services_own_commands_and_environment_make_a_working_fleet(host):
    assert host.healthy_at_first == ["postgres"]
    host.api.await_(lambda: host.is_healthy("api"), "its health")
    workers = {name: host.start(name) for name in ("worker", "gpu-worker")}
    with Client(f"127.0.0.1:{host.ports['8000']}", SECRETS["SELFPLAY_TOKEN"]) as client:
        client.create_league(LeagueRequest(name="ttt", **SMALL))
        job = client.start("ttt", TrainRequest(steps=500))
        for name, worker in workers.items():
            worker.await_(partial(host.is_healthy, name), f"{name}'s health")
        assert client.wait(job.id).state == "succeeded"
        assert len(client.workers()) == 2


def test_an_api_process_that_is_slow_to_start_is_waited_for(host):
    host.hold_up.join()
    assert living([host.slow_process])
