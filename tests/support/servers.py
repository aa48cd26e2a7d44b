"""Real servers, from Postgres to nginx, each on loopback with a folder of its own."""

import itertools
import json
import os
import re
import secrets
import shutil
import signal
import socket
import subprocess
import tempfile
from contextlib import suppress
from pathlib import Path

import httpx
import psycopg
import pytest
import redis

from tests.support.processes import Process

ROOT = Path(__file__).parents[2]


def give_up(reason):
    """What the machine lacks skips a test on a laptop, and fails it in CI."""
    return pytest.fail(reason) if os.environ.get("CI") else pytest.skip(reason)


def installed(name):
    folders = [ROOT / ".tools/bin", *sorted(Path("/usr/lib/postgresql").glob("*/bin"))[::-1]]
    folders.append(Path("/usr/sbin"))
    return shutil.which(name, path=os.pathsep.join([*map(str, folders), os.environ["PATH"]]))


def program(name):
    return installed(name) or give_up(f"{name} is not installed; .ci/install-servers installs it")


# For a slow test in tests/api. Postgres refuses more mistakes than SQLite does.
on_one_database = pytest.mark.parametrize(
    "server", ["postgres" if installed("initdb") else "sqlite"], indirect=True
)


def free_port():
    """One below the range that the system hands out, so it is still free after a restart."""
    while True:
        port = 10_000 + secrets.randbelow(20_000)
        with socket.socket() as probe, suppress(OSError):
            probe.bind(("127.0.0.1", port))
            return port


class _Server:
    process = None

    def __enter__(self):
        self.folder, self.port = Path(tempfile.mkdtemp(prefix="selfplay-")), free_port()
        try:
            self.start()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        if self.process:
            self.stop()
        shutil.rmtree(self.folder)

    def stop(self):
        self.process.kill()

    def restart(self):
        self.stop()
        self.start()

    def _launch(self, command, **popen):
        self.process = Process(command, self.folder / "log", cwd=self.folder, **popen)
        self.process.await_(self._answers, "its first answer")


class Postgres(_Server):
    _names = itertools.count()

    def __init__(self, durable=False):
        self._fsync = ["-c", f"fsync={durable}"]

    def start(self):
        # Postgres refuses to run as root.
        user = {"user": "nobody"} if os.geteuid() == 0 else {}
        data = self.folder / "data"
        if not data.exists():
            initdb = [program("initdb"), "-D", data, "-U", "selfplay", "-A", "trust", "-E", "UTF8"]
            if user:
                shutil.chown(self.folder, "nobody")
            subprocess.run([*initdb, "-N"], check=True, capture_output=True, cwd="/", **user)
        listen = ["-h", "127.0.0.1", "-p", self.port, "-k", ""]
        self._launch([program("postgres"), "-D", data, *listen, *self._fsync], **user)

    def stop(self):
        """At once and with no checkpoint, so the next start has to recover."""
        self.process.popen.send_signal(signal.SIGQUIT)
        self.process.popen.wait()

    def url(self, database="postgres"):
        return f"postgresql://selfplay@127.0.0.1:{self.port}/{database}"

    def new_database(self, like="template1"):
        """An empty one, or a copy of the one at the URL `like`."""
        name, template = f"test{next(self._names)}", like.rpartition("/")[2]
        with psycopg.connect(self.url(), autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name} TEMPLATE {template}")
        return self.url(name)

    def _answers(self):
        with suppress(psycopg.OperationalError), psycopg.connect(self.url()):
            return True


class Redis(_Server):
    password = "redis-password"
    host = "127.0.0.1"

    def start(self):
        listen = ["--bind", self.host, "--port", self.port, "--requirepass", self.password]
        self._launch([program("redis-server"), *listen, "--save", ""])

    @property
    def url(self):
        return f"redis://:{self.password}@{self.host}:{self.port}/0"

    def client(self):
        return redis.Redis.from_url(self.url)

    def _answers(self):
        with suppress(redis.ConnectionError), self.client() as client:
            return client.ping()


class TlsRedis(Redis):
    def __init__(self, certificate):
        self._certificate = certificate

    def start(self):
        command = [program("redis-server"), "--bind", "127.0.0.1", "--port", 0, "--save", ""]
        command += ["--tls-port", self.port, "--tls-auth-clients", "no"]
        command += ["--tls-cert-file", self._certificate.file]
        command += ["--tls-key-file", self._certificate.key]
        self._launch([*command, "--requirepass", self.password])

    @property
    def plain_url(self):
        return f"rediss://:{self.password}@127.0.0.1:{self.port}/0"

    @property
    def url(self):
        return f"{self.plain_url}?ssl_ca_certs={self._certificate.authority}"

    def client(self):
        return redis.Redis.from_url(self.plain_url, ssl_cert_reqs="none")


class PgBouncer(_Server):
    """With transaction pooling, and each transaction on another connection where there is one."""

    def __init__(self, postgres):
        self._postgres = postgres

    def start(self):
        (self.folder / "users").write_text('"selfplay" ""\n')
        (self.folder / "pgbouncer.ini").write_text(
            f"[databases]\n* = host=127.0.0.1 port={self._postgres.port}\n"
            f"[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {self.port}\n"
            "unix_socket_dir =\nauth_type = trust\nauth_file = users\n"
            "pool_mode = transaction\nserver_round_robin = 1\n"
        )
        user = {"user": "nobody"} if os.geteuid() == 0 else {}  # it refuses to run as root
        self.folder.chmod(0o755)
        self._launch([program("pgbouncer"), "pgbouncer.ini"], **user)

    def before(self, url):
        """The way to the database at `url` through the pooler."""
        return url.replace(f":{self._postgres.port}/", f":{self.port}/")

    def _answers(self):
        with suppress(psycopg.OperationalError), psycopg.connect(self.before(self._postgres.url())):
            return True


class Nginx(_Server):
    """`site` is the text of a file for conf.d, whose port 443 becomes one on loopback."""

    def __init__(self, site):
        self._site = site

    def start(self):
        kinds = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
        folders = "".join(f"{kind}_temp_path {kind};" for kind in kinds)
        site, count = re.subn(r"listen 443\b", f"listen 127.0.0.1:{self.port}", self._site)
        assert count == len(re.findall(r"(?m)^\s*listen ", site)) == 1
        (self.folder / "nginx.conf").write_text(
            "daemon off; master_process off; pid pid; events {}\n"
            f"http {{ access_log off; {folders}\n{site}\n}}"
        )
        self._launch([program("nginx"), "-p", self.folder, "-c", "nginx.conf", "-e", "stderr"])

    def _answers(self):
        with suppress(OSError), socket.create_connection(("127.0.0.1", self.port)):
            return True


class S3(_Server):
    """SeaweedFS. Clients always get keys and an endpoint, or they would look for a cloud.

    It holds back writes until 15 seconds after its start.
    """

    _names = itertools.count()

    def start(self):
        keys = [{"accessKey": "test-key", "secretKey": "test-secret"}]
        identity = {"name": "test", "credentials": keys, "actions": ["Admin", "Read", "Write"]}
        (self.folder / "s3.json").write_text(json.dumps({"identities": [identity]}))
        self._filer = free_port()
        ports = {
            "master": free_port(),
            "volume": free_port(),
            "filer": self._filer,
            "s3": self.port,
        }
        command = [program("weed"), "server", "-ip=127.0.0.1", "-ip.bind=127.0.0.1", "-dir=."]
        command += ["-s3", "-s3.config=s3.json", "-s3.port.iceberg=0", "-master.telemetry=false"]
        command += ["-master.volumeSizeLimitMB=2048", "-volume.max=100", "-master.peers=none"]
        for part, port in ports.items():
            command += [f"-{part}.port={port}", f"-{part}.port.grpc={free_port()}"]
        self._launch(command)

    def new_prefix(self):
        return f"s3://checkpoints/test{next(self._names)}"

    @property
    def environment(self):
        return {
            "AWS_ACCESS_KEY_ID": "test-key",
            "AWS_SECRET_ACCESS_KEY": "test-secret",
            "AWS_ENDPOINT": f"http://127.0.0.1:{self.port}",
            "AWS_REGION": "us-east-1",
            "AWS_ALLOW_HTTP": "true",
        }

    def _answers(self):
        with suppress(httpx.TransportError), httpx.Client(trust_env=False) as http:
            http.get(f"http://127.0.0.1:{self.port}/status")
            bucket = f"http://127.0.0.1:{self._filer}/buckets/checkpoints"
            return http.put(f"{bucket}/first", content=b"x" * 4096).is_success
