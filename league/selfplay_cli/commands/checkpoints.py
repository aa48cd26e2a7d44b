"""Commands about checkpoint files, which need no server."""

import json
from pathlib import Path

import click

from selfplay_cli import options
from selfplay_cli.upload_flags import upload_options
from selfplay_league.core.errors import BadInput
from selfplay_league.core.printable import printable
from selfplay_league.core.user_files import read_bytes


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

    from selfplay_cli import inspection
    from selfplay_cli.local_games import game_of, league_of
    from selfplay_league.checkpoints.submission import is_submission
    from selfplay_league.checkpoints.uploads.conversion import Upload, examine

    upload = Upload(data, stated, normaliser)
    if is_submission(data):  # whether source fits a game cannot be told without running it
        report = inspection.of_source(data)
    elif game:
        opened = game_of(league_of(game, pairs, plugin), plugin)
        findings = examine(upload, opened.spec, opened.spec.role(role), opened.plugin)
        report = inspection.of_findings(findings, opened.spec.name)
    else:
        report = inspection.of_findings(examine(upload), game=None)
    if as_json:
        click.echo(json.dumps(report._asdict(), indent=2))
    else:
        inspection.show(report)
    if report.refusal:
        raise BadInput(f"{file}: {report.refusal}")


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
    from selfplay_cli.rating_tables import show_leaderboard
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
