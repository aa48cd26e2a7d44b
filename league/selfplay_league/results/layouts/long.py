"""The long layout: a row for each player of each match."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from selfplay_league.core.errors import BadInput
from selfplay_league.results import headings
from selfplay_league.results.cells import (
    number_values,
    read_counts,
    read_labels,
    read_seats,
    read_texts,
    truth,
)
from selfplay_league.results.columns import ColumnAccount, option
from selfplay_league.results.grouping import RowGroups
from selfplay_league.results.layouts import long_doubts
from selfplay_league.results.layouts.context import (
    ContextColumns,
    Contexts,
    refuse_unread_weights,
    take_context,
)
from selfplay_league.results.layouts.direction import higher_wins, negated, refuse_places_as_scores
from selfplay_league.results.matches import PackedMatches, Place
from selfplay_league.results.numbers import is_number
from selfplay_league.results.table import Column, ResultsTable
from selfplay_league.results.winners import is_signed, own_points
from selfplay_league.results.writing import EXPORTED_HEADINGS


@dataclass
class _RowPlaces(Sequence[Place]):
    """Each row's place, made when it is asked for. A match's rows may be anywhere in the file."""

    names: list[str]
    scores: list[float]
    seats: list[str | None]
    teams: list[str | None]

    def __len__(self) -> int:
        return len(self.names)

    def __getitem__(self, row: Any) -> Any:
        return Place(self.names[row], self.scores[row], self.seats[row], self.teams[row])


def read_long(account: ColumnAccount) -> PackedMatches:
    table = account.table
    is_export = _is_export(account)
    context = take_context(account)
    player = account.take_one("players", headings.PLAYER)
    names = read_texts(table, player)
    if "" in names:
        raise BadInput(f"{table.where(names.index(''))}: a player's name is missing")
    seats = read_seats(table, account.take_one("seats", ["seat"]))
    teams = read_seats(table, account.take_one("teams", ["team"]))
    outcome, scores = _scores(account, names, teams)
    places = _RowPlaces(names, scores, seats, teams)
    contexts = Contexts(table, context)
    groups = _without_mirrors(table, _rows_by_match(account, context, contexts), places, contexts)
    _refuse_repeated_players(table, groups, places)
    if "winner" in account.read and context.role is None:
        _refuse_absent_winners(table, outcome, groups, places)

    if is_export:
        # Its `match` is the league's own id. The label that the match came with is beside it.
        if label := account.take_one("label", ["label"]):
            contexts.labels = read_labels(table, label)
        account.unread = [each for each in account.unread if each.heading not in EXPORTED_HEADINGS]
    count = account.take_one("count")
    if not (account.said("scores") or account.said("winner")):
        _check_other_outcomes(account, outcome, groups, places)
        long_doubts.refuse_opposite_order(account, outcome, groups, places)
    long_doubts.refuse_unread_structure(account, context, groups, places)
    refuse_unread_weights(account)

    matches = PackedMatches(
        contexts.match(rows[0], [places[row] for row in rows]) for rows in groups
    )
    if outcome.word not in (*headings.SCORE, *headings.RANK):
        refuse_places_as_scores(account, matches)
    if count is None:
        return matches
    counted = zip(matches, _counts(table, count, groups), strict=True)
    return PackedMatches(match for match, times in counted for _ in range(times))


def _is_export(account: ColumnAccount) -> bool:
    return {"rated", "purpose", "digest"} <= {column.heading for column in account.table.columns}


def _scores(
    account: ColumnAccount, names: list[str], teams: list[str | None]
) -> tuple[Column, list[float]]:
    """The column that says how each player fared, and the score in each row."""
    table = account.table
    words = [] if account.said("winner") else [*headings.SCORE, "result", *headings.RANK]
    found = account.find(words)
    if found and found.word == "result" and not any(map(is_number, table.values(found))):
        words.remove("result")  # it has words, so it is a winner's column
    if column := account.take_one("scores", words):
        cells = table.cells(column)
        values = number_values(table, [column], cells)
        scores = higher_wins(account, [column], values)
        return column, [scores[cell] for cell in cells]

    column = account.take_one("winner", headings.WINNER)
    if column is None:
        raise account.refusal("nothing says how each player fared; pass --scores or --winner")
    points = _points(table, column, names, teams)
    if None in points:
        row = points.index(None)
        raise BadInput(
            f"{table.where(row)}: the {column} cell must be win, loss or draw, true or false, or "
            f"the winner's name, not {table.cells(column)[row][:40]!r}"
        )
    return column, [each or 0.0 for each in points]


def _points(
    table: ResultsTable, column: Column, names: list[str], teams: list[str | None]
) -> list[float | None]:
    """1, 0.5 or 0 for each row, from a column of winners' names or of each player's own result."""
    cells = table.cells(column)
    distinct = set(cells)
    signed = is_signed(distinct)
    results = {cell: _own_result(cell, signed) for cell in distinct}
    if None not in results.values():
        return [results[cell] for cell in cells]
    everyone = {name.casefold() for name in set(names)} | set(teams)
    return [
        float(cell.casefold() in (name.casefold(), team))
        if cell.casefold() in everyone
        else results[cell]
        for cell, name, team in zip(cells, names, teams, strict=True)
    ]


def _own_result(cell: str, signed: bool) -> float | None:
    points = own_points(cell, signed)
    won = truth(cell)
    return float(won) if points is None and won is not None else points


def _rows_by_match(
    account: ColumnAccount, columns: ContextColumns, contexts: Contexts
) -> RowGroups:
    """A match with several roles becomes one match for each, as scores never cross roles."""
    if columns.match:
        key = columns.match[0]
        labels = contexts.labels
    elif columns.round:
        key = columns.round
        labels = contexts.rounds
    else:
        raise account.refusal(
            "add a column `match`, to say who played together, or name the one that does in "
            "--match; a table of standings cannot be rated"
        )
    if "" in labels:
        raise BadInput(f"{account.table.where(labels.index(''))}: the {key} cell is empty")
    keys = zip(contexts.roles, contexts.rounds, contexts.labels, strict=True)
    return RowGroups.by_key(f"{role}\t{round}\t{label}".casefold() for role, round, label in keys)


def _without_mirrors(
    table: ResultsTable, groups: RowGroups, places: _RowPlaces, contexts: Contexts
) -> RowGroups:
    def is_mirror(rows: list[int]) -> bool:
        if len(rows) != 2 or contexts.rounds[rows[0]]:
            return False
        first, second = rows
        same_seat = places.seats[first] == places.seats[second]
        return same_seat and places.names[first] == places.names[second]

    mirrors = [rows[0] for rows in groups if is_mirror(rows)]
    table.note_rows(mirrors, "a player met itself")
    return RowGroups(rows for rows in groups if not is_mirror(rows)) if mirrors else groups


def _refuse_repeated_players(table: ResultsTable, groups: RowGroups, places: _RowPlaces) -> None:
    for rows in groups:
        taken: dict[tuple[str, str | None], int] = {}
        for row in rows:
            # A team may be given one seat, as a colour, so only a player's repeats are suspect.
            place = places[row]
            earlier = taken.setdefault((place.player, place.seat), row)
            if earlier != row:
                raise BadInput(
                    f"{table.where(row)}: {place.player!r} is in this match twice (and in "
                    f"{table.where(earlier)}); if it had several seats, name them in a `seat` "
                    "column, and if these are two matches, pass --match with all that tells them "
                    "apart"
                )


def _refuse_absent_winners(
    table: ResultsTable, column: Column, groups: RowGroups, places: _RowPlaces
) -> None:
    """With another match's player for its winner, a match would pass for a draw."""
    cells = table.cells(column)
    for rows in groups:
        cell = cells[rows[0]]
        if not any(places[row].score for row in rows) and _own_result(cell, signed=False) is None:
            raise BadInput(f"{table.where(rows[0])}: the winner {cell[:40]!r} is not in this match")


def _check_other_outcomes(
    account: ColumnAccount, outcome: Column, groups: RowGroups, places: _RowPlaces
) -> None:
    """A second score, a rank or a winner is harmless only if it tells the same."""
    table = account.table
    names = places.names
    teams = places.teams
    for column in account.unread:
        if column.word not in (*headings.SCORE, *headings.RANK, *headings.WINNER):
            continue
        others = _points(table, column, names, teams) if column.word in headings.WINNER else [None]
        if None in others:
            cells = table.cells(column)
            values = number_values(table, [column], filter(is_number, dict.fromkeys(cells)))
            scores = negated(values) if column.word in headings.RANK else values
            others = [scores.get(cell) for cell in cells]
        breaks_ties = column.word not in headings.SCORE
        row = long_doubts.first_disagreement(groups, places, others, breaks_ties)
        if row is not None:
            meaning = "winner" if column.word in ("winner", "outcome") else "scores"
            raise BadInput(
                f"{table.where(row)}: {outcome} and {column} disagree about who did better; pass "
                f"{option('scores', [outcome])} or {option(meaning, [column])}, with "
                "--lower-is-better if the lower score wins"
            )
        if any(other is not None for other in others):
            account.take("checked", [column])


def _counts(table: ResultsTable, column: Column, groups: RowGroups) -> list[int]:
    counts = read_counts(table, column)
    for rows in groups:
        if len({counts[row] for row in rows}) > 1:
            raise BadInput(f"{table.where(rows[0])}: {column} differs between this match's rows")
    return [counts[rows[0]] for rows in groups]
