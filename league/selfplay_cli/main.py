"""The entry point: every error and interruption ends as one line."""

import os
import pkgutil
import sys
from importlib import import_module

import click

from selfplay_cli import commands, interrupts
from selfplay_league.errors import SelfplayError


@click.group(context_settings={"help_option_names": ["-h", "--help"], "show_default": True})
@click.version_option(package_name="selfplay-league")
def selfplay() -> None:
    """Train policies by self-play, snapshot them and rate them.

    Start with `selfplay demo`, or with `selfplay up` and `selfplay create`.
    """


for module in pkgutil.iter_modules(commands.__path__, f"{commands.__name__}."):
    for command in import_module(module.name).COMMANDS:
        selfplay.add_command(command)


def main() -> None:
    # NumPy's threads wait by spinning, which on busy cores doubles the time of a refit.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    interrupts.install()
    try:
        selfplay(prog_name="selfplay")
    except SelfplayError as error:
        sys.exit(f"error: {error}")
    except interrupts.Interrupted as interrupt:
        click.echo(interrupt.farewell, err=True)
        sys.exit(interrupt.status)
