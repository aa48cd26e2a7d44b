"""Keeping account of a table's columns: which are spoken for, which were read, and as what."""

import re
import shlex
from collections.abc import Iterable, Sequence

from selfplay_league.core.errors import BadInput
from selfplay_league.core.names import unknown
from selfplay_league.core.printable import printable
from selfplay_league.results.headings import word
from selfplay_league.results.meanings import ColumnMeanings
from selfplay_league.results.table import Column, ResultsTable

_MOST_LISTED = 10


class ColumnAccount:
    """What the user has said of a column comes first. The others are found by their headings."""

    def __init__(self, table: ResultsTable, meanings: ColumnMeanings) -> None:
        self.table = table
        self.lower_is_better = meanings.lower_is_better
        self.read: dict[str, list[Column]] = {}
        """The columns that have been read so far, by their meaning."""
        self.zero_is_draw = False
        """Set once a column of results turns out to have a -1."""
        self.scores_negated = False
        """Set once scores are read of which the lower wins."""
        self.teams = [
            self._team(team) for entry in meanings.teams for team in self._split(entry, ",")
        ]
        self._said = {"teams": [column for team in self.teams for column in team]}
        for meaning, entries in _entries(meanings).items():
            if meaning != "teams":
                headings = [heading for entry in entries for heading in self._split(entry, ",")]
                self._said[meaning] = [
                    column for heading in headings for column in self._named(heading, meaning)
                ]
        self._refuse_two_meanings()
        spoken_for = {column for columns in self._said.values() for column in columns}
        self.unread = [column for column in table.columns if column not in spoken_for]
        """The columns that nothing has been said of, and that nothing has read so far."""

    def said(self, meaning: str) -> list[Column]:
        return self._said.get(meaning, [])

    def find(self, words: Iterable[str]) -> Column | None:
        """The unread column that has the earliest of these words."""
        by_word = {column.word: column for column in reversed(self.unread)}
        return next((by_word[each] for each in words if each in by_word), None)

    def take(self, meaning: str, columns: Sequence[Column]) -> None:
        """Record that these are read with this meaning."""
        for column in columns:
            if where := self.table.nested.get(column.position):
                raise BadInput(
                    f"{where}: {column} must be a single value, not a list or an object; "
                    f"if it is not needed, pass {option('ignore', [column])}"
                )
            self.read.setdefault(meaning, []).append(column)
        taken = set(columns)
        self.unread = [column for column in self.unread if column not in taken]

    def take_one(self, meaning: str, words: Iterable[str] = ()) -> Column | None:
        """The column that was said to have this meaning, or else one that has a word for it."""
        said = self.said(meaning)
        if len(said) > 1:
            raise BadInput(f"--{meaning} takes one column in this file, not {listed(said)}")
        column = said[0] if said else self.find(words)
        if column is None:
            return None
        self.take(meaning, [column])
        if not said and self.find([column.word]):
            raise self.refusal(f"two columns are named {column}; rename one")
        return column

    def refusal(self, problem: str) -> BadInput:
        return BadInput(f"{self.table.header_where}: {problem}")

    def passed_over(self) -> list[Column]:
        columns = sorted({*self.unread, *self.said("ignore")})
        return [column for column in columns if column.heading]

    def refuse_unused_meanings(self) -> None:
        """What the user has said must have had its effect."""
        read = {column for columns in self.read.values() for column in columns}
        for meaning, columns in self._said.items():
            if meaning != "ignore" and not read.issuperset(columns):
                raise BadInput(f"{option(meaning, columns)} has no use in this file's layout")
        if self.lower_is_better and "scores" not in self.read:
            raise BadInput("--lower-is-better is about scores, and none were read; pass --scores")

    def _split(self, entry: str, separator: str) -> list[str]:
        """A heading that has the separator in it stays whole."""
        if any(column.heading == entry for column in self.table.columns):
            return [entry]
        return [part.strip() for part in entry.split(separator)]

    def _team(self, team: str) -> list[Column]:
        members = self._split(team, "+")
        words = {column.word for column in self.table.columns}
        if word(team) not in words and "+" not in team:
            members = team.split() or members  # a + that is typed into a URL arrives as a space
        return [column for member in members for column in self._named(member, "teams")]

    def _named(self, heading: str, meaning: str) -> list[Column]:
        columns = self.table.columns
        found = [column for column in columns if column.heading == heading]
        found = found or [column for column in columns if column.word == word(heading) != ""]
        if not found:
            headings = [printable(column.heading[:40]) for column in columns if column.heading]
            raise BadInput(f"--{meaning}: {unknown('column', heading, headings)}")
        if len(found) > 1 and meaning != "ignore":
            raise self.refusal(f"two columns are named {found[0]}; rename one")
        return found

    def _refuse_two_meanings(self) -> None:
        """A winner may be one of the players' columns, and a label may be made of anything."""
        first: dict[Column, str] = {}
        for meaning, columns in self._said.items():
            if meaning in ("winner", "match"):
                continue
            for column in columns:
                if column in first:
                    raise BadInput(f"{column} is named in --{first[column]} and in --{meaning}")
                first[column] = meaning


def expected_words(meanings: ColumnMeanings) -> set[str]:
    """The words of the headings that the user has named, by which the header can be found."""
    entries = [entry for entries in _entries(meanings).values() for entry in entries]
    return {word(heading) for entry in entries for heading in re.split("[,+]", entry)}


def _entries(meanings: ColumnMeanings) -> dict[str, list[str]]:
    said = meanings.model_dump(exclude={"lower_is_better"}, exclude_none=True)
    return {name: [value] if isinstance(value, str) else value for name, value in said.items()}


def listed(columns: Sequence[Column]) -> str:
    """As in `'a', 'b' and 'c'`."""
    names = [str(column) for column in columns[:_MOST_LISTED]]
    if len(columns) > _MOST_LISTED:
        names.append(f"{len(columns) - _MOST_LISTED:,} more")
    return names[0] if len(names) == 1 else f"{', '.join(names[:-1])} and {names[-1]}"


def option(meaning: str, columns: Sequence[Column]) -> str:
    """As it would be typed."""
    headings = [_typed(column) for column in columns[: 4 * _MOST_LISTED]]
    return f"--{meaning} {shlex.quote(','.join(headings))}"


def teams_option(teams: Sequence[Sequence[Column]]) -> str:
    joined = ["+".join(_typed(column) for column in team) for team in teams]
    return f"--teams {shlex.quote(','.join(joined))}"


def _typed(column: Column) -> str:
    is_plain = column.heading.isprintable() and not re.search("[,+]", column.heading)
    return (column.heading if is_plain else column.word)[:100]
