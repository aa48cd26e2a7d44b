"""Commands about games, which need no server."""

from pathlib import Path
from typing import Any

import click

from selfplay_cli import options
from selfplay_league.errors import BadInput


@click.command()
@click.argument("game")
@click.option(
    "--option", "-o", "pairs", multiple=True, help="KEY=VALUE for the game. May be repeated."
)
@click.option("--plugin", help="The .py file, module or entry point that has the game.")
@click.option("--max-steps", type=options.POSITIVE, help="Cut matches short after this many.")
@click.option("--matches", type=click.IntRange(2, 1000), default=5, help="How many to play.")
def check(
    game: str, pairs: tuple[str, ...], plugin: str | None, max_steps: int | None, matches: int
) -> None:
    """Play a game at random, and report its roles, spaces, speed and determinism, or its fault.

    GAME is a name like gymnasium:CartPole-v1, or a league file, whose rules then apply.
    """
    from selfplay_league.games.game import open_game
    from selfplay_league.league_file import read_league_file
    from selfplay_league.play.inspection import check_settings, inspect_game
    from selfplay_league.plugins import NO_PLUGIN, load_plugin, plugin_name
    from selfplay_league.records import parse
    from selfplay_league.wire.leagues import LeagueRequest

    if game.endswith(".toml"):
        league = read_league_file(Path(game))
    elif game.startswith("plugin:") and not plugin:
        raise BadInput(f"{game} is in a plugin; say which with --plugin")
    else:
        fields = {"name": "check", "game": game, "plugin": plugin and plugin_name(plugin)}
        league = parse(LeagueRequest, fields, "check")
    if league.plugin and not plugin:
        raise BadInput(f"the league needs the plugin {league.plugin!r}; say where with --plugin")

    play = league.play.model_copy(update={"max_steps": max_steps or league.play.max_steps})
    game_options = league.options | dict(map(_option, pairs))
    opened = open_game(
        league.game, game_options, play, load_plugin(plugin) if plugin else NO_PLUGIN
    )
    check_settings(opened, league)
    for line in inspect_game(opened, matches, league.training.copies):
        click.echo(line)


def _option(pair: str) -> tuple[str, Any]:
    """A value is read as in a league file, and is text if that fails."""
    import tomllib

    key, equals, text = pair.partition("=")
    if not equals:
        raise BadInput(f"an option reads KEY=VALUE, not {pair!r}")
    try:
        return key, tomllib.loads(f"value = {text.lower() if text in ('True', 'False') else text}")[
            "value"
        ]
    except tomllib.TOMLDecodeError:
        return key, text


@click.command()
@click.argument("library", type=click.Choice(["nmmo", "pufferlib"]))
def install(library: str) -> None:
    """Install Neural MMO with pufferlib, or pufferlib alone, without their outdated pins."""
    from selfplay_league.games import installing

    installing.install(library)
    click.echo(f"Installed {library}. Workers that are running must be restarted to play it.")


COMMANDS = [check, install]
