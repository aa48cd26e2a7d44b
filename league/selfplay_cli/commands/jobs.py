"""Commands about jobs and the workers that run them."""

from typing import TYPE_CHECKING, Any

import click

from selfplay_cli import options
from selfplay_cli.interrupts import farewell
from selfplay_league.errors import BadInput

if TYPE_CHECKING:
    from selfplay_league.client import Client
    from selfplay_league.wire.jobs import EvaluateRequest, TrainRequest

_id = click.argument("id", type=options.POSITIVE)


@click.command()
@click.argument("league")
@click.option("--player", default="main", help="The learner. A new name starts a new one.")
@click.option("--from", "start", help="The snapshot whose network a new learner starts from.")
@options.budget
@options.role
@options.seed
@options.trackers
@options.detach
@options.with_client
def train(
    client: "Client",
    league: str,
    detach: bool,
    tensorboard: str | None,
    wandb: str | None,
    **request: Any,
) -> None:
    """Train a learner against its own snapshots, going on from where it last stopped."""
    from selfplay_cli.trackers import tracking
    from selfplay_league.records import parse
    from selfplay_league.wire.jobs import TrainRequest

    targets = {flag: to for flag, to in (("tensorboard", tensorboard), ("wandb", wandb)) if to}
    if targets and detach:
        raise BadInput("trackers run only while this command waits; use `selfplay track JOB`")
    job = _start(client, league, parse(TrainRequest, request, "train"))
    if not detach:
        with tracking(client, job, targets):
            _watch(client, job)


@click.command()
@click.argument("league")
@click.option("--matches", type=int, default=200, help="How many to play.")
@click.option("--mode", type=click.Choice(["pvp", "pve"]), help="Unset: the one that is rated.")
@click.option("--snapshot", "snapshots", multiple=True, help="Only these play. May be repeated.")
@options.role
@options.seed
@options.detach
@options.with_client
def evaluate(client: "Client", league: str, detach: bool, **request: Any) -> None:
    """Play more rated matches, where they teach most."""
    from selfplay_league.records import parse
    from selfplay_league.wire.jobs import EvaluateRequest

    job = _start(client, league, parse(EvaluateRequest, request, "evaluate"))
    if not detach:
        _watch(client, job)


def _start(client: "Client", league: str, request: "TrainRequest | EvaluateRequest") -> int:
    job = client.start(league, request)
    click.echo(f"Started job {job.id}.")
    return job.id


def _watch(client: "Client", id: int) -> None:
    from selfplay_cli.waiting import follow

    with farewell(f"Job {id} goes on. To end it: selfplay jobs cancel {id}"):
        job = follow(client, id)
    took = f" with {client.snapshot(job.snapshot).name}" if job.snapshot else ""
    click.echo(f"Job {id} succeeded{took}.")


class _ListsByDefault(click.Group):
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        if not args or (args[0].startswith("-") and args[0] not in ctx.help_option_names):
            args = ["list", *args]
        return super().parse_args(ctx, args)


@click.group(cls=_ListsByDefault)
def jobs() -> None:
    """List, watch and cancel jobs, and read their logs."""


@jobs.command("list")
@click.option("--league", help="Only this league's.")
@click.option(
    "--state",
    type=click.Choice(["queued", "running", "succeeded", "failed", "cancelled"]),
    help="Only those in this state.",
)
@options.as_json
@options.with_client
def list_jobs(client: "Client", league: str | None, state: Any, as_json: bool) -> None:
    """List jobs, oldest first."""
    from selfplay_cli.tables import fields, show
    from selfplay_cli.waiting import status

    columns = {
        **fields("id", "league", "kind", "player", "state"),
        "progress": lambda job: job.error or status(job),
    }
    show(client.jobs(league, state), columns, as_json, "No jobs.")


@jobs.command()
@_id
@options.with_client
def watch(client: "Client", id: int) -> None:
    """Show a job's progress until it ends. Exits 1 unless it succeeds."""
    _watch(client, id)


@jobs.command()
@_id
@options.with_client
def cancel(client: "Client", id: int) -> None:
    """Stop a job. A learner keeps its last save."""
    client.cancel(id)
    click.echo(f"Cancelled job {id}.")


@jobs.command()
@_id
@options.with_client
def log(client: "Client", id: int) -> None:
    """Print what each attempt at a job printed."""
    from selfplay_cli.tables import printable

    for entry in client.log(id):
        click.echo(f"--- attempt {entry.attempt} on {entry.worker}")
        for line in entry.text.splitlines():
            click.echo(printable(line))


@click.command()
@options.as_json
@options.with_client
def workers(client: "Client", as_json: bool) -> None:
    """List the workers, and what each can run."""
    from selfplay_cli.tables import fields, show

    columns = {
        **fields("name", "live", "version", "devices"),
        "games": lambda worker: [f"{name} {version}" for name, version in worker.games.items()],
        **fields("plugins", "jobs", "seen_at"),
    }
    show(client.workers(), columns, as_json, "No workers. Start one with `selfplay worker`.")


COMMANDS = [train, evaluate, jobs, workers]
