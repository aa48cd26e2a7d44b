"""Commands that go to the database directly, not through the API."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from selfplay_cli import options
from selfplay_league.core.errors import BadInput

if TYPE_CHECKING:
    from selfplay_api.store.storage import Storage


@click.group()
def db() -> None:
    """Upgrade, back up and restore the database."""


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

    The folder has the form that `selfplay up` uses.
    """
    import tempfile

    from selfplay_api.services.operations.backup import copy
    from selfplay_api.store.database import sqlite_path

    if not (config["database_url"] or sqlite_path(config["data_dir"]).exists()):
        raise BadInput(f"{config['data_dir']} has no database; set --data-dir or --database-url")
    if folder.exists():
        raise BadInput(f"{folder} exists; name a new folder")
    if not folder.parent.is_dir():
        raise BadInput(f"there is no folder {folder.parent} to put the backup in")
    # It gets its name only once it is whole.
    with tempfile.TemporaryDirectory(prefix=f".{folder.name}-", dir=folder.parent) as draft:
        with _open(**config) as source, _open(data_dir=Path(draft) / "data") as target:
            copy(source, target)
        (Path(draft) / "data").rename(folder)
    click.echo(f"Backed up to {folder}.")


@db.command()
@click.argument("folder", type=options.PATH)
@options.stores
def restore(folder: Path, **config: Any) -> None:
    """Load a backup, or the folder of a `selfplay up`, into a database with no leagues."""
    from selfplay_api.services.operations.backup import restore_folder

    with _open(**config) as target:
        restore_folder(folder, target)
    click.echo(f"Restored {folder}.")


def _open(**config: Any) -> "Storage":
    from selfplay_api.config import Config
    from selfplay_api.store.storage import Storage

    return Storage.open(Config(**config))
