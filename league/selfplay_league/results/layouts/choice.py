"""Which layout a table has."""

from selfplay_league.results import headings
from selfplay_league.results.cells import holds_names, holds_numbers
from selfplay_league.results.columns import ColumnAccount
from selfplay_league.results.headings import SideHeadings
from selfplay_league.results.layouts.long import read_long
from selfplay_league.results.layouts.side_columns import (
    SideColumns,
    holds_scores,
    said_sides,
)
from selfplay_league.results.layouts.sides import read_sides
from selfplay_league.results.layouts.wide import read_wide
from selfplay_league.results.matches import PackedMatches
from selfplay_league.results.meanings import TableLayout

# Each unread column of these layouts is looked through. JSON could have one for every row.
_MOST_COLUMNS = 1000


def read_matches(account: ColumnAccount) -> tuple[TableLayout, PackedMatches]:
    sides = said_sides(account)
    is_long = len(account.said("players")) == 1
    if not (sides or is_long):
        is_long = _seems_long(account)
        sides = _guess_sides(account, is_long)
    if not (sides or is_long):
        return "wide", read_wide(account)
    if len(account.table.columns) > _MOST_COLUMNS:
        raise account.refusal(
            f"a table has at most {_MOST_COLUMNS:,} columns, unless each of them is a player"
        )
    if sides:
        return "sides", read_sides(account, sides)
    return "long", read_long(account)


def _seems_long(account: ColumnAccount) -> bool:
    player = account.find(headings.PLAYER)
    if player is None:
        return False
    if scores := account.said("scores"):
        return len(scores) == 1
    if account.find([*headings.SCORE, "result", *headings.RANK]):
        return True
    # In `agent,random,winner` over numbers, `agent` is a player.
    has_winner = account.said("winner") or account.find(headings.WINNER)
    return bool(has_winner) and not holds_numbers(account.table, player)


def _guess_sides(account: ColumnAccount, is_long: bool) -> list[SideColumns]:
    """Two columns of names, if the headings have such. Else empty."""
    # The column that is said to hold the winner may be one of the two.
    columns = {each.word: each for each in reversed([*account.unread, *account.said("winner")])}
    words = list(columns)
    # In a long table, `player_id` and `opponent_id` are a player and a remark on it.
    pairs = list(headings.pairs(words, suffixes=[""]) if is_long else headings.pairs(words))
    is_told = any(account.said(meaning) for meaning in ("scores", "winner", "tallies"))

    def sides_of(pair: SideHeadings) -> list[SideColumns]:
        marked = zip(pair.words, pair.marks, strict=True)
        return [SideColumns([columns[word]], mark) for word, mark in marked]

    for pair in pairs:
        if headings.has_outcome(pair, words) or (is_told and not is_long):
            return [] if holds_scores(account, sides_of(pair)) else sides_of(pair)
    if is_long:
        return []
    # With names in them they are the sides still, and it is the outcome that has to be told.
    for pair in pairs:
        if pair.suffix or all(holds_names(account.table, columns[word]) for word in pair.words):
            return sides_of(pair)
    return []
