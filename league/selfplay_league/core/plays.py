"""How a snapshot turns its network into moves: `sampling`, `greedy`, or such as `search-100`."""

import re
from typing import Annotated

from pydantic import AfterValidator

from selfplay_league.core.errors import BadInput

SAMPLING = "sampling"
GREEDY = "greedy"
MOST_SIMULATIONS = 10_000

_SEARCH = re.compile("search-([1-9][0-9]{0,8})")


def simulations_of(plays: str) -> int:
    """For each move. Zero if it does not search."""
    search = _SEARCH.fullmatch(plays)
    return int(search[1]) if search else 0


def check_within_limit(plays: str, most_simulations: int) -> None:
    """For a snapshot that enters a league from outside its training."""
    if simulations_of(plays) > most_simulations:
        raise BadInput(
            f"it plays by `{plays}`, but the league's submissions.simulations allows at most "
            f"{most_simulations}; choose another way with `plays`"
        )


def _valid(plays: str) -> str:
    if plays not in (SAMPLING, GREEDY) and not 1 <= simulations_of(plays) <= MOST_SIMULATIONS:
        raise ValueError(
            f"a snapshot plays by `sampling`, `greedy` or `search-N`, with N simulations from 1 to "
            f"{MOST_SIMULATIONS}, and not by {plays!r:.60}"
        )
    return plays


Plays = Annotated[str, AfterValidator(_valid)]
