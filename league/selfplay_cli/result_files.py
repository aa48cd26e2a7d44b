"""Files of results: checking several together, and saying how each was read."""

import json
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

import click

from selfplay_league.core.errors import BadInput
from selfplay_league.core.printable import printable
from selfplay_league.results.meanings import FileReading
from selfplay_league.results.roster import in_league
from selfplay_league.wire.imports import FileInLeague, ImportPreview
from selfplay_league.wire.leagues import Snapshot

_MOST_SHOWN = 12
_LAYOUTS = {
    "wide": "a column for each player",
    "long": "a row for each player of a match",
    "sides": "a row for each match",
}


def show(answers: Mapping[Path, FileInLeague], as_json: bool) -> None:
    if as_json:
        click.echo(json.dumps([answer.model_dump() for answer in answers.values()], indent=2))
        return
    for file, answer in answers.items():
        click.echo(describe(file, answer, is_repeat=not answer.new))


@contextmanager
def naming(file: Path) -> Iterator[None]:
    try:
        yield
    except BadInput as error:
        raise BadInput(f"{file}: {error}") from None


def check_roles_agree(readings: Mapping[Path, FileReading]) -> None:
    with_roles = [file for file, reading in readings.items() if reading.roles]
    without = [file for file, reading in readings.items() if not reading.roles]
    if with_roles and without:
        raise BadInput(
            f"{with_roles[0]} names roles, and {without[0]} does not; give both a `role` column, "
            "or import them into different leagues"
        )


def check_room(snapshots: Sequence[Snapshot], previews: Mapping[Path, ImportPreview]) -> None:
    """Each file fits the league by itself. This takes them in turn, as the server will."""
    known = {(snapshot.role or "", snapshot.player) for snapshot in snapshots}
    for file, preview in previews.items():
        if preview.new:
            with naming(file):
                known.update(in_league(preview.names, known).values())


def describe(file: Path, reading: FileReading, is_repeat: bool = False) -> str:
    matches = "1 match" if reading.matches == 1 else f"{reading.matches:,} matches"
    counts = f"{matches} among {reading.players:,} players"
    lines = [f"{file}: {counts}{', which the league had already' if is_repeat else ''}."]
    if reading.layout:
        read = [f"{meaning}: {_some(headings)}" for meaning, headings in reading.columns.items()]
        scores = [f"{player} {score:g}" for player, score in reading.first_match]
        lines.append(f"  Read as {_LAYOUTS[reading.layout]}, with {'; '.join(read)}")
        lines.append(f"  The first match: {_some(scores)}")
    if reading.ignored:
        lines.append(f"  Columns that were not read: {', '.join(reading.ignored)}")
    lines += [f"  {note}" for note in reading.notes]
    return "\n".join(map(printable, lines))


def _some(items: list[str]) -> str:
    shown = ", ".join(items[:_MOST_SHOWN])
    return shown if len(items) <= _MOST_SHOWN else f"{shown} and {len(items) - _MOST_SHOWN:,} more"
