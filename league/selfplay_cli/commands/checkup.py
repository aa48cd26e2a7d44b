"""The command that tries a node."""

import sys
import time
from pathlib import Path

import click

from selfplay_cli import options


@click.command()
@click.option("--device", default="auto", help="cpu, cuda:N, or auto for every GPU.")
@click.option(
    "--seconds", type=click.FloatRange(1, 300), default=15.0, help="The length of each timed run."
)
@click.option("--only", default="", help="Only the networks and runs with this in their names.")
@click.option("--output", "-o", type=options.PATH, help="The report. Unset: a dated file here.")
def checkup(device: str, seconds: float, only: str, output: Path | None) -> None:
    """Test and time this machine's GPUs, in under 8 minutes and with no network."""
    from selfplay_cli import logs, new_files
    from selfplay_cli.checkup.procedure import Checkup
    from selfplay_cli.checkup.report import Check
    from selfplay_league.core.errors import BadInput
    from selfplay_league.core.printable import printable

    logs.configure(logs.QUIET)
    path = output or Path(time.strftime("selfplay-checkup-%Y%m%d-%H%M%S.md"))
    new_files.write({path: b""})

    def show(check: Check) -> None:
        click.echo(f"{check.outcome:8}{check.name:38}{printable(check.detail, ' ')}".rstrip())
        path.write_text(procedure.report.markdown())  # so that a stopped checkup leaves its part

    procedure = Checkup(seconds, only, on_check=show)
    try:
        procedure.run(device)
    except BadInput:
        path.unlink()
        raise
    path.write_text(procedure.report.markdown())
    click.echo(f"\n{procedure.report.verdict} The report is in {path}")
    sys.exit(1 if procedure.report.failures else 0)
