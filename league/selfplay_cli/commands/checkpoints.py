"""Commands about checkpoint files, which need no server."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from selfplay_cli import options
from selfplay_cli.upload_flags import upload_options
from selfplay_league.core.errors import BadInput
from selfplay_league.core.printable import printable
from selfplay_league.core.user_files import read_bytes

if TYPE_CHECKING:
    from selfplay_league.checkpoints.uploads.conversion import Findings

_MOST_SHAPES = 60


@click.command()
@click.argument("file", type=options.PATH)
@click.option("--game", help="A game's name, or a league file. Says whether the network fits it.")
@options.role
@options.game_options
@upload_options
@options.as_json
def inspect(
    file: Path,
    game: str | None,
    role: str | None,
    pairs: tuple[str, ...],
    plugin: str | None,
    as_json: bool,
    **flags: str | None,
) -> None:
    """Say what a checkpoint file holds, and what a league would make of it. Nothing in it is run.

    Exits 1 if a league would reject it.
    """
    from selfplay_league.checkpoints.uploads.options import read_options

    # These come first, so that a mistake shows before torch loads.
    data = read_bytes(file)
    stated, normaliser = read_options(flags)

    from selfplay_cli.local_games import game_of, league_of
    from selfplay_league.checkpoints.submission import is_submission, read_submission
    from selfplay_league.checkpoints.uploads.conversion import Findings, Upload, examine

    if is_submission(data):
        submission = read_submission(data)
        found = Findings(
            format="source submission",
            network=f"{len(submission.source.splitlines())} lines, {submission.form} form",
            shapes={name: tuple(each.shape) for name, each in submission.tensors.items()},
            notes=["a league must allow source to take it; `selfplay pack` tries it"],
        )
        game = None  # whether source fits cannot be told without running it
    elif game:
        opened = game_of(league_of(game, pairs, plugin), plugin)
        found = examine(
            Upload(data, stated, normaliser), opened.spec, opened.spec.role(role), opened.plugin
        )
        game = opened.spec.name
    else:
        found = examine(Upload(data, stated, normaliser))
    report = _report(found, game)
    if as_json:
        click.echo(json.dumps(report, indent=2))
    else:
        _show(report)
    if found.refusal:
        raise BadInput(f"{file}: {found.refusal}")


def _report(found: "Findings", game: str | None) -> dict[str, Any]:
    from selfplay_league.checkpoints.folder import digest_of

    fits = bool(found.checkpoint)
    return {
        "format": found.format,
        "network": found.network,
        "plays": found.plays,
        "shapes": found.shapes,
        "notes": found.notes,
        "game": game,
        "fits": fits if game else None,
        "digest": digest_of(found.checkpoint) if fits else None,
        "trainable": not found.why_untrainable if fits else None,
        "why_untrainable": found.why_untrainable,
        "refusal": found.refusal and str(found.refusal),
    }


def _show(report: dict[str, Any]) -> None:
    rows = [(label, report[label]) for label in ("format", "network", "plays") if report[label]]
    shapes = [f"{name} {list(shape)}" for name, shape in report["shapes"].items()]
    if len(shapes) > _MOST_SHAPES:
        shapes[_MOST_SHAPES:] = [f"and {len(shapes) - _MOST_SHAPES} more; see --json"]
    rows += [("" if place else "tensors", shape) for place, shape in enumerate(shapes)]
    rows += [("note", note) for note in report["notes"]]
    if report["fits"]:
        reason = report["why_untrainable"]
        rows += [("fits", report["game"]), ("digest", report["digest"])]
        rows.append(("trainable", f"no: {reason}" if reason else "yes"))
    elif not (report["refusal"] or (report["notes"] and "source" in report["format"])):
        rows.append(
            ("fits", "give --game to find out, and to see the conventions that would apply")
        )
    for label, text in rows:
        click.echo(f"{label:10} {printable(text)}")


@click.command()
@click.argument("folder", type=options.PATH)
@options.game
@options.role
@options.game_options
@click.option("--matches", type=options.POSITIVE, help="For each. Unset: rating.placement_matches.")
@options.measure
@click.option("--allow-source", is_flag=True, help="Also run source submissions, confined.")
@upload_options
@options.as_json
def rank(
    folder: Path,
    game: str,
    role: str | None,
    pairs: tuple[str, ...],
    plugin: str | None,
    matches: int | None,
    measure: str | None,
    allow_source: bool,
    as_json: bool,
    **flags: str | None,
) -> None:
    """Play a folder of checkpoints against each other. Next time, only what is new plays."""
    import torch

    from selfplay_cli.local_games import game_of, league_of
    from selfplay_cli.tables import show_leaderboard
    from selfplay_league.checkpoints.uploads.options import read_options
    from selfplay_league.ranking.folder import PolicyReader
    from selfplay_league.ranking.ranking import rank_folder

    torch.set_num_threads(1)  # its batches are small
    league = league_of(game, pairs, plugin)
    if measure:
        rating = league.rating.model_copy(update={"measure": measure})
        league = league.model_copy(update={"rating": rating})
    opened = game_of(league, plugin)
    limits = league.submissions
    if allow_source:
        limits = limits.model_copy(update={"source": True})
    reader = PolicyReader(opened, opened.spec.role(role), limits, *read_options(flags))
    matches = matches or league.rating.placement_matches
    board = rank_folder(
        folder, league, reader, matches, lambda line: click.echo(printable(line), err=True)
    )
    show_leaderboard(board.items, as_json, board.disagreement)
