"""Making a source submission, which needs no server."""

from pathlib import Path

import click

from selfplay_cli import options
from selfplay_league.errors import BadInput

_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)


@click.command()
@click.argument("source", type=_FILE)
@click.option("--weights", type=_FILE, help="A torch, safetensors or .npz file.")
@click.option("--key", help="Which network in that file, if it holds several.")
@click.option("--game", required=True, help="A name like openspiel:connect_four, or a league file.")
@options.role
@click.option("--plugin", help="The .py file, module or entry point that has the game.")
@click.option("--matches", type=options.POSITIVE, default=2, help="How many to play.")
@click.option("--output", "-o", type=options.PATH, help="Unset: NAME.submission.safetensors.")
def pack(
    source: Path,
    weights: Path | None,
    key: str | None,
    game: str,
    role: str | None,
    plugin: str | None,
    matches: int,
    output: Path | None,
) -> None:
    """Make a submission, and play it confined to prove that it stands alone.

    SOURCE is a Python file that defines make_policy, or a .pkl of the Neural MMO competition.
    """
    from selfplay_league.checkpoints.submission import read_submission, write_submission
    from selfplay_league.games.game import open_game
    from selfplay_league.league_file import read_league_file
    from selfplay_league.plugins import NO_PLUGIN, load_plugin, plugin_name
    from selfplay_league.policies.confined.limits import SubmissionSettings
    from selfplay_league.policies.confined.packing import make_submission
    from selfplay_league.policies.confined.rehearsal import rehearse
    from selfplay_league.records import parse
    from selfplay_league.wire.leagues import LeagueRequest

    output = output or Path(f"{source.stem}.submission.safetensors")
    if output.exists() and any(output.samefile(file) for file in (source, weights) if file):
        raise BadInput(f"{output} is one of the inputs; name another file with --output")
    fields = {"name": "pack", "game": game, "plugin": plugin and plugin_name(plugin)}
    is_file = game.endswith(".toml")
    league = read_league_file(Path(game)) if is_file else parse(LeagueRequest, fields, "pack")
    if league.plugin and not plugin:
        raise BadInput(f"name the file of the league's plugin {league.plugin!r} with --plugin")

    tensors = weights.read_bytes() if weights else None
    submission = make_submission(source.read_bytes(), tensors, key)
    data = write_submission(submission)
    rules = league.options, league.play, load_plugin(plugin) if plugin else NO_PLUGIN
    opened = open_game(league.game, *rules)
    limits = SubmissionSettings()
    played = rehearse(opened, opened.spec.role(role), read_submission(data), limits, matches)
    try:
        output.write_bytes(data)
    except OSError as error:
        raise BadInput(f"cannot write {output}: {error.strerror}") from None
    click.echo(
        f"It made {played.decisions:,} decisions confined, among random bots, "
        f"for a mean score of {played.score:,.2f}."
    )
    click.echo(f"Wrote {output}: {len(submission.tensors):,} tensors, {len(data):,} bytes.")


COMMANDS = [pack]
