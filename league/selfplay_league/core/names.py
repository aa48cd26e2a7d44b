"""What may be a name, and what to say about one that is not known."""

import difflib
import re
from collections.abc import Iterable

from selfplay_league.core.errors import BadInput

DEFAULT_LEARNER = "main"
DEFAULT_CANDIDATE = "candidate"  # the player whose uploads the gate tests
RANDOM_BOT = "random"
BEST = "best"  # in place of a snapshot's name: the leader, unless a player is called so

_LONGEST = 64
_MOST_LISTED = 12


def check_name(name: str, what: str = "name") -> str:
    """Return a league's or player's name if it is safe in a URL and in `player@number`."""
    if not 0 < len(name) <= _LONGEST:
        raise BadInput(f"a {what} has 1 to {_LONGEST} characters, not {len(name)}")
    if stray := re.search(r"^[.-]|[^\w.-]", name):
        found = "a slash" if stray[0] in "/\\" else repr(stray[0])
        raise BadInput(
            f"the {what} {name!r} has {found} at position {stray.start() + 1}; "
            "use letters, digits and '_', or '.' and '-' after the first character"
        )
    return name


def unknown(what: str, name: str, known: Iterable[str]) -> str:
    """Say that `name` is not known, and suggest the nearest one that is."""
    choices = sorted(known)
    message = f"unknown {what} {name[:100]!r}"
    by_lower = {choice.lower(): choice for choice in choices}
    if nearest := difflib.get_close_matches(name[:100].lower(), by_lower, n=1):
        return f"{message}; did you mean {by_lower[nearest[0]]!r}?"
    if 0 < len(choices) <= _MOST_LISTED:
        return f"{message}; choose from {', '.join(choices)}"
    return message
