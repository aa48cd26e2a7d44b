"""Commands that go to the database directly, not through the API."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from selfplay_cli import options
from selfplay_league.core.errors import BadInput, Conflict

if TYPE_CHECKING:
    from selfplay_api.services.operations.damage import DamagedFile
    from selfplay_api.store.storage import Storage


@click.group()
def db() -> None:
    """Upgrade, verify, back up and restore the database."""


@db.command()
@options.stores
def upgrade(**config: Any) -> None:
    """Create the schema, or bring it up to date."""
    from selfplay_api.store import schema
    from selfplay_cli.first_tokens import adopt_first_tokens

    with _open(**config) as storage:
        schema.upgrade(storage.database)
        adopt_first_tokens(storage)
    click.echo("The schema is up to date.")


@db.command()
@options.stores
def token(**config: Any) -> None:
    """Print a new admin token, as when the last one is lost."""
    from selfplay_api.services.operations import tokens
    from selfplay_api.store import schema
    from selfplay_league.wire.fleet import TokenRequest

    with _open(**config) as storage:
        schema.require_current(storage.database)
        with storage.database.write() as session:
            new = tokens.create(session, TokenRequest(scope="admin", label="selfplay db token"))
    click.echo(new.secret)


@db.command()
@click.argument("folder", type=options.PATH)
@options.stores
def backup(folder: Path, **config: Any) -> None:
    """Copy the database and its files, even while in use, into a new folder.

    The folder has the form that `selfplay up` uses. Damaged files are left out and listed, and
    the status is then 1.
    """
    import tempfile

    from selfplay_api.services.operations.backup import copy

    _require_database(config)
    if folder.exists():
        raise BadInput(f"{folder} exists; name a new folder")
    if not folder.parent.is_dir():
        raise BadInput(f"there is no folder {folder.parent} to put the backup in")
    # It gets its name only once it is whole.
    with tempfile.TemporaryDirectory(prefix=f".{folder.name}-", dir=folder.parent) as draft:
        with _open(**config) as source, _open(data_dir=Path(draft) / "data") as target:
            left_out = copy(source, target)
        (Path(draft) / "data").rename(folder)
    click.echo(f"Backed up to {folder}.")
    _fail_with(left_out, "left out of the backup, which has all else")


@db.command()
@click.argument("folder", type=options.PATH)
@options.stores
def restore(folder: Path, **config: Any) -> None:
    """Load a backup, or the folder of a `selfplay up`, into a database with no leagues."""
    from selfplay_api.services.operations.backup import restore_folder

    with _open(**config) as target:
        left_out = restore_folder(folder, target)
    click.echo(f"Restored {folder}.")
    _fail_with(left_out, "not restored, though all else was")


@db.command()
@click.option("--mend-from", type=options.PATH, help="A backup to take whole copies from.")
@click.option(
    "--write-off",
    metavar="DIGEST",
    multiple=True,
    help="Stop reporting a damaged file that nobody has a copy of. May be repeated.",
)
@options.as_json
@options.stores
def verify(
    mend_from: Path | None, write_off: tuple[str, ...], as_json: bool, **config: Any
) -> None:
    """Read every file in use, and check it against the database. Exits 1 if any is damaged.

    It may run beside the service. Snapshots are set aside if their files are damaged, and
    brought back if they are whole again.
    """
    from selfplay_api.services.operations import damage
    from selfplay_api.store import schema
    from selfplay_api.store.blobs import open_blobs

    _require_database(config)
    if mend_from and not (mend_from / "files").is_dir():
        raise BadInput(f"{mend_from} is no backup: it has no folder called files")
    with _open(**config) as storage:
        schema.require_current(storage.database)
        damage.write_off(storage, write_off)
        found = damage.verify(storage, open_blobs(None, mend_from) if mend_from else None)
    if as_json:
        click.echo(found.model_dump_json(indent=2))
        raise click.exceptions.Exit(1 if found.damaged else 0)
    for digest in found.healed:
        click.echo(f"{digest} is whole again")
    whole = found.checked - len(found.damaged) - found.written_off
    click.echo(f"Whole: {whole:,} of {found.checked:,} files in use.")
    if found.written_off:
        click.echo(f"Written off: {found.written_off:,}.")
    _fail_with(found.damaged, "recorded as damaged")


def _fail_with(damaged: "list[DamagedFile]", fate: str) -> None:
    for file in damaged:
        click.echo(str(file))
    if damaged:
        count = "1 file was" if len(damaged) == 1 else f"{len(damaged):,} files were"
        raise Conflict(
            f"{count} {fate}; `selfplay db verify --mend-from BACKUP` takes whole copies from an "
            "earlier backup"
        )


def _require_database(config: dict[str, Any]) -> None:
    from selfplay_api.store.database import sqlite_path

    if not (config["database_url"] or sqlite_path(config["data_dir"]).exists()):
        raise BadInput(f"{config['data_dir']} has no database; set --data-dir or --database-url")


def _open(**config: Any) -> "Storage":
    from selfplay_api.config import Config
    from selfplay_api.store.storage import Storage

    return Storage.open(Config(**config))
