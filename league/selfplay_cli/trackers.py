"""Running trackers beside `selfplay train`, each in a process that we can always end."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress

import click

from selfplay_league.client import Client
from selfplay_league.core.processes import kill_process_group

_PATIENCE_SECONDS = 9


@contextmanager
def tracking(client: Client, job: int, targets: Mapping[str, str]) -> Iterator[None]:
    """`targets` has a value for each of `selfplay track`'s flags that is wanted."""
    env = os.environ | {"SELFPLAY_URL": client.url, "SELFPLAY_TOKEN": client.token or ""}
    with ExitStack() as stack:
        running = []
        for flag, target in targets.items():
            output = stack.enter_context(tempfile.TemporaryFile("w+", errors="replace"))
            arguments = ["track", str(job), f"--{flag}={target}"]
            process = subprocess.Popen(
                [sys.executable, "-P", "-m", "selfplay_cli", *arguments],
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                env=env,
                start_new_session=True,
            )
            stack.callback(kill_process_group, process)
            running.append((flag, process, output))
        try:
            yield
        except BaseException as error:
            if not isinstance(error, Exception):  # Ctrl-C waits for nobody
                running.clear()
            raise
        finally:
            deadline = time.monotonic() + _PATIENCE_SECONDS
            for flag, process, output in running:
                with suppress(subprocess.TimeoutExpired):
                    process.wait(max(0, deadline - time.monotonic()))
                if process.returncode != 0:
                    output.seek(0)
                    last = output.read().strip().rpartition("\n")[2].removeprefix("error: ")
                    why = "was too slow" if process.returncode is None else f"failed ({last})"
                    again = f"`selfplay track {job} --{flag} ...` sends everything again"
                    click.echo(f"The {flag} tracker {why}; {again}.", err=True)
