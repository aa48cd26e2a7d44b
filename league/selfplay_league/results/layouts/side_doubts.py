"""The unread columns beside two or more sides that could change who played, or who won."""

import re
from collections.abc import Sequence

from selfplay_league.core.errors import BadInput
from selfplay_league.results import headings, winners
from selfplay_league.results.cells import holds_numbers, number_values, truth
from selfplay_league.results.columns import ColumnAccount, listed, option, teams_option
from selfplay_league.results.layouts.advice import outcome_advice
from selfplay_league.results.layouts.direction import negated
from selfplay_league.results.layouts.side_columns import SideColumns, find_marked, side_names
from selfplay_league.results.layouts.wide_measures import is_named_like_measure
from selfplay_league.results.matches import ImportedMatch
from selfplay_league.results.numbers import is_number
from selfplay_league.results.packed import Packed
from selfplay_league.results.table import Column, ResultsTable
from selfplay_league.results.winners import DRAW, SideScores, leader

_NEXT = {"second": "third", "two": "three", "y": "z"}
_PARTNERS = {"partner", "teammate", "mate"}
_DRAWN = {"draw", "drawn", "tie", "tied", "stalemate"}


def refuse_other_players(account: ColumnAccount, sides: Sequence[SideColumns]) -> None:
    """No column is passed over that may name a partner or a third side."""
    table = account.table
    members = [column for side in sides for column in side.members]
    names = set().union(*(table.values(column) for column in members))
    others = [
        column
        for column in account.unread
        if table.values(column)
        and (_continues(column, sides) or _holds_other_players(table, column, members, names))
    ]
    if not others:
        return
    everyone = sorted([*members, *others])
    half = len(everyone) // 2
    as_teams = teams_option([everyone[:half], everyone[half:]])
    rest = [column for column in account.unread if column not in others]
    raise account.refusal(
        f"{listed(others)} may name more players than {listed(members)}; pass something like "
        f"{as_teams} for teams, or {option('players', everyone)} if each plays for itself, with "
        f"{outcome_advice(table, rest, 2)}; or else {option('ignore', others)}"
    )


def _continues(column: Column, sides: Sequence[SideColumns]) -> bool:
    """As `player3` continues `player1` and `player2`, and `home2` continues `home`."""
    if _PARTNERS.intersection(column.terms[-1:] + column.terms[:1]):
        return True
    for side in sides:
        word = side.members[0].word
        if re.fullmatch(rf"{re.escape(word)}[12]", column.word):
            return True
        if side.mark in _NEXT and column.word == word.replace(side.mark, _NEXT[side.mark]):
            return True
        if side.mark and len(side.mark) == 1:
            series = "[0-9]" if side.mark.isdigit() else "[a-h]"
            before, _, after = word.rpartition(side.mark)
            if re.fullmatch(f"{re.escape(before)}{series}{re.escape(after)}", column.word):
                return True
    return False


def _holds_other_players(
    table: ResultsTable, column: Column, members: Sequence[Column], names: set[str]
) -> bool:
    """Mostly players' names, and never one of its own row's, as a winner or a host would be."""
    values = table.values(column)
    known = {value for value in values & names if not is_number(value)}
    if 2 * len(known) < len(values):
        return False
    return not any(
        row[column.position] == row[member.position] for row in table.rows for member in members
    )


def check_other_outcomes(
    account: ColumnAccount, sides: Sequence[SideColumns], scores: Sequence[SideScores]
) -> None:
    """`scores` are those that were read, for each row."""
    _check_other_winners(account, sides, scores)
    _check_other_scores(account, sides, scores)
    _refuse_unread_draws(account)
    _refuse_draws_in_cells(account, scores)
    _refuse_winners_who_trail(account, sides, scores)


def _check_other_winners(
    account: ColumnAccount, sides: Sequence[SideColumns], scores: Sequence[SideScores]
) -> None:
    """A second column of winners is harmless if it tells the same, or tells something else."""
    table = account.table
    for column in account.unread:
        if column.word not in headings.WINNER:
            continue
        named = _winners_named(table, column, sides)
        for row, side in enumerate(named):
            if side is not None and side != leader(scores[row]):
                [chosen] = account.read["winner"]
                raise BadInput(
                    f"{table.where(row)}: {chosen} and {column} disagree about who won; "
                    f"pass {option('winner', [chosen])} or {option('winner', [column])}"
                )
        if any(side is not None for side in named):
            account.take("checked", [column])


def _winners_named(
    table: ResultsTable, column: Column, sides: Sequence[SideColumns]
) -> list[int | None]:
    """For each row. Empty if the column says something else, as `checkmate` does."""
    nowhere = [False] * len(table.rows)
    try:
        return winners.read_winners(table, column, side_names(table, sides), nowhere, nowhere)
    except BadInput:
        return []


def _check_other_scores(
    account: ColumnAccount, sides: Sequence[SideColumns], scores: Sequence[SideScores]
) -> None:
    """A second pair of scores, or of places in the match, must not have the other side ahead."""
    table = account.table
    for stems in (headings.SCORE, headings.RANK):
        columns = find_marked(account, sides, stems)
        if not columns or not all(holds_numbers(table, column) for column in columns):
            continue
        rows = Packed(zip(*(table.each_cell(column) for column in columns), strict=True))
        values = number_values(table, columns, {cell for row in rows for cell in row if cell})
        if stems is headings.RANK:
            if max(values.values()) > len(sides):
                continue  # they are ranks in the world, from before the match
            values = negated(values)
        for row, cells in enumerate(rows):
            other = leader(tuple(map(values.get, cells))) if all(cells) else DRAW
            if other not in (DRAW, leader(scores[row])):
                chosen = account.read.get("scores") or account.read["winner"]
                raise BadInput(
                    f"{table.where(row)}: {listed(columns)} disagree with {listed(chosen)}; "
                    f"pass {option('scores', columns)} or {option('ignore', columns)}"
                )
        account.take("checked", columns)


def _refuse_winners_who_trail(
    account: ColumnAccount, sides: Sequence[SideColumns], scores: Sequence[SideScores]
) -> None:
    """A `victor` who never has the higher score shows that the lower wins. A toss is luck."""
    table = account.table
    if "scores" not in account.read or account.lower_is_better is not None:
        return
    for column in account.unread:
        if headings.WINNING.isdisjoint(column.terms[:1]):
            continue
        named = _winners_named(table, column, sides)
        leads = {
            side == leader(scores[row])
            for row, side in enumerate(named)
            if side not in (None, DRAW) and leader(scores[row]) != DRAW
        }
        if leads == {False}:
            raise account.refusal(
                f"{column} never names the side with the higher score; pass --lower-is-better if "
                f"the lower score wins, or else {option('ignore', [column])}"
            )


def _refuse_draws_in_cells(account: ColumnAccount, scores: Sequence[SideScores]) -> None:
    """Under `winner,loser`, a draw has to be marked in some other column."""
    table = account.table
    if "scores" in account.read or "tallies" in account.read:
        return
    if any(leader(row) == DRAW for row in scores):
        return  # the file has its own way to tell a draw
    for column in account.unread:
        if marks := [cell for cell in table.values(column) if cell.lower() in _DRAWN]:
            raise BadInput(
                f"{table.locate(min(marks), [column])}: {min(marks)!r} may mean that nobody won; "
                "if so, mark such rows in a column `draw`, and if not pass "
                f"{option('ignore', [column])}"
            )


def refuse_unread_count(account: ColumnAccount, matches: Sequence[ImportedMatch]) -> None:
    """A table that lists each result of a pair once, beside one whole number, may be a tally."""
    others = [column for column in account.unread if column.heading]
    if len(others) != 1 or account.read.keys() - {"players", "teams", "winner"}:
        return
    [column] = others
    values = account.table.values(column)
    if is_named_like_measure(column) or len(values) < 2 or not all(map(str.isdecimal, values)):
        return
    results = set()
    for match in matches:
        result = frozenset((place.player, place.score) for place in match.places)
        if result in results:
            return
        results.add(result)
    meetings = {frozenset(player for player, _ in result) for result in results}
    if len(meetings) < len(results):
        raise account.refusal(
            f"no result is listed twice, so {column} may say how many times each came about; if so "
            f"pass {option('count', [column])}, and if not pass {option('ignore', [column])}"
        )


def _refuse_unread_draws(account: ColumnAccount) -> None:
    """Beside one winner to a row, these would say that the row is a draw, or several matches."""
    table = account.table
    if "scores" in account.read:
        return
    for column in account.unread:
        is_tally = column.word in ("wins", "losses", "draws", "ties")
        is_flag = not set(headings.DRAW).isdisjoint(column.terms[-1:])
        truths = set(map(truth, table.values(column))) if is_tally or is_flag else set()
        if (is_tally and truths - {False}) or (is_flag and True in truths and None not in truths):
            raise account.refusal(
                f"{column} may tell of other results than the winner's; pass --tallies with the "
                "columns of wins, losses and draws, or rename it `draw` if it marks draws, or "
                f"else pass {option('ignore', [column])}"
            )
