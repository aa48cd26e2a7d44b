"""From what a person calls a snapshot to the snapshot."""

from selfplay_league.client import Client
from selfplay_league.errors import BadInput, NotFound
from selfplay_league.names import unknown
from selfplay_league.wire.leagues import Snapshot


def find_snapshot(client: Client, name: str, league: str | None, role: str | None) -> Snapshot:
    """By its name, its id, or its player for the newest. With no league, in any that has it."""
    leagues = [league] if league else [each.name for each in client.leagues()]
    known = [s for each in leagues for s in client.snapshots(each) if role in (None, s.role)]
    newest = {
        (each.league, each.role): each
        for each in known
        if each.player == name and each.state in ("pending", "active")
    }
    found = [each for each in known if each.name == name] or list(newest.values())
    found = found or [each for each in known if str(each.id) == name]
    if not found:
        raise NotFound(unknown("snapshot", name, {each.name for each in known}))
    if len({each.league for each in found}) > 1:
        raise BadInput(f"several leagues have a {name}; choose one with --league")
    if len(found) > 1:
        raise BadInput(f"several roles have a {name}; choose one with --role")
    return found[0]
