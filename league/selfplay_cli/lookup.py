"""From what a person calls a snapshot to the snapshot."""

from collections.abc import Iterable, Sequence

from selfplay_cli.text import print_note
from selfplay_league.client import Client
from selfplay_league.core.errors import BadInput, NotFound
from selfplay_league.core.names import BEST, unknown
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
    own = [each for each in known if each.player == name]
    found = (
        [each for each in known if each.name == name]
        or list(in_play(own, name).values())
        or [each for each in known if str(each.id) == name]
        or _newest_candidates(own)
    )
    if own and not found:
        raise NotFound(f"{name} has no active snapshot: {own[-1].fate}")
    if not found:
        raise NotFound(unknown("snapshot", name, {each.name for each in known}))
    if len({each.league for each in found}) > 1:
        raise BadInput(f"several leagues have a {name}; choose one with --league")
    if len(found) > 1:
        raise BadInput(f"several roles have a {name}; choose one with --role")
    [meant] = found
    siblings = [each for each in own if (each.league, each.role) == (meant.league, meant.role)]
    if siblings and siblings[-1].state == "rejected":
        print_note(f"{name} means {meant.name}, since {siblings[-1].fate}")
    return meant


def _newest_candidates(snapshots: Iterable[Snapshot]) -> list[Snapshot]:
    """For each league and role, the newest that a gate tested and did not promote."""
    tested = [each for each in snapshots if each.is_candidate and each.state == "retired"]
    return list({(each.league, each.role): each for each in tested}.values())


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
