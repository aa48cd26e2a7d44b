"""Making a source submission, which needs no server."""

from pathlib import Path

import click

from selfplay_cli import options
from selfplay_cli.text import print_note
from selfplay_league.core.errors import BadInput, PolicyFault
from selfplay_league.core.user_files import read_bytes, write_bytes


@click.command()
@click.argument("source", type=options.PATH)
@click.option("--weights", type=options.PATH, help="A torch, safetensors or .npz file.")
@click.option("--key", help="Which network in that file, if it holds several.")
@click.option("--ignore", help="Arrays in that file that play no part, with commas between.")
@options.game
@options.role
@options.game_options
@click.option("--matches", type=options.POSITIVE, default=2, help="How many to play, at least.")
@click.option("--output", "-o", type=options.PATH, help="Unset: NAME.submission.safetensors.")
def pack(
    source: Path,
    weights: Path | None,
    key: str | None,
    ignore: str | None,
    game: str,
    role: str | None,
    pairs: tuple[str, ...],
    plugin: str | None,
    matches: int,
    output: Path | None,
) -> None:
    """Make a submission, and give it the trial that a league would.

    SOURCE is a Python file or package that defines make_policy. For Neural MMO it may also be a
    .pkl of the competition, or a folder of an agent_zoo.
    """
    from selfplay_cli.local_games import game_of, league_of
    from selfplay_league.checkpoints.submission import read_submission, write_submission
    from selfplay_league.play.rehearsal import rehearse
    from selfplay_league.policies.confined.bundles import read_with_imports
    from selfplay_league.policies.confined.packing import make_submission

    text = read_with_imports(source)
    tensors = read_bytes(weights) if weights else None
    name = source.resolve().name if source.is_dir() else source.stem
    output = output or Path(f"{name}.submission.safetensors")
    if output.exists() and any(output.samefile(file) for file in (source, weights) if file):
        raise BadInput(f"{output} is one of the inputs; name another file with --output")
    league = league_of(game, pairs, plugin)
    submission = make_submission(text, tensors, key, ignore, print_note)
    wrapper = source.parent / "reward_wrapper.py"
    if source.suffix == ".py" and wrapper.is_file() and "RewardWrapper" not in submission.source:
        print_note(
            f"{wrapper} is left out, with any masks that it sets; name the folder to pack it too"
        )
    data = write_submission(submission)
    opened = game_of(league, plugin)
    limits = league.submissions
    try:
        played = rehearse(opened, opened.spec.role(role), read_submission(data), limits, matches)
    except PolicyFault as fault:
        _show_printed(fault.printed)
        raise
    _show_printed(played.activity.printed)
    if played.forfeits:
        click.echo(
            f"Warning: it passes the trial, but forfeited in {len(played.forfeits):,} of "
            f"{played.matches:,} matches, which a league counts as losses:\n{played.forfeits[0]}",
            err=True,
        )
    write_bytes(output, data)
    click.echo(
        f"It made {played.activity.decisions:,} decisions confined, among random bots, "
        f"for a mean score of {played.score:,.2f}."
    )
    click.echo(f"It took {played.activity.seconds / played.matches:,.3g} s a match, with loading.")
    click.echo(f"Wrote {output}: {len(submission.tensors):,} tensors, {len(data):,} bytes.")


def _show_printed(printed: str) -> None:
    if printed:
        click.echo(f"It printed:\n{printed}", err=True)
