"""Commands that train learners, and look for their weaknesses."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from selfplay_cli import options
from selfplay_cli.interrupts import interrupt_message
from selfplay_league.core.errors import BadInput
from selfplay_league.core.names import DEFAULT_LEARNER

if TYPE_CHECKING:
    from selfplay_cli.server_choice import ServerChoice
    from selfplay_league.client import Client
    from selfplay_league.wire.jobs import TrainRequest
    from selfplay_league.wire.training import RunRequest


@click.command()
@click.argument("league")
@click.option(
    "--until-steps",
    type=options.POSITIVE,
    help="Train every learner until it has this many steps in all. With a file or --data-dir, "
    "it is training.steps unless given.",
)
@click.option("--player", default=DEFAULT_LEARNER, help="The learner. A new name starts a new one.")
@click.option("--from", "start", help="The snapshot whose network a new learner starts from.")
@options.budget
@options.role
@options.seed
@options.trackers
@options.detach
@options.with_server_choice
def train(
    server: "ServerChoice",
    league: str,
    until_steps: int | None,
    detach: bool,
    tensorboard: str | None,
    wandb: str | None,
    **request: Any,
) -> None:
    """Train a learner against its own snapshots, going on from where it last stopped.

    LEAGUE is a name or a league file. A file's league is created, or changed to match it. With a
    file, --data-dir or --until-steps, the same command run again does only what is left, and it
    trains every learner unless --player or --role names one.
    """
    from selfplay_cli import file_training, waiting
    from selfplay_cli.trackers import tracking
    from selfplay_league.client import Client
    from selfplay_league.core.records import parse
    from selfplay_league.wire.jobs import TrainRequest

    targets = {flag: to for flag, to in (("tensorboard", tensorboard), ("wandb", wandb)) if to}
    if targets and detach:
        raise BadInput("trackers run only while this command waits; use `selfplay track JOB`")
    if server.own and detach:
        raise click.UsageError("with --data-dir the work ends with the command, so no --detach")

    is_file = file_training.is_league_file(league, server, has_total=bool(until_steps))
    if is_file or server.own or until_steps:
        total = _cumulative(until_steps, request)
        file_or_name = Path(league) if is_file else league
        file_training.train_to_total(server, file_or_name, total, targets, detach)
        return
    with Client(server.url, server.token) as client:
        job = waiting.start(client, league, parse(TrainRequest, request, "train"))
        if not detach:
            with tracking(client, job, targets):
                waiting.follow_and_report(client, job)


def _cumulative(steps: int | None, request: dict[str, Any]) -> "RunRequest | TrainRequest":
    from selfplay_league.core.records import parse
    from selfplay_league.wire.jobs import TrainRequest
    from selfplay_league.wire.training import RunRequest

    if stray := options.typed_flags("steps", "matches", "seconds", "target_return"):
        raise click.UsageError(
            f"{stray[0]} limits one job, and would count anew in each run; "
            "with a file or --data-dir, the only limit is --until-steps"
        )
    total = {"steps": steps, "cumulative": True}
    if options.typed_flags("player", "role", "start"):
        return parse(TrainRequest, request | total, "train")
    return parse(RunRequest, {"seed": request["seed"]} | total, "train")


@click.command()
@click.argument("league")
@options.budget
@options.seed
@options.detach
@options.with_client
def run(client: "Client", league: str, detach: bool, **request: Any) -> None:
    """Train all of a league's learners, in every role, each to the budget."""
    from selfplay_cli import waiting
    from selfplay_league.core.records import parse
    from selfplay_league.wire.training import RunRequest

    asked = parse(RunRequest, request, "run")
    spec = waiting.described(client, league).spec
    jobs = client.run(league, asked)
    for job in jobs:
        role = f" as {job.role}" if spec and len(spec.roles) > 1 else ""
        click.echo(f"Started job {job.id}, for {job.player}{role}.")
    if detach:
        return
    with interrupt_message(f"The league goes on. To hold it: selfplay pause {league}"):
        for job in jobs:
            waiting.follow(client, job.id)
            click.echo(f"Job {job.id} succeeded.")


@click.command()
@click.argument("league")
@options.role
@options.as_json
@options.with_client
def health(client: "Client", league: str, role: str | None, as_json: bool) -> None:
    """Say what may be wrong with a league's training, and what to do about it."""
    from selfplay_cli.tables import print_json

    spec = client.league(league).spec
    roles = [each.name for each in spec.roles] if spec and not role else [role]
    found = [(name, each) for name in roles for each in client.health(league, name)]
    if as_json:
        print_json(each for _, each in found)
        return
    if not found:
        click.echo("Nothing looks wrong.")
    for name, each in found:
        where = f"{name}: " if len(roles) > 1 else ""
        click.echo(f"{where}{each.message}\n  {each.remedy}")


@click.command()
@click.argument("snapshot")
@options.league
@click.option("--steps", type=int, help="The attacker's training. Unset: training.steps.")
@click.option("--matches", type=int, help="That measure it. Unset: 10 x opponents.payoff_matches.")
@options.role
@click.option("--attacker-role", help="Unset: the same if its seats compete, or else another.")
@options.seed
@options.as_json
@options.with_client
def exploit(
    client: "Client",
    snapshot: str,
    league: str | None,
    role: str | None,
    as_json: bool,
    **request: Any,
) -> None:
    """Train a fresh attacker against a snapshot, and report how much it wins."""
    from selfplay_cli import waiting
    from selfplay_cli.lookup import find_snapshot
    from selfplay_league.core.records import parse
    from selfplay_league.wire.jobs import ExploitRequest, ExploitResult

    target = find_snapshot(client, snapshot, league, role)
    request |= {"snapshot": target.name, "role": target.role}
    asked = parse(ExploitRequest, request, "exploit")
    result = waiting.finished(client, target.league, asked).result
    assert isinstance(result, ExploitResult)
    if as_json:
        click.echo(result.model_dump_json(indent=2))
        return
    score = result.score
    wins = result.win_rate
    click.echo(
        f"After {result.steps:,} steps against {result.target}, over {result.matches:,} matches:"
    )
    click.echo(f"  the attacker scores {score.mean:.3f} (95%: {score.low:.3f} to {score.high:.3f})")
    if wins:
        click.echo(f"  and wins {wins.mean:.1%} (95%: {wins.low:.1%} to {wins.high:.1%})")
    click.echo("A longer attack may win more. Some of its best matches:")
    for id in result.replays:
        click.echo(f"  {client.url}/matches/{id}    selfplay replay {id}")
