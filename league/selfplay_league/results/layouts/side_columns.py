"""Which columns name the sides of a match, where each match has one row."""

from collections.abc import Sequence
from typing import NamedTuple

from selfplay_league.ratings.wins import win_share
from selfplay_league.results import headings
from selfplay_league.results.columns import ColumnAccount, listed, option
from selfplay_league.results.numbers import is_number
from selfplay_league.results.table import Column, ResultsTable
from selfplay_league.results.text import label
from selfplay_league.results.winners import WINNER_BY_FIRSTS_SHARE, SideNames, winner_codes

_MARKS = [mark for marks in headings.SIDE_MARKS for mark in marks if mark] + list("cdefgh3456789")
_INITIALS = {"home": "h", "away": "a", "white": "w", "black": "b"}
# `a,b` over numbers may well be two players, but `left,right` are places that players take.
_PLACES = {"first", "left", "white", "home"}


class SideColumns(NamedTuple):
    members: list[Column]
    mark: str | None
    """What its score's and its seat's headings are known by, like the `a` of `player_a`."""


def said_sides(account: ColumnAccount) -> list[SideColumns]:
    """Empty, unless the user has named two or more."""
    if len(account.teams) >= 2:
        return [SideColumns(team, None) for team in account.teams]
    players = account.said("players")
    if len(players) >= 2:
        return [SideColumns([column], _mark(column)) for column in players]
    return []


def _mark(column: Column) -> str | None:
    for suffix in ("", *headings.SUFFIXES):
        for mark in _MARKS:
            if column.word in headings.player_words(mark, suffix):
                return mark
    return None


def side_words(side: SideColumns, sides: Sequence[SideColumns]) -> set[str]:
    """What a winner's cell may call the side: `model_a`, `a`, or `H` for the home team."""
    others = {term for each in sides if each != side for term in each.members[0].terms}
    words = {side.members[0].word, side.mark} if side.mark else {side.members[0].word}
    if len(side.members) == 1:
        words |= set(side.members[0].terms) - others
    return words | {_INITIALS[word] for word in words if word in _INITIALS}


def find_marked(
    account: ColumnAccount, sides: Sequence[SideColumns], stems: Sequence[str]
) -> list[Column]:
    """A column for every side, or none."""
    found = [
        account.find(headings.marked(stems, side.mark)) for side in sides if side.mark is not None
    ]
    columns = [column for column in found if column]
    return columns if len(columns) == len(sides) else []


def side_names(table: ResultsTable, sides: Sequence[SideColumns]) -> list[SideNames]:
    return [
        SideNames([table.cells(column) for column in side.members], side_words(side, sides))
        for side in sides
    ]


def holds_scores(account: ColumnAccount, sides: Sequence[SideColumns]) -> bool:
    """Whether two columns of numbers are two players' scores, rather than players' numbers."""
    table = account.table
    columns = [side.members[0] for side in sides]
    mark = sides[0].mark or ""
    values = table.values(columns[0]) | table.values(columns[1])
    winner = next(iter(account.said("winner")), None) or account.find(headings.WINNER)
    has_scores = account.said("scores") or account.find(headings.marked(headings.SCORE, mark))
    if winner is None or has_scores or mark == "winner" or not all(map(is_number, values)):
        return False
    if not all(label(value).isdecimal() for value in values):
        return True  # nobody is called -1 or 0.5
    if winner.word == "winner" and (table.values(winner) & values) - {"0", "1", "2"}:
        return False  # the winner is given by its number
    higher_wins = _higher_wins(table, sides, winner)
    if any(side.members[0].word != side.mark for side in sides):
        return higher_wins and values <= {"0", "1"}  # as in `player_0,player_1,winner`
    if mark not in _PLACES or values <= {"0", "1"} or account.lower_is_better is not None:
        return True
    if higher_wins:
        raise account.refusal(
            f"the higher number always wins, so {listed(columns)} may hold scores or players' "
            f"numbers; pass {option('scores', columns)} or {option('players', columns)}"
        )
    return False


def _higher_wins(table: ResultsTable, sides: Sequence[SideColumns], winner: Column) -> bool:
    """Whether the column of winners says just what the two numbers would, as scores."""
    codes = winner_codes(winner, table.values(winner), [side_words(side, sides) for side in sides])
    firsts, seconds = (table.cells(side.members[0]) for side in sides)
    agreements = set()
    for first, second, cell in zip(firsts, seconds, table.cells(winner), strict=True):
        if first and second and cell in codes:
            share = win_share(float(label(first)), float(label(second)))
            agreements.add(codes[cell] == WINNER_BY_FIRSTS_SHARE[share])
    return agreements == {True}
