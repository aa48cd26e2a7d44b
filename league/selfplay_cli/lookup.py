"""From what a person calls a snapshot to the snapshot."""

from collections.abc import Iterable, Sequence

import click

from selfplay_league.client import Client
from selfplay_league.core.errors import BadInput, NotFound
from selfplay_league.core.names import BEST, unknown
from selfplay_league.core.printable import printable
from selfplay_league.wire.leagues import IN_PLAY, Snapshot


def find_snapshot(client: Client, name: str, league: str | None, role: str | None) -> Snapshot:
    """By its name, its id, its player for the newest, or as `best`.

    With no league, it is looked for in all of them.
    """
    leagues = [league] if league else [each.name for each in client.leagues()]
    known = [
        snapshot
        for each in leagues
        for snapshot in client.snapshots(each)
        if role in (None, snapshot.role)
    ]
    if name == BEST and not any(each.player == BEST for each in known):
        return _leader(client, leagues, role)
    found = [each for each in known if each.name == name] or list(in_play(known, name).values())
    found = found or [each for each in known if str(each.id) == name]
    own = [each for each in known if each.player == name]
    candidates = [each for each in own if each.is_candidate and each.state == "retired"]
    found = found or list({(each.league, each.role): each for each in candidates}.values())
    if own and not found:
        raise NotFound(f"{name} has no active snapshot: {own[-1].fate}")
    if not found:
        raise NotFound(unknown("snapshot", name, {each.name for each in known}))
    if len({each.league for each in found}) > 1:
        raise BadInput(f"several leagues have a {name}; choose one with --league")
    if len(found) > 1:
        raise BadInput(f"several roles have a {name}; choose one with --role")
    [meant] = found
    last = [each for each in own if (each.league, each.role) == (meant.league, meant.role)][-1:]
    if last and last[0].state == "rejected":
        click.echo(printable(f"Note: {name} means {meant.name}, since {last[0].fate}"), err=True)
    return meant


def _leader(client: Client, leagues: Sequence[str], role: str | None) -> Snapshot:
    if not leagues:
        raise NotFound(f"there is no league yet, and so no {BEST} snapshot")
    if len(leagues) > 1:
        raise BadInput(f"each league has its own {BEST}; choose one with --league")
    return client.snapshot_named(leagues[0], BEST, role)


def in_play(known: Iterable[Snapshot], player: str) -> dict[tuple[str, str | None], Snapshot]:
    """By league and role, the player's newest that is pending or active."""
    return {
        (each.league, each.role): each
        for each in known
        if each.player == player and each.state in IN_PLAY
    }
