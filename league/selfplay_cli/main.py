"""The entry point: every error and interruption ends as one line."""

import sys

import click

from selfplay_cli import interrupts
from selfplay_cli.commands import (
    curricula,
    database,
    games,
    jobs,
    leagues,
    metrics,
    replays,
    servers,
    snapshots,
    tokens,
)
from selfplay_league.errors import SelfplayError


@click.group(context_settings={"help_option_names": ["-h", "--help"], "show_default": True})
@click.version_option(package_name="selfplay-league")
def selfplay() -> None:
    """Train policies by self-play, snapshot them and rate them.

    Start with `selfplay demo`, or with `selfplay up` and `selfplay create`.
    """


for module in (
    servers,
    games,
    leagues,
    jobs,
    metrics,
    snapshots,
    replays,
    curricula,
    tokens,
    database,
):
    for command in module.COMMANDS:
        selfplay.add_command(command)


def main() -> None:
    interrupts.install()
    try:
        selfplay(prog_name="selfplay")
    except SelfplayError as error:
        sys.exit(f"error: {error}")
    except interrupts.Interrupted as interrupt:
        click.echo(interrupt.farewell, err=True)
        sys.exit(interrupt.status)
