"""Any table of numbers could pass for a wide one. These refuse those that may be something else.

They apply only where the players' columns are guessed, so `--scores` settles each of them.
"""

import itertools
import re
from collections import defaultdict

from selfplay_league.core.errors import BadInput
from selfplay_league.results import headings
from selfplay_league.results.cells import holds_numbers
from selfplay_league.results.columns import ColumnAccount, listed, option
from selfplay_league.results.layouts.advice import outcome_advice
from selfplay_league.results.numbers import is_absent, is_number
from selfplay_league.results.table import Column, PackedRows, ResultsTable

_SCORES = {
    *headings.RANK,
    *(
        word
        for marks in headings.SIDE_MARKS
        for mark in marks
        for word in headings.marked(headings.SCORE, mark)
    ),
}
_TOTALS = {"wins", "won", "losses", "lost", "draws", "winrate", "played", "elo", "rating"}
_NUMBERED_MATCH = re.compile(r"(game|match|round|race|episode|trial|run|seed)\d+")
_MOST_COMPARED = 64  # columns, in search of advice
_SAMPLE = 1000  # rows


def refuse_other_tables(account: ColumnAccount, players: list[Column]) -> None:
    """Before any cell is read as a score."""
    table = account.table
    _refuse_crosstable(account, players)
    texts = _text_columns(table, players)
    if len(texts) == 1 and sum(column.word in _TOTALS for column in players) >= 2:
        raise account.refusal(
            "this seems to be a table of standings, which does not say who met whom; "
            "list the matches instead"
        )
    if len(texts) > 1:
        raise _refusal_of_names(account, texts, players)
    if score := next((column for column in players if column.word in _SCORES), None):
        raise account.refusal(
            f"nothing says whose {score} this is; pass --players with the columns of names, and "
            "--scores with those of scores"
        )
    if players and all(_NUMBERED_MATCH.fullmatch(column.word) for column in players):
        raise account.refusal(
            f"{listed(players)} seem to be matches, not players; transpose the table, so that "
            f"each player has a column, or else pass {option('scores', players)}"
        )
    if texts:
        raise _refusal_of_text(account, texts[0], players)
    _refuse_names_without_heading(account, players)
    _refuse_numbered_winners(account, players)


def _refuse_crosstable(account: ColumnAccount, players: list[Column]) -> None:
    table = account.table
    first = table.columns[0]
    if len(table.rows) > len(table.columns) + 1 or first.word in (*headings.WINNER, "role"):
        return
    opponents = {column.heading.casefold() for column in players if column != first}
    names = [cell.casefold() for cell in table.cells(first)]
    is_labelled = len(opponents) >= 2 and opponents <= set(names)
    is_numbered = first.word in headings.MATCH or (first in players and holds_numbers(table, first))
    if (is_labelled and not is_numbered) or _has_even_diagonal(table, players):
        raise account.refusal(
            "this seems to be a crosstable, with a row and a column for each player, and a table "
            "of win rates is not a list of matches; write a row for each pair, under player_a, "
            "player_b, wins, losses and draws"
        )


def _has_even_diagonal(table: ResultsTable, players: list[Column]) -> bool:
    """Each player has half against itself, which no list of matches would show."""
    halves = ("0.5", "0,5", "0.50", "0,50", "50%")
    if len(players) < 3 or len(table.rows) != len(players):
        return False
    return all(row[each.position] in halves for row, each in zip(table.rows, players, strict=True))


def _text_columns(table: ResultsTable, players: list[Column]) -> list[Column]:
    """Those that have text and no numbers. One stray word is left to the reader of numbers."""
    cells = defaultdict(set)
    for row in range(min(len(table.rows), _SAMPLE)):
        for position, cell in table.entries(row):
            if not is_absent(cell):
                cells[position].add(cell)
    filled = [column for column in players if cells[column.position]]
    numeric = {each for each in filled if any(map(is_number, cells[each.position]))}
    return [column for column in filled if column not in numeric]


def _refusal_of_text(account: ColumnAccount, column: Column, players: list[Column]) -> BadInput:
    table = account.table
    if column.word in headings.PLAYER:
        numbers = [each for each in players if each != column]
        guess = f" (perhaps {option('scores', numbers[:1])})" if numbers else ""
        return account.refusal(
            f"{column} names the players, but nothing says how each fared; pass --scores{guess} or "
            f"--winner, or if the other columns are the players, {option('ignore', [column])}"
        )
    cell = next(cell for cell in table.cells(column) if not is_absent(cell))
    return BadInput(
        f"{table.locate(cell, [column])}: {cell[:40]!r} is not a number; pass "
        f"{option('players', [column])} with --scores if each player has a row, or else "
        f"{option('ignore', [column])}"
    )


def _refusal_of_names(
    account: ColumnAccount, texts: list[Column], players: list[Column]
) -> BadInput:
    table = account.table
    values = {column: table.values(column) for column in texts[:_MOST_COMPARED]}

    def shared(pair: tuple[Column, Column]) -> int:
        return len(values[pair[0]] & values[pair[1]])

    # Opponents are drawn from one pool, so their columns have names in common.
    pair = max(itertools.combinations(values, 2), key=shared)
    others = [column for column in account.unread[:_MOST_COMPARED] if column not in pair]
    advice = (
        f"pass {option('players', pair)} if those name the opponents, or else --players or "
        f"--teams with the columns that do, and {outcome_advice(table, others, 2)}"
    )
    if len(texts) < len(players):
        advice += f"; or if the other columns are the players, {option('ignore', texts)}"
    return account.refusal(f"nothing says what {listed(texts)} mean; {advice}")


def _refuse_names_without_heading(account: ColumnAccount, players: list[Column]) -> None:
    first = account.table.columns[0]
    if first.heading or first not in account.unread:
        return
    cells = account.table.cells(first)
    if cells and all(cell and not re.search(r"\d", cell) for cell in cells):
        raise account.refusal(
            f"the first column has no heading, and may name players; if so, transpose the table, "
            f"and if {listed(players)} are the players, pass {option('scores', players)}"
        )


def _refuse_numbered_winners(account: ColumnAccount, players: list[Column]) -> None:
    """`home_user,away_user,winner` over `101,205,101` has players' numbers, not their scores."""
    winner = account.find(["winner"])
    if winner is None or not account.table.rows:
        return
    decided = PackedRows(row for row in account.table.rows if row[winner.position].isdecimal())
    is_listed = all(
        any(row[winner.position] == row[column.position] for column in players) for row in decided
    )
    if is_listed and any(float(row[winner.position]) > len(players) for row in decided):
        raise account.refusal(
            f"{winner} repeats a number of its row; pass {option('players', players)} if those are "
            f"players' numbers, or {option('scores', players)} if they are scores"
        )
