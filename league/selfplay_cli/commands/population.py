"""The command that shows a league's population."""

from typing import TYPE_CHECKING

import click

from selfplay_cli import options
from selfplay_league.core.errors import BadInput, NotFound
from selfplay_league.core.names import unknown

if TYPE_CHECKING:
    from selfplay_league.client import Client


@click.command()
@click.argument("league")
@click.option("--history", is_flag=True, help="Every start, contest, copy and retune instead.")
@click.option("--lineage", metavar="MEMBER", help="The values that led to its weights instead.")
@click.option("--role", help="Only this role's.")
@options.as_json
@options.with_client_or_folder
def population(
    client: "Client",
    league: str,
    history: bool,
    lineage: str | None,
    role: str | None,
    as_json: bool,
) -> None:
    """Show a population's members, the settings that each has now, and whom it descends from."""
    from selfplay_cli.population_tables import show_events, show_members

    if history and lineage:
        raise BadInput("give --history or --lineage, not both")
    if_empty = f"No member has started. To train them all: selfplay run {league}"
    if not client.league(league).settings.population.exists:
        if_empty = f"{league} has no [population] in its league file."
    if history:
        show_events(client.population_history(league, role), as_json, if_empty)
        return
    members = client.population(league, role)
    if not lineage:
        show_members(members, as_json, if_empty)
        return
    if members and lineage not in {each.player for each in members}:
        raise NotFound(unknown("member", lineage, {each.player for each in members}))
    events = [event for each in members if each.player == lineage for event in each.lineage]
    show_events(events, as_json, if_empty)
