"""Commands that run a whole league, steer it, and look for its weaknesses."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from selfplay_cli import options
from selfplay_cli.interrupts import farewell
from selfplay_league.errors import BadInput

if TYPE_CHECKING:
    from selfplay_league.client import Client


@click.command()
@click.argument("league")
@options.budget
@options.seed
@options.detach
@options.with_client
def run(client: "Client", league: str, detach: bool, **request: Any) -> None:
    """Train all of a league's learners, in every role, each to the budget."""
    from selfplay_cli import waiting
    from selfplay_league.records import parse
    from selfplay_league.wire.training import RunRequest

    asked = parse(RunRequest, request, "run")
    waiting.described(client, league)
    jobs = client.run(league, asked)
    for job in jobs:
        click.echo(f"Started job {job.id}, for {job.player}.")
    with farewell(f"The league goes on. To hold it: selfplay pause {league}"):
        for job in jobs * (not detach):
            waiting.follow(client, job.id)
            click.echo(f"Job {job.id} succeeded.")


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
    """Change settings as the league runs. A change is like ppo.clip=0.1, or a league file."""
    from selfplay_cli.local_games import setting
    from selfplay_league.presets import overlaid
    from selfplay_league.user_files import read_toml

    known, settings = client.league(league), dict[str, Any]()
    for change in changes:
        if "=" in change:
            key, fields = setting(change)
            for part in reversed(key.strip().split(".")):
                fields = {part: fields}
        else:
            fields = read_toml(Path(change))
        for fixed in fields.keys() & {"game", "options", "plugin"}:
            if fields.pop(fixed) != getattr(known, fixed):
                raise BadInput(f"a league's `{fixed}` cannot change; make a new league")
        settings = overlaid(
            settings, {k: v for k, v in fields.items() if k not in ("name", "public")}
        )
    now = client.retune(league, settings).settings
    click.echo(f"Retuned {league}. Its jobs take that up with their next parts.")
    for name, learner in now.learners.items():
        for section, own in learner.model_dump(exclude={"role"}).items():
            for key in own.keys() & settings.get(section, {}).keys():
                click.echo(f"Note: {name} has its own; change learners.{name}.{section}.{key}")
    players = {"*", *now.learners, *(each.player for each in client.snapshots(league))}
    for name in sorted(set(now.opponents.players) - players):
        click.echo(f"Note: opponents.players has {name!r}, who has no snapshot yet")


@click.command()
@click.argument("league")
@options.role
@options.as_json
@options.with_client
def health(client: "Client", league: str, role: str | None, as_json: bool) -> None:
    """Say what may be wrong with a league's training, and what to do about it."""
    from selfplay_cli.tables import show

    spec = client.league(league).spec
    roles = [each.name for each in spec.roles] if spec and not role else [role]
    found = [(name, each) for name in roles for each in client.health(league, name)]
    if as_json or not found:
        return show([each for _, each in found], {}, as_json, "Nothing looks wrong.")
    for name, each in found:
        click.echo(f"{f'{name}: ' * (len(roles) > 1)}{each.message}\n  {each.remedy}")
    return None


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
    from selfplay_league.records import parse
    from selfplay_league.wire.jobs import ExploitRequest, ExploitResult

    target = find_snapshot(client, snapshot, league, role)
    asked = parse(
        ExploitRequest, request | {"snapshot": target.name, "role": target.role}, "exploit"
    )
    job = client.start(target.league, asked)
    with farewell(f"Job {job.id} goes on. To end it: selfplay jobs cancel {job.id}"):
        result = waiting.follow(client, job.id).result
    assert isinstance(result, ExploitResult)
    if as_json:
        return click.echo(result.model_dump_json(indent=2))
    score, wins = result.score, result.win_rate
    click.echo(
        f"After {result.steps:,} steps against {result.target}, over {result.matches:,} matches:"
    )
    click.echo(f"  the attacker scores {score.mean:.3f} (95%: {score.low:.3f} to {score.high:.3f})")
    if wins:
        click.echo(f"  and wins {wins.mean:.1%} (95%: {wins.low:.1%} to {wins.high:.1%})")
    click.echo("A longer attack may win more. Some of its best matches:")
    for id in result.replays:
        click.echo(f"  {client.url}/matches/{id}    selfplay replay {id}")
    return None


COMMANDS = [run, pause, resume, retune, health, exploit]
