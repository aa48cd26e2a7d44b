"""Uploading a file, with a bar that shows how much has gone."""

from collections.abc import Mapping
from pathlib import Path

from rich.progress import BarColumn, DownloadColumn, TransferSpeedColumn

from selfplay_cli.progress import progress_bar
from selfplay_league.checkpoints.uploads.options import read_options
from selfplay_league.client import Client
from selfplay_league.wire.leagues import Snapshot


def upload(
    client: Client,
    league: str,
    player: str,
    file: Path,
    role: str | None,
    flags: Mapping[str, str | None],
    again: bool = False,
    candidate: bool = False,
) -> Snapshot:
    """`flags` are those of `upload_options`."""
    stated, normaliser = read_options(flags)
    with progress_bar(BarColumn(), DownloadColumn(), TransferSpeedColumn()) as bar:
        task = bar.add_task("")

        def advance(sent: int, size: int) -> None:
            bar.update(task, completed=sent, total=size)

        return client.submit(
            league,
            player,
            file,
            role,
            stated,
            normaliser,
            advance,
            again=again,
            candidate=candidate,
        )
