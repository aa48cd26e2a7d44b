"""How the sides of each row fared: by their scores, by a winner, or by tallies of wins."""

from collections.abc import Sequence
from functools import cache

from selfplay_league.core.errors import BadInput
from selfplay_league.results import headings, winners
from selfplay_league.results.cells import number_values, read_counts, read_truths
from selfplay_league.results.columns import ColumnAccount, listed, option
from selfplay_league.results.layouts import side_doubts
from selfplay_league.results.layouts.advice import BOTH_SCORES, outcome_advice
from selfplay_league.results.layouts.direction import higher_wins
from selfplay_league.results.layouts.side_columns import SideColumns, find_marked, side_names
from selfplay_league.results.numbers import is_absent, read_numbers
from selfplay_league.results.packed import Packed
from selfplay_league.results.table import Column
from selfplay_league.results.winners import DRAW, SideScores, leader

RowOutcome = tuple[int, SideScores, int]  # a row, its sides' scores, and how many times


def read_outcomes(account: ColumnAccount, sides: Sequence[SideColumns]) -> Sequence[RowOutcome]:
    """What the user has said of the outcome is all that is read of it."""
    table = account.table
    is_guessed = not any(account.said(meaning) for meaning in ("scores", "winner", "tallies"))
    score_columns = account.said("scores")
    winner = next(iter(account.said("winner")), None)
    tallies = account.said("tallies")
    if is_guessed:
        score_columns = find_marked(account, sides, headings.SCORE)
        winner = _find_winner(account, sides)
    if is_guessed and not (score_columns or winner):
        tallies = _find_tallies(account)
    if tallies:
        return _tallied(account, tallies, len(sides))
    if not (score_columns or winner):
        members = [column for side in sides for column in side.members]
        raise account.refusal(
            f"{listed(members)} name the players, but nothing says who won; pass "
            f"{outcome_advice(table, account.unread, len(sides))}"
        )

    scores = _read_scores(account, score_columns, len(sides), may_be_blank=winner is not None)
    named = _read_winners(account, winner, sides, scores)
    outcomes = Packed[RowOutcome]()
    for row, (own, side) in enumerate(zip(scores, named, strict=True)):
        if own and side is not None and leader(own) != side:
            raise BadInput(
                f"{table.where(row)}: the scores say one thing, and the winner another; pass "
                f"{option('scores', score_columns)} to go by the scores, with --lower-is-better if "
                "the lower wins, or --winner to go by the winner"
            )
        outcomes.append((row, own or _points(side, len(sides)), 1))
    if is_guessed:
        side_doubts.check_other_outcomes(account, sides, Packed(own for _, own, _ in outcomes))
    return outcomes


def _find_winner(account: ColumnAccount, sides: Sequence[SideColumns]) -> Column | None:
    named_so = [side.members[0] for side in sides if "winner" in side.members[0].word]
    if len(named_so) == 1:
        return named_so[0]
    first = sides[0].members[0].word
    suffixed = [f"winner{suffix}" for suffix in headings.SUFFIXES if first.endswith(suffix)]
    return account.find([*headings.WINNER, *suffixed])


def _find_tallies(account: ColumnAccount) -> list[Column]:
    wins = account.find(["wins"])
    losses = account.find(["losses"])
    if not (wins and losses):
        return []
    draws = account.find(["draws", "ties"])
    return [wins, losses, draws] if draws else [wins, losses]


def _tallied(account: ColumnAccount, columns: list[Column], sides: int) -> Sequence[RowOutcome]:
    if sides != 2 or len(columns) not in (2, 3):
        raise BadInput(
            "--tallies takes the wins, the losses and any draws of the first of two sides"
        )
    account.take("tallies", columns)
    counts = [read_counts(account.table, column) for column in columns]
    if len(columns) == 2 and (draws := account.find(["draws", "ties", *headings.DRAW])):
        raise account.refusal(
            f"{draws} may count draws; pass {option('tallies', [*columns, draws])}, or else "
            f"{option('ignore', [draws])}"
        )
    return Packed(
        (row, _points(winner, sides), times)
        for row, own in enumerate(zip(*counts, strict=True))
        for winner, times in zip((0, 1, DRAW), own, strict=False)
    )


def _read_scores(
    account: ColumnAccount, columns: list[Column], sides: int, may_be_blank: bool
) -> Sequence[SideScores]:
    """Empty for a row that leaves it to the winner."""
    table = account.table
    if not columns:
        return [()] * len(table.rows)
    if len(columns) != sides and (len(columns), sides) != (1, 2):
        raise BadInput(f"--scores takes a column for each of the {sides} sides, not {len(columns)}")
    account.take("scores", columns)
    if not account.said("scores") and (twin := account.find(each.word for each in columns)):
        raise account.refusal(f"two columns are named {twin}; rename one")
    if not may_be_blank:
        blank = zip(*(map(is_absent, table.each_cell(column)) for column in columns), strict=True)
        table.pass_over(list(map(all, blank)), "nobody has a score")
    if len(columns) == 1:
        return _both_scores(account, columns[0])

    rows = Packed(zip(*(table.each_cell(column) for column in columns), strict=True))
    cells = (cell for row in rows for cell in row if cell)
    scores = higher_wins(account, columns, number_values(table, columns, cells))
    if may_be_blank and sides == 2:
        return Packed((scores[one], scores[other]) if one and other else () for one, other in rows)
    return Packed(tuple(map(scores.get, row)) if any(row) else () for row in rows)


def _both_scores(account: ColumnAccount, column: Column) -> list[SideScores]:
    """From cells like `2-1`."""
    table = account.table
    cells = table.cells(column)
    both: dict[str, SideScores] = {"": ()}
    for cell in dict.fromkeys(filter(None, cells)):
        parts = BOTH_SCORES.fullmatch(cell)
        if parts is None:
            raise BadInput(
                f"{table.locate(cell, [column])}: {cell[:40]!r} is not two scores like 2-1; if the "
                f"column says who won, pass {option('winner', [column])}"
            )
        values = read_numbers(parts.groups(), lambda _: f"under {column}", table.decimal_mark)
        scores = higher_wins(account, [column], values)
        both[cell] = (scores[parts[1]], scores[parts[2]])
    return [both[cell] for cell in cells]


def _read_winners(
    account: ColumnAccount,
    column: Column | None,
    sides: Sequence[SideColumns],
    scores: Sequence[SideScores],
) -> list[int | None]:
    table = account.table
    if account.said("scores") and not account.said("winner"):
        return [None] * len(table.rows)
    own_side = next((index for index, side in enumerate(sides) if column in side.members), None)
    if column:
        account.take("winner", [column])
    drawn = read_truths(table, account.take_one("draws", headings.DRAW), if_blank=False)
    named: list[int | None] = [own_side] * len(table.rows)
    if own_side is not None:
        # Beside a winner and a loser, a result can only tell of draws. Its 0-1 is about colours.
        if result := account.take_one("draws", ["result", "outcome"]):
            for row, cell in enumerate(table.cells(result)):
                drawn[row] = drawn[row] or winners.is_draw(cell)
    elif column:
        needed = [not (own or is_drawn) for own, is_drawn in zip(scores, drawn, strict=True)]
        named = winners.read_winners(table, column, side_names(table, sides), needed, drawn)
        _explain_results(account, column, sides)
    return [DRAW if is_drawn else side for side, is_drawn in zip(named, drawn, strict=True)]


def _explain_results(account: ColumnAccount, column: Column, sides: Sequence[SideColumns]) -> None:
    table = account.table
    values = table.values(column)
    if not winners.tells_first_sides_result(column) or "0" not in map(winners.plain, values):
        return
    account.zero_is_draw = winners.is_signed(values)
    if account.zero_is_draw and (draw := min(filter(winners.is_draw, values), default=None)):
        raise BadInput(
            f"{table.locate(draw, [column])}: the column has -1, 0 and {draw!r}, so 0 may be a "
            "loss or a draw; use 1, 0 and -1, or 1, 0.5 and 0"
        )
    zero = "a draw, since there is a -1" if account.zero_is_draw else "a loss"
    table.notes.append(f"Under {column}, 1 is a win for {sides[0].members[0]}, and 0 is {zero}.")


@cache
def _points(winner: int | None, sides: int) -> SideScores:
    return tuple(0.5 if winner == DRAW else float(side == winner) for side in range(sides))
