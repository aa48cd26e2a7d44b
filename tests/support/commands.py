"""The installed `selfplay` command, run as a user runs it."""

import os
import re
import subprocess
import sys
from pathlib import Path
from unittest import mock

from click.testing import CliRunner

from selfplay_cli import main
from selfplay_league.client import Client
from selfplay_league.core.errors import SelfplayError
from tests.support.processes import Process

SELFPLAY = Path(sys.executable).with_name("selfplay")


def selfplay(*arguments, status=0, env=None, **popen):
    """All that it printed."""
    done = subprocess.run(
        [SELFPLAY, *map(str, arguments)],
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        timeout=300,
        env=os.environ | (env or {}),
        **popen,
    )
    assert done.returncode == status, done.stdout
    assert "Traceback" not in done.stdout
    return done.stdout


def in_process(*arguments, status=0, env=None):
    """The same, with no process to start."""
    with mock.patch("selfplay_cli.logs.configure"):  # it would take over pytest's logging
        done = CliRunner().invoke(main.selfplay, list(map(str, arguments)), env=env)
    if isinstance(done.exception, Exception) and not isinstance(done.exception, SelfplayError):
        raise done.exception
    said = done.output + (str(done.exception) if isinstance(done.exception, Exception) else "")
    assert done.exit_code == status, said
    return said


class Up(Process):
    def __init__(self, folder, *arguments):
        log = folder / "up.log"
        log.unlink(missing_ok=True)
        super().__init__(
            [SELFPLAY, "up", "--port", 0, "--data-dir", folder / "data", *arguments], log
        )

    def __enter__(self):
        serving = self.await_(lambda: re.search(r"Serving (\S+).*\n.*\n", self.output()), "serving")
        self.url = serving[1]
        self.client = Client(self.url)
        return self

    def __exit__(self, *_):
        self.client.close()
        self.kill()
