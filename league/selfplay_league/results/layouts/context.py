"""What any layout may say beside who played and who won: labels, dates, and which rows count."""

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

from selfplay_league.core.errors import BadInput
from selfplay_league.results import headings
from selfplay_league.results.cells import (
    holds_numbers,
    read_labels,
    read_truths,
    text_problem,
    truth,
)
from selfplay_league.results.columns import ColumnAccount, option
from selfplay_league.results.matches import ImportedMatch, Place
from selfplay_league.results.packed import Packed
from selfplay_league.results.table import Column, ResultsTable

_SUMMARIES = {"total", "totals", "sum", "mean", "average", "grandtotal"}
_COUNTING = {
    "n", "num", "count", "times", "games", "matches", "ngames", "nmatches", "numgames",
    "nummatches", "gamesplayed", "freq", "frequency", "weight", "sampleweight", "repeats",
}  # fmt: skip
_COUNTS_IF_TRUE = {"rated", "ranked", "valid", "counted", "finished", "completed", "played"}
_COUNTS_IF_FALSE = {
    "unrated", "unranked", "invalid", "void", "voided", "cancelled", "canceled", "annulled",
    "aborted", "excluded", "postponed", "unfinished",
}  # fmt: skip


class ContextColumns(NamedTuple):
    match: list[Column]
    round: Column | None
    role: Column | None
    date: Column | None


class Contexts:
    """The label, round, role and date in each row."""

    def __init__(self, table: ResultsTable, columns: ContextColumns) -> None:
        self.labels = _joined_labels(table, columns.match)
        self.rounds = read_labels(table, columns.round)
        self.roles = read_labels(table, columns.role)
        self.dates = read_labels(table, columns.date)

    def match(self, row: int, places: Sequence[Place]) -> ImportedMatch:
        return ImportedMatch(
            places, row, self.labels[row], self.rounds[row], self.roles[row], self.dates[row]
        )


def _joined_labels(table: ResultsTable, columns: list[Column]) -> Sequence[str]:
    if len(columns) <= 1:
        return read_labels(table, columns[0] if columns else None)
    parts = zip(*(read_labels(table, column) for column in columns), strict=True)
    labels = Packed(" / ".join(each) if any(each) else "" for each in parts)
    for row, label in enumerate(labels):
        if problem := text_problem(label):
            raise BadInput(f"{table.where(row)}: {problem}")
    return labels


def take_context(account: ColumnAccount) -> ContextColumns:
    """Also drops the rows that are no matches to rate: sums, and those marked as not rated."""
    table = account.table
    match = account.said("match")
    if match:
        account.take("match", match)
    elif found := account.take_one("match", headings.MATCH):
        match = [found]
    columns = ContextColumns(
        match=match,
        round=account.take_one("round", headings.ROUND),
        role=account.take_one("role", ["role"]),
        date=account.take_one("date", headings.DATE),
    )
    unnamed = [column for column in table.columns[:1] if not column.heading]
    if key := next(filter(None, [*match, columns.round, columns.date, *unnamed]), None):
        table.pass_over(list(map(_is_summary, table.each_cell(key))), "it sums up other rows")
    if rated := account.take_one("rated", ["rated"]):
        counted = read_truths(table, rated, if_blank=True)
        table.pass_over([not each for each in counted], f"{rated} is false")
    return columns


@lru_cache(2**14)
def _is_summary(cell: str) -> bool:
    return not cell.isdigit() and headings.word(cell) in _SUMMARIES


def refuse_unread_weights(account: ColumnAccount) -> None:
    """No column is passed over that may say how much a row counts, or that it does not."""
    table = account.table
    for column in account.unread:
        values = table.values(column)
        ignore = f"pass {option('ignore', [column])}"
        may_count = column.word in _COUNTING and "count" not in account.read
        if may_count and values != {"1"} and holds_numbers(table, column):
            raise account.refusal(
                f"{column} may say how many times each result came about; if so pass "
                f"{option('count', [column])}, and if not {ignore}"
            )
        if _COUNTS_IF_TRUE.intersection(column.terms) and _has_truth(values, False):
            raise account.refusal(
                f"{column} may say which rows count; if so pass {option('rated', [column])}, "
                f"and if not {ignore}"
            )
        voiding = [cell for cell in values if cell.lower() in _COUNTS_IF_FALSE]
        if _COUNTS_IF_FALSE.intersection(column.terms) and _has_truth(values, True):
            voiding = [cell for cell in values if truth(cell)]
        if voiding:
            raise BadInput(
                f"{table.locate(min(voiding), [column])}: {min(voiding)!r} may mean that the match "
                f"does not count; delete such rows, or to rate them too {ignore}"
            )


def _has_truth(values: set[str], wanted: bool) -> bool:
    """Whether these are all truths, and this one is among them."""
    truths = set(map(truth, values))
    return None not in truths and wanted in truths
