"""Commands about games, which need no server."""

import click

from selfplay_cli import options
from selfplay_league.core.libraries import LIBRARIES

_INSTALLABLE = [name for name, library in LIBRARIES.items() if library.unpinned]


@click.command()
@click.argument("game")
@options.game_options
@click.option("--max-steps", type=options.POSITIVE, help="Cut matches short after this many.")
@click.option("--matches", type=click.IntRange(2, 1000), default=5, help="How many to play.")
def check(
    game: str, pairs: tuple[str, ...], plugin: str | None, max_steps: int | None, matches: int
) -> None:
    """Play a game at random, and report its roles, spaces, speed and determinism, or its fault.

    GAME is a name like gymnasium:CartPole-v1, or a league file, whose rules then apply.
    """
    from selfplay_cli.local_games import game_of, league_of
    from selfplay_league.play.inspection import inspect_game
    from selfplay_league.training.checking import check_settings

    league = league_of(game, pairs, plugin)
    play = league.play.model_copy(update={"max_steps": max_steps or league.play.max_steps})
    opened = game_of(league.model_copy(update={"play": play}), plugin)
    check_settings(opened, league)
    for line in inspect_game(opened, matches, league.training.copies, _warn):
        click.echo(line)


def _warn(warning: str) -> None:
    click.echo(f"warning: {warning}", err=True)


@click.command()
@click.argument("library", type=click.Choice(_INSTALLABLE))
def install(library: str) -> None:
    """Install a game library and what it needs, without the outdated pins that it declares."""
    from selfplay_league.games import installing

    installing.install(library)
    click.echo(f"Installed {library}. Workers that are running must be restarted to play it.")
