"""Commands about training metrics."""

from importlib import import_module
from typing import TYPE_CHECKING

import click

from selfplay_cli import options
from selfplay_league.core.errors import BadInput, SelfplayError

if TYPE_CHECKING:
    from selfplay_league.client import Client


@click.command()
@click.argument("league")
@click.option("--player", help="Only this learner's.")
@click.option("--job", type=options.POSITIVE, help="Only this job's.")
@click.option("--role", help="Only this role's.")
@options.as_json
@options.with_client_or_folder
def metrics(
    client: "Client",
    league: str,
    player: str | None,
    job: int | None,
    role: str | None,
    as_json: bool,
) -> None:
    """List training metrics: returns, losses, speed and the league's own."""
    from selfplay_cli.tables import Figure, fields, show

    found = [each for each in client.metrics(league, player, job) if role in (None, each.role)]
    names = sorted({name for metric in found for name in metric.values})
    values = {name: lambda metric, name=name: Figure.of(metric.values.get(name)) for name in names}
    columns = {**fields("player", "role", "steps"), **values}
    show(found, columns, as_json, "Nothing has trained yet.")


@click.command()
@click.argument("job", type=options.POSITIVE)
@options.trackers
@options.with_client
def track(client: "Client", job: int, **targets: str | None) -> None:
    """Copy a train job's metrics to one tracker, from its start until it ends."""
    wanted = {tracker: target for tracker, target in targets.items() if target}
    if len(wanted) != 1:
        raise BadInput("name one tracker: --tensorboard FOLDER or --wandb PROJECT")
    [(tracker, target)] = wanted.items()
    try:
        import_module(f"selfplay_league.tracking.{tracker}").track(client, job, target)
    except SelfplayError:
        raise
    except Exception as error:
        raise SelfplayError(f"{type(error).__name__}: {' '.join(str(error).split())}") from error
