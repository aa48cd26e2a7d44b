"""Commands about checkpoint files, which need no server."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Any, get_args

import click

from selfplay_cli import options
from selfplay_league.checkpoints.foreign import Activation, Meaning
from selfplay_league.checkpoints.uploads.options import UploadOptions
from selfplay_league.errors import BadInput
from selfplay_league.user_files import read_bytes

if TYPE_CHECKING:
    from selfplay_league.checkpoints.uploads.conversion import Findings
    from selfplay_league.games.game import Game

_MOST_SHAPES = 60
_CHOICES = {
    "activation": get_args(Activation),
    "meaning": get_args(Meaning),
    "pixels": ("raw", "unit"),
    "action_range": ("game", "unit"),
}

upload_options = options.stacked(
    *(
        click.option(
            f"--{name.replace('_', '-')}",
            type=click.Choice(_CHOICES[name]) if name in _CHOICES else str,
            help=field.description,
        )
        for name, field in UploadOptions.model_fields.items()
        if name != "normaliser"
    ),
    click.option(
        "--normaliser", metavar="FILE", help="A saved VecNormalize, a mean and variance, or `none`."
    ),
)


def read_upload_options(flags: dict[str, str | None]) -> tuple[UploadOptions, bytes | None]:
    """What the flags of `upload_options` say, and the normaliser's file if they name one."""
    from selfplay_league.checkpoints.folder import digest_of
    from selfplay_league.records import parse

    normaliser = None
    if (path := flags["normaliser"]) and path != "none":
        normaliser = read_bytes(Path(path))
        flags = flags | {"normaliser": digest_of(normaliser)}
    return parse(UploadOptions, flags, "the options"), normaliser


@click.command()
@click.argument("file", type=options.PATH)
@click.option("--game", help="A game's name, or a league file. Says whether the network fits it.")
@options.role
@click.option("--plugin", help="The .py file, module or entry point that has the game or network.")
@upload_options
@options.as_json
def inspect(
    file: Path,
    game: str | None,
    role: str | None,
    plugin: str | None,
    as_json: bool,
    **flags: str | None,
) -> None:
    """Say what a checkpoint file holds, and what a league would make of it. Nothing in it is run.

    The status is 1 if a league would reject it.
    """
    data, stated = read_bytes(file), read_upload_options(flags)

    from selfplay_league.checkpoints.uploads.conversion import Upload, examine

    if game:
        opened = _open(game, plugin)
        found = examine(Upload(data, *stated), opened.spec, opened.spec.role(role), opened.plugin)
        game = opened.spec.name
    else:
        found = examine(Upload(data, *stated))
    report = _report(found, game)
    if as_json:
        click.echo(json.dumps(report, indent=2))
    else:
        _show(report)
    if found.refusal:
        raise BadInput(f"{file}: {found.refusal}")


def _open(game: str, plugin: str | None) -> "Game":
    from selfplay_league.games.game import open_game
    from selfplay_league.league_file import read_league_file
    from selfplay_league.plugins import NO_PLUGIN, load_plugin

    loaded = load_plugin(plugin) if plugin else NO_PLUGIN
    if not game.endswith(".toml"):
        return open_game(game, plugin=loaded)
    league = read_league_file(Path(game))
    if not league.game:
        raise BadInput(f"the league in {game} has no game")
    return open_game(league.game, league.options, league.play, loaded)


def _report(found: "Findings", game: str | None) -> dict[str, Any]:
    from selfplay_league.checkpoints.folder import digest_of

    fits = bool(found.checkpoint)
    return {
        "format": found.format,
        "network": found.network,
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
    from selfplay_league.checkpoints.uploads.conversion import printable

    rows = [(label, report[label]) for label in ("format", "network") if report[label]]
    shapes = [f"{name} {list(shape)}" for name, shape in report["shapes"].items()]
    if len(shapes) > _MOST_SHAPES:
        shapes[_MOST_SHAPES:] = [f"and {len(shapes) - _MOST_SHAPES} more; see --json"]
    rows += [("" if place else "tensors", shape) for place, shape in enumerate(shapes)]
    rows += [("note", note) for note in report["notes"]]
    if report["fits"]:
        reason = report["why_untrainable"]
        rows += [("fits", report["game"]), ("digest", report["digest"])]
        rows.append(("trainable", f"no: {reason}" if reason else "yes"))
    elif not report["refusal"]:
        rows.append(
            ("fits", "give --game to find out, and to see the conventions that would apply")
        )
    for label, text in rows:
        click.echo(f"{label:10} {printable(text)}")


COMMANDS = [inspect]
