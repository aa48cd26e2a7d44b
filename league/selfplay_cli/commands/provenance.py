"""The command that tells how a snapshot or a job came about."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from selfplay_cli import options
from selfplay_cli.text import print_note
from selfplay_league.core.printable import printable

if TYPE_CHECKING:
    from selfplay_league.client import Client
    from selfplay_league.wire.provenance import Provenance


@click.command()
@click.argument("snapshot", required=False)
@options.league
@options.role
@click.option("--job", type=options.POSITIVE, help="Tell of this job, and not of a snapshot.")
@click.option(
    "--repeat",
    "folder",
    type=options.PATH,
    help="Write its league files to this folder, and print the commands that train it again.",
)
@options.as_json
@options.with_client_or_folder
def provenance(
    client: "Client",
    snapshot: str | None,
    league: str | None,
    role: str | None,
    job: int | None,
    folder: Path | None,
    as_json: bool,
) -> None:
    """Show the seeds, settings, replicas and versions behind a snapshot or a job."""
    from selfplay_cli.lookup import find_snapshot

    if folder and as_json:
        raise click.UsageError("--repeat prints commands, so no --json")
    if snapshot and not job:
        record = client.provenance(find_snapshot(client, snapshot, league, role).id)
    elif job and not (snapshot or league or role):
        record = client.job_provenance(job)
    else:
        raise click.UsageError("name a SNAPSHOT, or give --job alone")

    if folder:
        _write_repeat(record, folder)
    elif as_json:
        click.echo(record.model_dump_json(indent=2))
    else:
        _show(record)


def _show(record: "Provenance") -> None:
    from selfplay_cli.tables import fields, show

    if record.upload:
        click.echo(printable(f"Its weights began as the upload {record.upload}."))
    if record.unrecorded_steps:
        click.echo(f"Release 0.1.0 kept no record of {record.unrecorded_steps:,} of its steps.")
    columns = {
        **fields("job", "work", "player"),
        "steps": lambda stage: f"{stage.start:,} to {stage.end:,}",
        **fields("seed"),
        "replicas": lambda stage: stage.conditions.replicas,
        "device": lambda stage: stage.conditions.device,
        "versions": lambda stage: stage.conditions.versions.listed,
    }
    show(record.stages, columns, as_json=False, if_empty="No finished part is on record.")
    for stage, changes in zip(record.stages, record.setting_changes(), strict=True):
        if changes:
            click.echo(f"\nJob {stage.job}, from step {stage.start:,}:")
        for key, was, now in changes:
            click.echo(printable(f"  {key}: {was} -> {now}"))
    if record.stages:
        click.echo("\nThe first stage is compared with a new league. --json has every setting.")


def _write_repeat(record: "Provenance", folder: Path) -> None:
    from selfplay_cli import new_files, repeating

    repeat = repeating.plan(record, folder)
    new_files.make_folder(folder)
    new_files.write(repeat.files)
    for command in repeat.commands:
        click.echo(command)
    for caveat in repeat.caveats:
        print_note(caveat)
