"""From a table's matches to rounds that can be rated, with one spelling for each name."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from selfplay_league.core.errors import BadInput, TooLarge
from selfplay_league.ratings.arrays import Ints
from selfplay_league.results.grouping import firsts_alike
from selfplay_league.results.matches import (
    ImportedMatch,
    ImportedRound,
    PackedMatches,
    PackedRounds,
    match_from_plain,
    plain_match,
    renamed,
)
from selfplay_league.results.packed import merge_sorted
from selfplay_league.results.table import ResultsTable

# A refit's memory grows with the square of the first two, and in step with the last.
MOST_PLAYERS = 10_000
_MOST_SEATS = 1024
_MOST_PAIRS = 30_000_000


def in_rounds(table: ResultsTable, matches: PackedMatches) -> PackedRounds:
    """A match that names no round is one by itself."""
    roles = _roles(table, matches)
    firsts = _firsts_of_rounds(matches, roles)
    if np.any(firsts[1:] < firsts[:-1]):
        in_order = merge_sorted(
            (int(firsts[index]), index, plain_match(match)) for index, match in enumerate(matches)
        )
        matches = PackedMatches(match_from_plain(plain) for _, _, plain in in_order)
    sizes = np.bincount(firsts)
    rounds = PackedRounds(matches, sizes[sizes > 0], roles)
    _check_size(table, rounds)
    for round in rounds:
        _check_round(table, round)
    return rounds


def _firsts_of_rounds(matches: PackedMatches, roles: dict[str, str]) -> Ints:
    """For each match, the index of the first one of its round."""
    return firsts_alike(
        f"{roles[match.role]}\t{match.round.casefold()}" if match.round else None
        for match in matches
    )


def _roles(table: ResultsTable, matches: Sequence[ImportedMatch]) -> dict[str, str]:
    """Each spelling of a role, with the first of them."""
    spellings = dict.fromkeys(match.role for match in matches)
    if "" in spellings and len(spellings) > 1:
        blank = next(match for match in matches if not match.role)
        raise BadInput(
            f"{table.where(blank.row)}: the 'role' cell is empty, though other rows name a role; "
            "fill it in, or pass --ignore role to rate all rows together"
        )
    first = {role.casefold(): role for role in reversed(spellings)}
    return {role: first[role.casefold()] for role in spellings}


def _check_size(table: ResultsTable, rounds: PackedRounds) -> None:
    names = set()
    seat_names = set()
    for match in rounds.matches:
        for place in match.places:
            names.add(place.player)
            seat_names.add(place.seat)
    players = len(names)
    if players > MOST_PLAYERS:
        raise TooLarge(f"the file has {players:,} players, and {MOST_PLAYERS:,} is the most")
    seats = len(seat_names - {None})
    if seats > _MOST_SEATS:
        raise TooLarge(f"the file names {seats:,} seats, and {_MOST_SEATS:,} is the most")
    pairs = 0
    for round in rounds:
        alone = 0  # sides with no rival in their match are compared with each other
        for match in round.matches:
            sides = len({place.team or place.player for place in match.places})
            pairs += sides * (sides - 1) // 2 + (alone if sides == 1 else 0)
            alone += sides == 1
        if pairs > _MOST_PAIRS:
            where = table.where(round.matches[0].row)
            raise TooLarge(f"{where}: the file passes {_MOST_PAIRS:,} pairs of rivals")


def _check_round(table: ResultsTable, round: ImportedRound) -> None:
    for match in round.matches:
        first = match.places[0]
        if len(round.matches) == len(match.places) == 1:
            raise BadInput(
                f"{table.where(match.row)}: {first.player[:40]!r} has nobody to be compared with"
            )
        # A team may be several copies of one player.
        seated = [(place.player, place.seat) for place in match.places if not place.team]
        if len(set(seated)) < len(seated):
            [((player, _), _)] = Counter(seated).most_common(1)
            raise BadInput(f"{table.where(match.row)}: {player!r} is in this match twice")


def in_usual_spelling(matches: PackedMatches) -> PackedMatches:
    """`ADA` is `Ada`, in the commoner spelling, unless the two meet."""
    counts = Counter(place.player for match in matches for place in match.places)
    usual = {name.casefold(): name for name, _ in reversed(counts.most_common())}
    if len(usual) == len(counts):
        return matches
    distinct: set[str] = set()
    for match in matches:
        folded = Counter(name.casefold() for name in {place.player for place in match.places})
        distinct.update(name for name, spellings in folded.items() if spellings > 1)
    names = {name: usual[name.casefold()] for name in counts if name.casefold() not in distinct}
    return PackedMatches(renamed(match, names) for match in matches)
