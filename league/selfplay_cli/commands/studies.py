"""The command that runs a study."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import click

from selfplay_cli import options
from selfplay_cli.interrupts import interrupt_message
from selfplay_cli.text import print_note

if TYPE_CHECKING:
    from selfplay_cli.server_choice import ServerChoice


@click.command()
@click.argument("file", type=options.PATH)
@click.option(
    "--output", "-o", type=options.PATH, help="The folder for CSV and figures. Unset: NAME-results."
)
@options.as_json
@options.with_server_choice
def study(server: "ServerChoice", file: Path, output: Path | None, as_json: bool) -> None:
    """Train a league's variants on several seeds, rate them together, and compare them.

    Run again, it does only what is left. `selfplay init --example presets` writes a study's FILE.
    """
    from selfplay_cli import new_files, waiting
    from selfplay_cli.study_tables import show_study
    from selfplay_league import studies
    from selfplay_league.client import Client
    from selfplay_league.studies.leagues import prepare
    from selfplay_league.wire.jobs import Job

    plan = studies.read_study_file(file)
    for warning in plan.short_curves():
        print_note(warning)
    folder = output or Path(f"{plan.name}-results")
    new_files.make_folder(folder)  # now, and not after hours of training

    def follow(client: Client, jobs: Sequence[Job], doing: str) -> None:
        server.check_served(jobs)
        waiting.follow_all(client, jobs, doing)

    def apply_file(client: Client) -> None:
        for change in prepare(client, plan):
            click.echo(change, err=True)

    with interrupt_message(server.if_interrupted), server.connected(apply_file) as client:
        click.echo(f"{plan.name} has {len(plan.runs)} runs, rated in {plan.pool.name}.", err=True)
        server.show_dashboard(client, "/")
        result = studies.run_study(client, plan, follow)

    if as_json:
        click.echo(result.model_dump_json(indent=2))
    else:
        show_study(result)
    written = studies.write_spreadsheets(result, folder)
    for name in ("strength.svg", "strength.pdf"):
        studies.write_figure(result, folder / name)
        written.append(folder / name)
    click.echo(f"\nWrote {', '.join(path.name for path in written)} in {folder}.", err=True)
