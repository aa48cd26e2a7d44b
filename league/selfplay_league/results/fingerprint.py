"""A key for what a file says, whatever its encoding, layout, letter case or order."""

import datetime
import hashlib
import re
from collections.abc import Sequence
from functools import lru_cache

from selfplay_league.results.lines import Line
from selfplay_league.results.text import MONTHS

_DAY_ZERO = datetime.date(1899, 12, 30)  # of a spreadsheet's serial dates


def fingerprint(rounds: Sequence[Sequence[Sequence[Line]]]) -> str:
    """Labels and dates count, since they tell today's 1-0 from yesterday's."""
    contexts = [match[0].context for round in rounds for match in round]
    by_match = _telling({context.match for context in contexts})
    by_round = _telling({context.round for context in contexts})

    def describe(match: Sequence[Line]) -> str:
        _, label, round, role, date = match[0].context
        label, round = label.lstrip("0") * by_match, round.lstrip("0") * by_round
        # Spreadsheets keep only 15 digits. No label has a control character.
        places = [f"{e.player}\t{e.score + 0:.12g}\t{e.seat}\t{e.team}".casefold() for e in match]
        return "\t".join([f"{label}\t{round}\t{role}".casefold(), _date(date), *sorted(places)])

    described = sorted("\r".join(sorted(map(describe, round))) for round in rounds)
    return hashlib.sha256("\n".join(described).encode()).hexdigest()


def _telling(labels: set[str]) -> bool:
    """Labels that only count up from 1 say no more than their absence would."""
    return {label.lstrip("0") for label in labels} != {str(n + 1) for n in range(len(labels))}


@lru_cache(2**12)
def _date(cell: str) -> str:
    """A date's parts, which spreadsheets write in any order, by name, or as a count of days."""
    if re.fullmatch(r"\d{5}", cell):
        cell = str(_DAY_ZERO + datetime.timedelta(int(cell)))
    parts = [
        int(digits[-2:] if len(digits) == 4 else digits[:18]) for digits in re.findall(r"\d+", cell)
    ]
    parts += [number for number, month in enumerate(MONTHS, 1) if month in cell.lower()]
    return str(sorted(filter(None, parts)))
