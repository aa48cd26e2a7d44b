"""Commands about Neural MMO's curricula."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from selfplay_cli import options
from selfplay_cli.text import print_note
from selfplay_league.core import libraries
from selfplay_league.core.errors import BadInput
from selfplay_league.core.names import DEFAULT_LEARNER
from selfplay_league.core.printable import printable
from selfplay_league.core.user_files import read_bytes, read_text, write_bytes

if TYPE_CHECKING:
    from selfplay_league.client import Client
    from selfplay_league.core.spec import Options
    from selfplay_league.nmmo.curricula.curriculum import NmmoCurriculum
    from selfplay_league.wire.leagues import League

_file = click.argument("file", type=options.PATH)
_output = click.option("--output", "-o", type=options.PATH, help="Unset: NAME.curriculum.")


@click.group()
def curriculum() -> None:
    """Check, embed, import and add Neural MMO tasks, and see how policies do at them.

    A FILE is Python with a list of TaskSpecs, TOML, or what `embed` or `import` wrote.
    """


@curriculum.command()
@_file
@click.option("--game", default="nmmo:small", help="Or a league file, whose options then apply.")
def check(file: Path, game: str) -> None:
    """Run every task, and name each that is broken. Exits 1 if any is."""
    from selfplay_cli.local_games import league_of

    league = league_of(game)
    _check(_read(file), league.game, league.options)


@curriculum.command()
@_file
@click.option("--model", help="A Hugging Face model's name or folder. Unset: a 1.3B code model.")
@click.option("--device", default="cpu", help="Like cuda:0.")
@_output
def embed(file: Path, model: str | None, device: str, output: Path | None) -> None:
    """Give the tasks vectors from a language model, and the games' own held-out tasks too."""
    from rich.console import Console
    from rich.progress import MofNCompleteColumn, Progress

    from selfplay_league.nmmo.curricula import language
    from selfplay_league.nmmo.curricula.built_in import HELD_OUT
    from selfplay_league.nmmo.curricula.curriculum import NmmoCurriculum

    syllabus = _read(file).syllabus
    from selfplay_league.nmmo.game.prompts import prompts  # once `_read` has found nmmo

    held_out = syllabus.held_out or [task for tasks in HELD_OUT.values() for task in tasks]
    texts = prompts((*held_out, *syllabus.tasks), syllabus.source)
    columns = (*Progress.get_default_columns(), MofNCompleteColumn())
    with Progress(*columns, console=Console(stderr=True)) as progress:
        bar = progress.add_task("Embedding", total=len(texts))
        name, vectors = language.embed(
            texts, model or language.DEFAULT_MODEL, device, lambda: progress.advance(bar)
        )
    _save(NmmoCurriculum(syllabus.model_copy(update={"embedding": name}), vectors), file, output)


@curriculum.command("import")
@_file
@click.option("--held-out", type=options.PATH, help="A second dill file, of evaluation tasks.")
@click.option("--source", type=options.PATH, help="A Python file that has the custom functions.")
@click.option("--embedding", help="What made the vectors. Unset: they go by their hash.")
@_output
def import_dill(
    file: Path,
    held_out: Path | None,
    source: Path | None,
    embedding: str | None,
    output: Path | None,
) -> None:
    """Convert a dill curriculum with its embeddings. Nothing in it is run."""
    from selfplay_league.nmmo.curricula import dill_file

    imported = dill_file.import_dill(
        read_bytes(file),
        read_bytes(held_out) if held_out else None,
        read_text(source) if source else None,
        embedding,
        print_note,
    )
    _save(imported, file, output)


@curriculum.command()
@click.argument("league")
@_file
@options.with_client
def add(client: "Client", league: str, file: Path) -> None:
    """Check the tasks, and make them the league's next curriculum. Needs an admin token."""
    tasks = read_checked(file, client.league(league))
    added = client.add_curriculum(league, tasks.to_bytes())
    click.echo(f"{league} uses curriculum {added.version}, embedded by {added.embedding}.")
    for note in added.notes:
        click.echo(f"Note: {note}")


@curriculum.command()
@click.argument("league")
@options.as_json
@options.with_client
def versions(client: "Client", league: str, as_json: bool) -> None:
    """List a league's curricula. The last is in use."""
    from selfplay_cli.tables import fields, show

    columns = fields("version", "tasks", "embedding", "created_at", "notes")
    show(client.curricula(league), columns, as_json, "None yet, so it uses the built-in one.")


@curriculum.command()
@click.argument("league")
@click.option("--player", default=DEFAULT_LEARNER, help="Whose results.")
@click.option(
    "--mode",
    type=click.Choice(["training", "pvp", "pve"]),
    default="training",
    help="Of which matches.",
)
@click.option("--periods", type=click.IntRange(1, 20), default=4, help="Columns to split it into.")
@options.as_json
@options.with_client
def stats(
    client: "Client", league: str, player: str, mode: Any, periods: int, as_json: bool
) -> None:
    """Show how a player's progress at each task has changed."""
    from selfplay_cli.task_tables import show_over_time

    show_over_time(client.task_results(league, mode, player), periods, as_json)


@curriculum.command()
@click.argument("league")
@click.argument("snapshot", required=False)
@options.mode
@options.as_json
@options.with_client
def scores(client: "Client", league: str, snapshot: str | None, mode: Any, as_json: bool) -> None:
    """Show the snapshots' weighted task scores, or all of one snapshot's results.

    SNAPSHOT is a name like main@3, a player's name for its newest, or `best`.
    """
    from selfplay_cli.lookup import find_snapshot
    from selfplay_cli.task_tables import show_scores, show_snapshot

    if snapshot:
        meant = find_snapshot(client, snapshot, league, role=None)
        show_snapshot(client.task_scores(league, mode), meant, as_json)
    else:
        show_scores(client.task_scores(league, mode), as_json)


def read_checked(file: Path, league: "League") -> "NmmoCurriculum":
    tasks = _read(file)
    _check(tasks, league.game, league.options)
    return tasks


def _read(file: Path) -> "NmmoCurriculum":
    from selfplay_league.nmmo.curricula.curriculum import NmmoCurriculum
    from selfplay_league.nmmo.curricula.toml_file import read_toml_tasks

    libraries.require("nmmo")
    match file.suffix.lower():
        case ".toml":
            return NmmoCurriculum(read_toml_tasks(file))
        case ".py":
            from selfplay_league.nmmo.game.specs import read_python

            return NmmoCurriculum(read_python(read_text(file), print_note))
    return NmmoCurriculum.from_bytes(read_bytes(file))


def _check(curriculum: "NmmoCurriculum", game: str | None, game_options: "Options") -> None:

    if not game:
        raise BadInput("a league with no game takes no curriculum")
    libraries.require("nmmo")
    from selfplay_league.nmmo.game.checking import broken_tasks

    syllabus = curriculum.syllabus
    broken = broken_tasks(syllabus, game, game_options)
    count = len({task.name for task in (*syllabus.tasks, *syllabus.held_out)})
    for name, reason in broken.items():
        click.echo(printable(f"{name}: {reason}"))
    if broken:
        raise BadInput(f"{len(broken)} of {count} tasks are broken")
    click.echo(f"All {count} tasks run.")


def _save(curriculum: "NmmoCurriculum", file: Path, output: Path | None) -> None:

    output = output or Path(f"{file.stem}.curriculum")
    write_bytes(output, curriculum.to_bytes())
    syllabus = curriculum.syllabus
    vectors = f", {curriculum.width:,} wide" if curriculum.width else ""
    click.echo(f"Saved {output}: {len(syllabus.tasks)} tasks, by {syllabus.embedding}{vectors}.")
    click.echo(f"Next: selfplay curriculum add LEAGUE {output}")
