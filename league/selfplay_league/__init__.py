"""The library: games, policies, training and ratings, usable with no server."""

from pkgutil import resolve_name
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from selfplay_league.client.own_server import local_server
    from selfplay_league.standalone.loading import load_policy

__all__ = ["load_policy", "local_server"]

# Each is loaded when it is first used, since importing any module of ours runs this one.
_HOMES = {
    "load_policy": "selfplay_league.standalone.loading",
    "local_server": "selfplay_league.client.own_server",
}


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return resolve_name(f"{_HOMES[name]}:{name}")
