"""The wide layout: a column for each player, and a row of scores for each match."""

from collections.abc import Sequence
from typing import Any

from selfplay_league.core.errors import BadInput
from selfplay_league.results import headings
from selfplay_league.results.cells import number_values, read_counts, text_problem
from selfplay_league.results.columns import ColumnAccount, listed, option
from selfplay_league.results.layouts import wide_doubts
from selfplay_league.results.layouts.context import Contexts, refuse_unread_weights, take_context
from selfplay_league.results.layouts.direction import higher_wins, refuse_places_as_scores
from selfplay_league.results.layouts.wide_measures import refuse_measures
from selfplay_league.results.matches import PackedMatches, Place
from selfplay_league.results.numbers import is_absent
from selfplay_league.results.packed import Packed
from selfplay_league.results.table import Column, ResultsTable
from selfplay_league.results.winners import DRAW, winner_codes

_NOT_PLAYERS = {
    "no", "index", "unnamed0", "seed", "total", "note", "notes", "comment", "comments", "remark",
    "remarks", *headings.MATCH, *headings.ROUND, *headings.DATE, *headings.WINNER,
}  # fmt: skip


def read_wide(account: ColumnAccount) -> PackedMatches:
    table = account.table
    context = take_context(account)
    count = account.take_one("count")
    players = account.said("scores")
    is_guessed = not players
    if is_guessed:
        players = [column for column in account.unread if _may_be_player(column)]
        wide_doubts.refuse_other_tables(account, players)
    if not players:
        raise account.refusal("no column holds a player's scores; pass --players or --scores")
    account.take("scores", players)
    _check_shape(account, players, is_guessed)

    places = _places(account, players)
    if is_guessed:
        refuse_measures(account, players, places)
    table.note_rows([row for row, own in enumerate(places) if not own], "nobody has a score")
    contexts = Contexts(table, context)
    matches = PackedMatches(contexts.match(row, own) for row, own in enumerate(places) if own)
    if winner := account.take_one("winner", headings.WINNER if is_guessed else ()):
        _check_winners(table, winner, players, matches)
    refuse_places_as_scores(account, matches)
    refuse_unread_weights(account)
    if count is None:
        return matches
    counts = read_counts(table, count)
    return PackedMatches(match for match in matches for _ in range(counts[match.row]))


def _may_be_player(column: Column) -> bool:
    return column.heading not in ("", "#") and column.word not in _NOT_PLAYERS


def _check_shape(account: ColumnAccount, players: list[Column], is_guessed: bool) -> None:
    table = account.table
    for column in players:
        if problem := text_problem(column.heading):
            raise account.refusal(problem)
    positions = [column.position for column in players]
    if table.shortest_row:
        length, where = table.shortest_row
        if length <= max(positions):
            raise BadInput(f"{where}: fewer cells than the header's {len(table.columns)}")
    for column in account.unread:
        # An unnamed column before the first player numbers the rows.
        if is_guessed and not column.heading and column.position > min(positions):
            for row, cell in enumerate(table.cells(column)):
                if cell:
                    raise BadInput(f"{table.where(row)}: {column} has a value but no heading")


class _PackedPlaces(Packed[list[Place]]):
    def _to_plain(self, items: list[list[Place]]) -> list[Any]:
        return [list(map(tuple, places)) for places in items]

    def _from_plain(self, plain: list[Any]) -> list[list[Place]]:
        return [list(map(Place._make, places)) for places in plain]


def _places(account: ColumnAccount, players: list[Column]) -> Sequence[list[Place]]:
    """Those of each row. A player with no score did not play."""
    table = account.table
    names = {column.position: column.heading for column in players}
    rows = range(len(table.rows))
    cells = (cell for row in rows for position, cell in table.entries(row) if position in names)
    values = number_values(table, players, (cell for cell in cells if not is_absent(cell)))
    scores = higher_wins(account, players, values)
    return _PackedPlaces(
        [
            Place(names[position], scores[cell])
            for position, cell in table.entries(row)
            if position in names and cell in scores
        ]
        for row in rows
    )


def _check_winners(
    table: ResultsTable, column: Column, players: list[Column], matches: PackedMatches
) -> None:
    """Where the column names a winner or a draw, the scores must have the same."""
    cells = table.cells(column)
    names = [player.heading for player in players]
    codes = winner_codes(column, set(cells), [{player.word} for player in players])
    if tuple(player.word for player in players) not in headings.SIDE_MARKS:
        # Beside two players' own names, a 0 may as well be the index of the first.
        codes = {cell: code for cell, code in codes.items() if not cell.isdecimal()}
    codes |= {name: index for index, name in enumerate(names)}
    for match in matches:
        winner = codes.get(cells[match.row])
        best = max(place.score for place in match.places)
        leaders = [place.player for place in match.places if place.score == best]
        if winner is None or (len(leaders) > 1 if winner == DRAW else leaders == [names[winner]]):
            continue
        raise BadInput(
            f"{table.where(match.row)}: the scores say one thing, and {column} another; "
            f"pass --lower-is-better if the lower score wins, {option('players', players)} if "
            f"{listed(players)} hold players' numbers, or else {option('ignore', [column])}"
        )
