"""The command that a CI job ends with."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from selfplay_cli import options
from selfplay_cli.upload_flags import FLAGS, upload_options
from selfplay_league.core.errors import NotFound, SelfplayError
from selfplay_league.core.names import DEFAULT_CANDIDATE

if TYPE_CHECKING:
    from selfplay_league.client import Client
    from selfplay_league.wire.jobs import GateRequest, GateResult

_STATUS = {"pass": 0, "fail": 1, "undecided": 2}


@contextmanager
def _errors_exit_3() -> Iterator[None]:
    try:
        yield
    except (SelfplayError, click.UsageError) as error:
        message = error.format_message() if isinstance(error, click.UsageError) else str(error)
        click.echo(f"error: {message}", err=True)
        raise SystemExit(3) from None


class _Gate(click.Command):
    """An error must not be taken for a verdict."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        with _errors_exit_3():
            return super().parse_args(ctx, args)

    def invoke(self, ctx: click.Context) -> Any:
        with _errors_exit_3():
            return super().invoke(ctx)


@click.command(cls=_Gate)
@click.argument("candidate")
@click.option("--against", required=True, metavar="SNAPSHOT", help="The one to beat.")
@options.league
@click.option("--player", help="Whose upload a file becomes. Unset: the token's, or `candidate`.")
@click.option(
    "--promote/--no-promote",
    default=None,
    help="Put a file that passes on the leaderboard. Unset: yes, with an admin's token.",
)
@click.option("--elo0", type=float, help="A candidate this far ahead, or less, should fail.")
@click.option("--elo1", type=float, help="One this far ahead, or more, should pass.")
@click.option("--alpha", type=float, help="The chance that one at --elo0 passes.")
@click.option("--beta", type=float, help="The chance that one at --elo1 fails.")
@click.option("--max-pairs", type=int, help="Pairs of games after which it is undecided.")
@options.role
@options.seed
@upload_options
@options.as_json
@options.with_client
def gate(
    client: "Client",
    candidate: str,
    against: str,
    league: str | None,
    player: str | None,
    promote: bool | None,
    role: str | None,
    as_json: bool,
    **flags: Any,
) -> None:
    """Test whether CANDIDATE is better, in as few unrated games as that takes.

    Exits 0 if it passes, 1 if it fails, 2 if undecided, and 3 on an error. A snapshot is named
    like main@12, by its id, by its player for the newest, or as best. CANDIDATE may also be a file.
    The test's own flags default to the league's [gate] table. In a league whose rating.measure is
    `score`, the test is of the size of the score, and --elo0 and --elo1 are normalised Elo.
    """
    from selfplay_cli import waiting
    from selfplay_cli.lookup import find_snapshot
    from selfplay_cli.uploading import upload
    from selfplay_league.core.records import parse
    from selfplay_league.wire.jobs import GateRequest, GateResult

    upload_flags = {name: flags.pop(name) for name in FLAGS}
    token = client.own_token()
    is_file = Path(candidate).is_file()
    if token.scope == "gate":  # it may list nothing, so the server looks the names up
        league = league or token.league
    else:
        baseline = find_snapshot(client, against, league, role)
        league = baseline.league
        role = baseline.role
        against = baseline.name
    assert league is not None
    if is_file:
        player = player or token.player or DEFAULT_CANDIDATE
        file = Path(candidate)
        sent = upload(client, league, player, file, role, upload_flags, candidate=True)
        candidate = sent.name
    elif token.scope != "gate":
        try:
            candidate = find_snapshot(client, candidate, league, role).name
        except NotFound as error:
            raise NotFound(f"no such file, and {error}") from None
    elif candidate.partition("@")[0] != token.player:
        raise NotFound(f"no such file, and {candidate!r} is no candidate of this token's")
    if promote is None:
        promote = is_file and token.scope == "admin"
    fields = client.league(league).settings.gate.model_dump()
    fields |= {name: value for name, value in flags.items() if value is not None}
    fields |= {"candidate": candidate, "against": against, "role": role, "promote": promote}
    test = parse(GateRequest, fields, "gate")
    result = waiting.finished(client, league, test).result
    assert isinstance(result, GateResult)
    click.echo(result.model_dump_json(indent=2) if as_json else _report(result, test))
    raise SystemExit(_STATUS[result.verdict])


def _report(result: "GateResult", test: "GateRequest") -> str:
    unit = "normalised Elo" if result.margin else "Elo"
    lines = [
        f"{result.verdict}: {result.candidate} against {result.against}, "
        f"{result.lead} over {result.pairs:,} pairs of games",
        f"log-likelihood ratio {result.llr:.2f} (fails at {result.fail_at:.2f}, "
        f"passes at {result.pass_at:.2f}), for {test.elo1:g} {unit} against {test.elo0:g}",
    ]
    if result.margin:
        lines.append(
            f"the margin's 95% interval is {result.margin.low:+.3g} to {result.margin.high:+.3g}; "
            f"wins, which this test does not count, give {result.elo:+.0f} Elo"
        )
    else:
        bins = ", ".join(map(str, result.bins))
        lines.append(f"pairs in which it scored 0, 0.5, 1, 1.5 and 2: {bins}")
    return "\n".join(lines)
