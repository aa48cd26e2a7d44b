"""What every layout is read into."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from selfplay_league.ratings.rounds import Scores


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


class Round(NamedTuple):
    role: str
    matches: list[ImportedMatch]

    def numbered(self, ids: Mapping[str, int]) -> list[Scores]:
        """Its matches, with these ids for its players' names."""
        return [
            Scores(
                lineup=[ids[place.player] for place in match.places],
                scores=[place.score for place in match.places],
                rated=list(range(len(match.places))),
            )
            for match in self.matches
        ]


def renamed(match: ImportedMatch, names: Mapping[str, str]) -> ImportedMatch:
    """With other spellings for the players that `names` has."""
    places = [each._replace(player=names.get(each.player, each.player)) for each in match.places]
    return match._replace(places=places)
