"""What `selfplay inspect` says of a file."""

from typing import NamedTuple

import click

from selfplay_league.checkpoints.folder import digest_of
from selfplay_league.checkpoints.submission import read_submission
from selfplay_league.checkpoints.uploads.conversion import Findings
from selfplay_league.checkpoints.uploads.recognised import shapes_of
from selfplay_league.core.printable import printable

_SOURCE = "source submission"
_MOST_SHAPES = 60


class FileReport(NamedTuple):
    format: str | None
    network: str | None
    plays: str | None  # unless it samples
    shapes: dict[str, tuple[int, ...]]
    notes: list[str]
    game: str | None = None
    fits: bool | None = None  # None with no game
    digest: str | None = None
    trainable: bool | None = None  # None unless it fits
    why_untrainable: str | None = None
    refusal: str | None = None


def of_source(data: bytes) -> FileReport:
    submission = read_submission(data)
    return FileReport(
        format=_SOURCE,
        network=f"{len(submission.source.splitlines())} lines, {submission.form} form",
        plays=None,
        shapes=shapes_of(submission.tensors),
        notes=["a league must allow source to take it; `selfplay pack` tries it"],
    )


def of_findings(findings: Findings, game: str | None) -> FileReport:
    fits = bool(findings.checkpoint)
    return FileReport(
        format=findings.format,
        network=findings.network,
        plays=findings.plays,
        shapes=findings.shapes,
        notes=findings.notes,
        game=game,
        fits=fits if game else None,
        digest=digest_of(findings.checkpoint) if fits else None,
        trainable=not findings.why_untrainable if fits else None,
        why_untrainable=findings.why_untrainable,
        refusal=str(findings.refusal) if findings.refusal else None,
    )


def show(report: FileReport) -> None:
    _show_row("format", report.format)
    _show_row("network", report.network)
    _show_row("plays", report.plays)
    shapes = [f"{name} {list(shape)}" for name, shape in report.shapes.items()]
    if len(shapes) > _MOST_SHAPES:
        shapes[_MOST_SHAPES:] = [f"and {len(shapes) - _MOST_SHAPES} more; see --json"]
    for place, shape in enumerate(shapes):
        _show_row("" if place else "tensors", shape)
    for note in report.notes:
        _show_row("note", note)
    if report.fits:
        _show_row("fits", report.game)
        _show_row("digest", report.digest)
        _show_row("trainable", "yes" if report.trainable else f"no: {report.why_untrainable}")
    elif not report.refusal and report.format != _SOURCE:
        _show_row("fits", "give --game to find out, and to see the conventions that would apply")


def _show_row(label: str, text: str | None) -> None:
    if text:
        click.echo(f"{label:10} {printable(text)}")
