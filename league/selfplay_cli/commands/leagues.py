"""Commands that write, create, list and change leagues."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from selfplay_cli import options
from selfplay_cli.interrupts import interrupt_message
from selfplay_league.core.errors import BadInput
from selfplay_league.core.printable import printable

if TYPE_CHECKING:
    from selfplay_league.client import Client


@click.command()
@click.argument("file", type=options.PATH, required=False)
@click.option("--game", help="Unset: the plugin's only game, or openspiel:connect_four.")
@click.option("--plugin", help="The .py file, module or entry point that has the game.")
@click.option("--example", help="Write this example's files instead, like nim.")
def init(file: Path | None, game: str | None, plugin: str | None, example: str | None) -> None:
    """Write a league file that explains every setting, or an example. It overwrites nothing.

    FILE is league.toml unless given, and the league is named after it.
    """
    from selfplay_cli import new_files, starter_files

    if example and (file or game or plugin):
        raise BadInput("--example stands alone: an example has its own files, game and plugin")
    if example:
        files = starter_files.example(example)
    else:
        files = starter_files.league(file or Path("league"), game, plugin)
    new_files.write(files)
    click.echo(f"Wrote {', '.join(map(str, files))}.")
    if step := starter_files.next_step(files, plugin):
        click.echo(step)


@click.command()
@click.argument("file", type=options.PATH)
@options.detach
@options.with_client
def create(client: "Client", file: Path, detach: bool) -> None:
    """Create a league from a TOML file. `selfplay init` writes one."""
    from selfplay_cli import waiting
    from selfplay_league.wire.league_file import read_league_file

    league = client.create_league(read_league_file(file))
    if not detach:
        with interrupt_message(
            f"Stopped waiting. {league.name} is created, and waits for a worker."
        ):
            league = waiting.described(client, league.name)
    name = league.name
    if not league.game:
        click.echo(f"Created {name}, with no game. Next: selfplay import {name} FILE")
        return
    lists_learners = league.settings.learners or league.settings.members
    has_several_roles = league.spec and len(league.spec.roles) > 1
    command = "run" if lists_learners or has_several_roles else "train"
    click.echo(f"Created {name}. Next: selfplay {command} {name}, or selfplay submit {name} ...")


@click.command()
@options.as_json
def settings(as_json: bool) -> None:
    """List every setting of a league file, with its default."""
    from selfplay_cli.tables import fields, show
    from selfplay_league.wire.league_file import list_settings

    show(list_settings(), fields("key", "default", "help"), as_json, if_empty="")


@click.command()
@options.as_json
@options.with_client
def leagues(client: "Client", as_json: bool) -> None:
    """List the leagues."""
    from selfplay_cli.tables import fields, show

    columns = fields("name", "game", "state", "public", "reason")
    show(client.leagues(), columns, as_json, "No leagues yet. Make one with `selfplay create`.")


@click.command()
@click.argument("league")
@options.with_client
def pause(client: "Client", league: str) -> None:
    """Hold all of a league's jobs. Parts that are under way finish and are saved."""
    client.pause(league)
    click.echo(f"{league} is paused. Next: selfplay resume {league}")


@click.command()
@click.argument("league")
@options.with_client
def resume(client: "Client", league: str) -> None:
    """Let a paused league's jobs go on."""
    client.pause(league, paused=False)
    click.echo(f"{league} goes on.")


@click.command()
@click.argument("league")
@click.argument("changes", nargs=-1, required=True)
@options.with_client
def retune(client: "Client", league: str, changes: tuple[str, ...]) -> None:
    """Change settings as the league runs. Each change is like ppo.clip=0.1, or a league file.

    A file that names the league's game is its whole file: a key that it lacks goes back to its
    default. A file that names no game changes only the keys that it has.
    """
    from selfplay_cli import retuning

    known = client.league(league)
    settings, replace = retuning.read_changes(known, changes)
    now = client.retune(league, settings, replace).settings
    players = {each.player for each in client.snapshots(league)}
    for line in retuning.report(known, now, settings, replace, players):
        click.echo(printable(line))


@click.command()
@click.argument("league")
@click.option("--undo", is_flag=True, help="Ask for a token again.")
@options.with_client
def publish(client: "Client", league: str, undo: bool) -> None:
    """Let anyone read a league's leaderboard without a token."""
    client.publish(league, not undo)
    click.echo(f"{client.url}/leagues/{league} {'needs a token' if undo else 'is public'}.")
