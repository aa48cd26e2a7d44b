"""Playing against a snapshot, in the terminal."""

import shlex
from typing import TYPE_CHECKING

import click

from selfplay_cli import options
from selfplay_cli.interrupts import interrupt_message
from selfplay_league.core.errors import BadInput
from selfplay_league.core.names import BEST
from selfplay_league.core.printable import printable

if TYPE_CHECKING:
    from selfplay_league.client import Client
    from selfplay_league.wire.exhibitions import Insight


@click.command()
@click.argument("league")
@click.argument("snapshots", nargs=-1)
@click.option("--seat", help="Yours, by its name, like player_1. Unset: the first.")
@options.seed
@click.option(
    "--show-policy",
    is_flag=True,
    help="Show probabilities and values, where they give away nothing that is hidden.",
)
@click.option("--reveal", is_flag=True, help="Show the other seats' too, even where they do.")
@click.option("--resume", metavar="KEY", help="Go on with a match that you left.")
@options.with_client
def play(
    client: "Client",
    league: str,
    snapshots: tuple[str, ...],
    seat: str | None,
    seed: int | None,
    show_policy: bool,
    reveal: bool,
    resume: str | None,
) -> None:
    """Take a seat against a snapshot, or `best` if you name none. The match is not rated."""
    from selfplay_cli.exhibition import play_out
    from selfplay_league.core.records import parse
    from selfplay_league.wire.exhibitions import ExhibitionRequest

    if resume and (snapshots or seat or seed is not None):
        raise click.UsageError("a match that is resumed has its own snapshots, seat and seed")
    if resume:
        exhibition = client.exhibition(league, resume)
    else:
        asked = {"against": snapshots or [BEST], "seat": seat, "seed": seed}
        exhibition = client.start_exhibition(league, parse(ExhibitionRequest, asked, "play"))

    insight: Insight = "none"
    if reveal:
        insight = "all"
    elif show_policy:
        insight = "fair"
    server = ["--url", client.url] if options.typed_flags("url") else []
    command = shlex.join(["selfplay", "play", league, "--resume", exhibition.key, *server])
    farewell = f"\nYou have left the match. To go on: {command}"
    with interrupt_message(farewell):
        exhibition = play_out(client, exhibition, insight)
    if exhibition.state == "failed":
        raise BadInput(printable(exhibition.verdict or "", " "))
    click.echo(printable(exhibition.verdict, " ") if exhibition.verdict else farewell)
