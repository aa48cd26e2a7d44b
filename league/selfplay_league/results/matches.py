"""What every layout is read into."""

import itertools
from array import array
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from selfplay_league.ratings.rounds import Scores
from selfplay_league.results.packed import BLOCK_ITEMS, Packed


class Place(NamedTuple):
    """One player's part in a match."""

    player: str
    score: float
    """The higher wins. Where the file's lower score does, this is its negative."""
    seat: str | None = None
    team: str | None = None


class ImportedMatch(NamedTuple):
    """Text that the file leaves out is empty."""

    places: Sequence[Place]
    row: int
    """The index of its first row in the table."""
    label: str = ""
    round: str = ""
    role: str = ""
    date: str = ""


def with_ids(match: ImportedMatch, ids: Mapping[str, int]) -> Scores:
    """With these ids for its players' names."""
    return Scores(
        lineup=[ids[place.player] for place in match.places],
        scores=[place.score for place in match.places],
        rated=list(range(len(match.places))),
    )


def plain_match(match: ImportedMatch) -> tuple[Any, ...]:
    return ([tuple(place) for place in match.places], *match[1:])


def match_from_plain(plain: tuple[Any, ...]) -> ImportedMatch:
    # Their own constructors take twice as long, and each pass over a file calls this for all of it.
    places = [tuple.__new__(Place, place) for place in plain[0]]
    return tuple.__new__(ImportedMatch, (places, *plain[1:]))


class PackedMatches(Packed[ImportedMatch]):
    def _to_plain(self, items: list[ImportedMatch]) -> list[Any]:
        return list(map(plain_match, items))

    def _from_plain(self, plain: list[Any]) -> list[ImportedMatch]:
        return list(map(match_from_plain, plain))


class ImportedRound(NamedTuple):
    role: str
    matches: Sequence[ImportedMatch]

    def with_ids(self, ids: Mapping[str, int]) -> Iterator[Scores]:
        return (with_ids(match, ids) for match in self.matches)


class PackedRounds:
    """A file's rounds, to be gone through any number of times."""

    def __init__(
        self, matches: PackedMatches, sizes: Iterable[int], roles: Mapping[str, str]
    ) -> None:
        """`matches` are in the order of their rounds. `roles` has a round's by its matches'."""
        self.matches = matches
        self._sizes = array("I", sizes)
        self._roles = roles

    def __iter__(self) -> Iterator[ImportedRound]:
        left = iter(self.matches)
        start = 0
        for size in self._sizes:
            own: Sequence[ImportedMatch]
            if size <= BLOCK_ITEMS:
                own = list(itertools.islice(left, size))
            else:
                own = self.matches[start : start + size]
                next(itertools.islice(left, size, size), None)
            yield ImportedRound(self._roles[own[0].role], own)
            start += size

    def with_matches(self, matches: Iterable[ImportedMatch]) -> "PackedRounds":
        """The same rounds, with each match changed."""
        return PackedRounds(PackedMatches(matches), self._sizes, self._roles)


def renamed(match: ImportedMatch, names: Mapping[str, str]) -> ImportedMatch:
    """With other spellings for the players that `names` has."""
    places = [each._replace(player=names.get(each.player, each.player)) for each in match.places]
    return match._replace(places=places)
