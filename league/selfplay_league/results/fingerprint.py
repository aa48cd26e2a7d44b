"""A key for what a file says, whatever its encoding, layout, letter case or order."""

import hashlib
import itertools
import re
from collections.abc import Iterable, Mapping

from selfplay_league.results.dates import MONTHS, other_readings, read_dates, serial_date
from selfplay_league.results.matches import ImportedMatch, ImportedRound, PackedRounds
from selfplay_league.results.packed import merge_sorted

_PREFIX = "2:"  # which the keys of release 0.1.0 lack


def fingerprint(rounds: PackedRounds) -> str:
    """Labels and dates count, since they tell today's 1-0 from yesterday's."""
    return _PREFIX + _digest(rounds, read_dates(_date_cells(rounds)))


def fingerprints_with_other_dates(rounds: PackedRounds) -> list[str]:
    """The keys of files that may have these days or others, as 03/04/2024 has for 2024-03-04."""
    dates = read_dates(_date_cells(rounds))
    return [_PREFIX + _digest(rounds, other) for other in other_readings(dates)]


def is_first_release(key: str) -> bool:
    return not key.startswith(_PREFIX)


def first_release_fingerprint(rounds: PackedRounds) -> str:
    """The key that release 0.1.0 gave these rounds. Leagues hold such keys, so it cannot change."""
    return _digest(rounds, {cell: _sorted_parts(cell) for cell in _date_cells(rounds)})


def _date_cells(rounds: PackedRounds) -> set[str]:
    return {match.date for match in rounds.matches}


def _digest(rounds: PackedRounds, dates: Mapping[str, object]) -> str:
    spelt = {cell: str(date) for cell, date in dates.items()}
    labels_tell = _tell(match.label for match in rounds.matches)
    rounds_tell = _tell(match.round for match in rounds.matches)

    def describe(match: ImportedMatch) -> str:
        # No name or label has a control character, so these separators are safe.
        label = match.label.lstrip("0") if labels_tell else ""
        round = match.round.lstrip("0") if rounds_tell else ""
        # Spreadsheets keep only 15 digits, and adding 0 makes -0.0 into 0.0.
        places = [
            f"{player}\t{score + 0:.12g}\t{seat or ''}\t{team or ''}".casefold()
            for player, score, seat, team in match.places
        ]
        context = f"{label}\t{round}\t{match.role}".casefold()
        return "\t".join([context, spelt[match.date], *sorted(places)])

    def describe_round(round: ImportedRound) -> str:
        return "\r".join(sorted(map(describe, round.matches)))

    digest = hashlib.sha256()
    for number, described in enumerate(merge_sorted(map(describe_round, rounds))):
        if number:
            digest.update(b"\n")
        digest.update(described.encode())
    return digest.hexdigest()


def _tell(labels: Iterable[str]) -> bool:
    """Labels that only count up from 1 say no more than their absence would."""
    changing = (label for label, _ in itertools.groupby(labels))
    in_order = merge_sorted(
        (len(label.lstrip("0")), label.lstrip("0"), label) for label in changing
    )
    distinct = (number for (_, number, _), _ in itertools.groupby(in_order))
    return any(number != str(count) for count, number in enumerate(distinct, 1))


def _sorted_parts(cell: str) -> list[int]:
    """A date as release 0.1.0 took it, which is the same for 03-04 and for 04-03."""
    if re.fullmatch(r"\d{5}", cell):
        cell = serial_date(cell)
    numbers = re.findall(r"\d+", cell)
    parts = [int(digits[-2:] if len(digits) == 4 else digits[:18]) for digits in numbers]
    parts += [number for number, month in enumerate(MONTHS, 1) if month in cell.lower()]
    return sorted(filter(None, parts))
