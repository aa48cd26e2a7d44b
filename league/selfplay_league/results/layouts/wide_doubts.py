"""Any table of numbers could pass for a wide one. These refuse the ones that may be something else.

They apply only where the players' columns are guessed, so `--scores` settles each of them.
"""

import itertools
import math
import re
from collections import defaultdict
from collections.abc import Sequence

from selfplay_league.core.errors import BadInput
from selfplay_league.results import headings
from selfplay_league.results.cells import holds_numbers
from selfplay_league.results.columns import ColumnAccount, listed, option
from selfplay_league.results.layouts.advice import outcome_advice
from selfplay_league.results.matches import Place
from selfplay_league.results.numbers import is_absent, is_number
from selfplay_league.results.table import Column, ResultsTable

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
_MEASURES = {
    "step", "steps", "timestep", "timesteps", "ticks", "frames", "turns", "moves", "plies",
    "rounds", "length", "len", "duration", "time", "elapsed", "seconds", "secs", "minutes", "ms",
    "iteration", "iter", "epoch", "generation", "trial", "run", "episode", "episodes", "seed", "id",
    "count", "games", "weight", "year", "season", "week", "day", "version", "margin", "diff",
    "winner", "loser", "truncated", "terminated", "done", *_TOTALS,
}  # fmt: skip
_LEADING_MEASURES = {"num", "winner", "loser", "duration", "elapsed", "episode", "steps", "time"}
_NUMBERED_MATCH = re.compile(r"(game|match|round|race|episode|trial|run|seed)\d+")
_OUTCOMES = {-1.0, 0.0, 0.5, 1.0}
_MOST_COMPARED = 64  # columns, of which each is set against all the others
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
        raise _refusal_of_texts(account, texts, players)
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


def _refusal_of_texts(
    account: ColumnAccount, texts: list[Column], players: list[Column]
) -> BadInput:
    table = account.table
    if len(texts) == 1:
        cell = next(cell for cell in table.cells(texts[0]) if not is_absent(cell))
        where = table.locate(cell, texts)
        return BadInput(
            f"{where}: {cell[:40]!r} is not a number; pass {option('players', texts)} with "
            f"--scores if each player has a row, or else {option('ignore', texts)}"
        )
    # Opponents are drawn from one pool, so their columns have names in common.
    values = {column: table.values(column) for column in texts[:_MOST_COMPARED]}
    pair = max(
        itertools.combinations(values, 2), key=lambda two: len(values[two[0]] & values[two[1]])
    )
    others = [column for column in account.unread if column not in pair]
    numbers = [column for column in players if column not in texts]
    alternative = f"; or if the others are players, {option('ignore', texts)}" if numbers else ""
    return account.refusal(
        f"nothing says what {listed(texts)} mean; if {listed(pair)} name the opponents, pass "
        f"{option('players', pair)} with {outcome_advice(table, others, 2)}{alternative}"
    )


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
    decided = [row for row in account.table.rows if row[winner.position].isdigit()]
    is_listed = all(
        any(row[winner.position] == row[column.position] for column in players) for row in decided
    )
    if is_listed and any(float(row[winner.position]) > len(players) for row in decided):
        raise account.refusal(
            f"{winner} repeats a number of its row; pass {option('players', players)} if those are "
            f"players' numbers, or {option('scores', players)} if they are scores"
        )


def refuse_measures(
    account: ColumnAccount, players: list[Column], places: Sequence[Sequence[Place]]
) -> None:
    """A match's length or number must not be rated as one of its players."""
    suspects = [column for column in players if _is_named_like_measure(column)]
    if not suspects and 3 <= len(players) <= _MOST_COMPARED:
        full = [own for own in places[:_SAMPLE] if len(own) == len(players)]
        sign = -1 if account.lower_is_better else 1  # to have the numbers as they were written
        scores = [{place.player: sign * place.score for place in own} for own in full]
        suspects = [column for column in players if _behaves_like_measure(column.heading, scores)]
    if suspects:
        raise account.refusal(
            f"{listed(suspects)} may be no player, but something that was measured or counted; "
            f"pass {option('ignore', suspects)}, or name the players' columns in --scores"
        )


def _is_named_like_measure(column: Column) -> bool:
    """`episode_length` is a measure, and `step_4000` a player."""
    terms = column.terms
    if not terms or any(term.isdigit() for term in terms):
        return terms[-1:] == ["id"]
    return terms[-1] in _MEASURES or terms[0] in _LEADING_MEASURES


def _behaves_like_measure(name: str, rows: list[dict[str, float]]) -> bool:
    own = [row[name] for row in rows]
    others = [[score for player, score in row.items() if player != name] for row in rows]
    if len(set(own)) < 2 or not others[0]:
        return False
    if len(own) >= 4 and all(later == earlier + 1 for earlier, later in itertools.pairwise(own)):
        return True  # it numbers the rows
    rest = {score for row in others for score in row}
    if min(own) <= max(rest):
        return False
    # It is above every other score, though those make up whole results among themselves.
    share_a_total = all(math.isclose(sum(row), sum(others[0]), abs_tol=1e-9) for row in others)
    return len(rest) > 1 and (share_a_total or (rest <= _OUTCOMES and min(own) >= 3))
