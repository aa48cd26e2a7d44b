"""Commands about jobs and the workers that run them."""

from typing import TYPE_CHECKING, Any

import click

from selfplay_cli import options
from selfplay_league.core.printable import printable

if TYPE_CHECKING:
    from selfplay_league.client import Client
    from selfplay_league.wire.fleet import Worker

_id = click.argument("id", type=options.POSITIVE)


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
    from selfplay_cli.progress import status
    from selfplay_cli.tables import fields, show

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
    from selfplay_cli import waiting

    waiting.follow_and_report(client, id)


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
    """Print what each attempt at a job printed, and the faults that the job has met."""
    for entry in client.log(id):
        click.echo(f"--- attempt {entry.attempt} on {entry.worker}")
        for line in entry.text.splitlines():
            click.echo(printable(line))
    for note in client.job(id).notes:
        click.echo(printable(f"Note: {note}", " "))


@click.command()
@options.as_json
@options.with_client
def workers(client: "Client", as_json: bool) -> None:
    """List the workers, what each can run, and why any is set aside."""
    from selfplay_cli.tables import fields, show

    columns = {
        **fields("name", "live", "version", "devices"),
        "replicas": _room_for_replicas,
        "games": lambda worker: [f"{name} {version}" for name, version in worker.games.items()],
        "plugins": lambda worker: [
            f"{name} {worker.plugin_versions.get(name, '')}".strip() for name in worker.plugins
        ],
        "running": lambda worker: [f"job {id}" for id in worker.jobs],
        **fields("seen_at"),
    }
    listed = client.workers()
    show(listed, columns, as_json, "No workers. Start one with `selfplay worker`.")
    if as_json:
        return
    for worker in listed:
        if worker.set_aside:
            click.echo(printable(f"{worker.name} is set aside: {worker.set_aside}", " "))
        for why in worker.unusable_devices:
            click.echo(printable(f"On {worker.name}, {why}", " "))


def _room_for_replicas(worker: "Worker") -> str:
    room = str(len(worker.replica_devices) or 1)
    return f"{room} at {worker.replica_address}" if worker.joins_others else room
