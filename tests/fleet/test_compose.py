"""No container engine is needed: the file is validated, and its commands run as processes."""

import json
import os
import re
import subprocess
from contextlib import ExitStack
from pathlib import Path

import psycopg
import pytest

from selfplay_league.client import Client
from selfplay_league.wire.jobs import TrainRequest
from selfplay_league.wire.leagues import LeagueRequest
from tests.support.commands import SELFPLAY
from tests.support.processes import Process
from tests.support.servers import ROOT, Postgres, free_port, program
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


def test_the_services_own_commands_and_environment_make_a_working_fleet(services, tmp_path):
    with ExitStack() as stack:
        postgres = stack.enter_context(Postgres())
        with psycopg.connect(postgres.url(), autocommit=True) as connection:
            connection.execute(
                f"CREATE DATABASE {services['postgres']['environment']['POSTGRES_DB']}"
            )
        ports = {"5432": postgres.port, "6379": free_port(), "8000": free_port()}
        folders = {Path(program(name)).parent for name in ("pg_isready", "redis-server")}
        path = os.pathsep.join([str(SELFPLAY.parent), *map(str, folders), os.environ["PATH"]])

        def here(name, text):
            """Only hosts, ports and volumes are changed."""
            text = re.sub(r"\b(postgres|redis|api)(?=:\d)|0\.0\.0\.0", "127.0.0.1", text)
            text = re.sub(r"\b(5432|6379|8000)\b", lambda port: str(ports[port[0]]), text)
            return re.sub(r"/(data|cache)\b", rf"{tmp_path}/{name}-\1", text)

        def environment(name):
            own = services[name].get("environment", {})
            given = {key: here(name, value) for key, value in own.items() if value is not None}
            return {"PATH": path} | given

        def healthy(name):
            form, *words = (here(name, word) for word in services[name]["healthcheck"]["test"])
            command = ["sh", "-c", *words] if form == "CMD-SHELL" else words
            return not subprocess.run(
                command, env=environment(name), capture_output=True
            ).returncode

        def start(name, *more):
            command = [*(here(name, word) for word in services[name]["command"]), *more]
            process = Process(
                command, tmp_path / f"{name}.log", env=environment(name), cwd=tmp_path
            )
            stack.callback(process.kill)
            return process

        assert [healthy(name) for name in ("postgres", "redis", "api", "worker")] == [1, 0, 0, 0]
        redis = start("redis", "--bind", "127.0.0.1", "--port", ports["6379"])
        redis.await_(lambda: healthy("redis"), "health")
        assert start("migrate").popen.wait(timeout=90) == 0
        for name in ("api", "worker", "gpu-worker"):
            start(name).await_(lambda name=name: healthy(name), f"{name}'s health")

        with Client(f"127.0.0.1:{ports['8000']}", SECRETS["SELFPLAY_TOKEN"]) as client:
            client.create_league(LeagueRequest(name="ttt", **SMALL))
            assert client.wait(client.start("ttt", TrainRequest(steps=500)).id).state == "succeeded"
            assert len(client.workers()) == 2
