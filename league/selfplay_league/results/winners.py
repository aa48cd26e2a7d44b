"""The ways in which a column says which side won."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from typing import NamedTuple

from selfplay_league.core.errors import BadInput
from selfplay_league.results.columns import option
from selfplay_league.results.headings import word
from selfplay_league.results.table import Column, ResultsTable

DRAW = -1
"""In place of the index of the winning side."""

SideScores = tuple[float | None, ...]  # None for a side that has no score

WINNER_BY_FIRSTS_SHARE = {1.0: 0, 0.5: DRAW, 0.0: 1}

_DRAWS = {
    "draw", "drawn", "tie", "tied", "tie(bothbad)", "d", "=", "½", "1/2", "0.5", "½-½", "1/2-1/2",
    "0.5-0.5",
}  # fmt: skip
_POINTS = {"1-0": 0, "0-1": 1}
_WINS = {"1", "+1", "w", "win", "won"}
_LOSSES = {"-1", "l", "loss", "lose", "lost"}
_PLAIN = str.maketrans({" ": "", ",": ".", ":": "-", "\u2013": "-", "\u2212": "-"})


class SideNames(NamedTuple):
    """What a winner's cell may call one side."""

    members: list[list[str]]
    """For each of its players' columns, the name in each row."""
    words: set[str]
    """Those of its headings, like `white` or `modela`."""


def plain(cell: str) -> str:
    spelt = cell.lower().translate(_PLAIN)
    whole, _, decimals = spelt.partition(".")
    return whole if decimals and not decimals.strip("0") else spelt


def is_draw(cell: str) -> bool:
    return plain(cell) in _DRAWS


def _winner_by_points(cell: str) -> int | None:
    """The winner under `1-0`, `0-1` or a word for a draw."""
    return DRAW if is_draw(cell) else _POINTS.get(plain(cell))


def is_signed(cells: Collection[str]) -> bool:
    """Whether a column has a -1, which is then its loss, so that its 0 is a draw."""
    return "-1" in map(plain, cells)


def own_points(cell: str, signed: bool) -> float | None:
    """1, 0.5 or 0, where a cell tells how one player fared."""
    spelt = plain(cell)
    if spelt in _WINS:
        return 1.0
    if spelt in _DRAWS or (signed and spelt == "0"):
        return 0.5
    return 0.0 if spelt in _LOSSES or spelt == "0" else None


def tells_first_sides_result(column: Column) -> bool:
    """Under `winner`, a 0 might be the first player, the second or neither."""
    return "winner" not in column.word


def read_winners(
    table: ResultsTable,
    column: Column,
    sides: Sequence[SideNames],
    needed: Sequence[bool],
    drawn: Sequence[bool],
) -> list[int | None]:
    """The winning side of each row, or `DRAW`, or None.

    A cell may be blank unless it is `needed`, and anything where another column has it `drawn`.
    """
    cells = table.cells(column)
    codes = winner_codes(column, set(cells), [side.words for side in sides])
    named = [_side_named(cell, row, sides) for row, cell in enumerate(cells)]
    if _codes_prevail(table, column, named, codes):
        return [codes.get(cell) for cell in cells]

    # Another row's player is a slip of the pen here, even if it is called `a` or `d`.
    names = {word(name) for side in sides for member in side.members for name in set(member)}
    codes = {cell: code for cell, code in codes.items() if not _is_name(cell, column, names)}
    winners = [
        codes.get(cell) if side is None else side for cell, side in zip(cells, named, strict=True)
    ]
    for row, winner in enumerate(winners):
        if winner is None and (cells[row] or needed[row]) and not drawn[row]:
            players = ", ".join(repr(side.members[0][row][:40]) for side in sides)
            raise BadInput(
                f"{table.where(row)}: the {column} cell must be {players} or 'draw', not "
                f"{cells[row][:40]!r}{_other_meaning(column, cells[row])}"
            )
    return winners


def winner_codes(column: Column, cells: set[str], sides: Sequence[set[str]]) -> dict[str, int]:
    """The winner under each cell that tells it without a name. `sides` has each one's words."""
    is_result = len(sides) == 2 and tells_first_sides_result(column)
    signed = is_signed(cells)
    called = defaultdict(list)
    for index, words in enumerate(sides):
        for each in words:
            called[each].append(index)
    codes = {}
    for cell in cells - {""}:
        winner = _winner_by_points(cell) if len(sides) == 2 or is_draw(cell) else None
        points = own_points(cell, signed) if is_result else None
        if winner is not None:
            codes[cell] = winner
        elif points is not None:
            codes[cell] = WINNER_BY_FIRSTS_SHARE[points]
        elif not (is_result and plain(cell).isdigit()) and not plain(cell).startswith("-"):
            meant = called[word(plain(cell))]
            if len(meant) == 1:
                codes[cell] = meant[0]
    return codes


def _side_named(cell: str, row: int, sides: Sequence[SideNames]) -> int | None:
    if not cell:
        return None
    for index, side in enumerate(sides):
        for member in side.members:
            if member[row] == cell:
                return index
    folded = cell.casefold()
    for index, side in enumerate(sides):
        for member in side.members:
            if member[row].casefold() == folded:
                return index
    return None


def _codes_prevail(
    table: ResultsTable, column: Column, named: list[int | None], codes: dict[str, int]
) -> bool:
    """A `1` may be a win or the player called 1. The rest of its column has to show which."""
    cells = table.cells(column)
    clashes = (
        row
        for row, (cell, side) in enumerate(zip(cells, named, strict=True))
        if side is not None and codes.get(cell, side) != side
    )
    clash = next(clashes, None)
    if clash is None:
        return False
    rows = zip(cells, named, strict=True)
    all_names = all(side is not None or is_draw(cell) or not cell for cell, side in rows)
    all_results = tells_first_sides_result(column) and all(cell in codes for cell in cells)
    if all_names == all_results:
        raise BadInput(
            f"{table.where(clash)}: {cells[clash]!r} under {column} may be a player's name, or "
            "stand for a side or a result; put only names under the heading `winner`, or write "
            "1-0 and 0-1"
        )
    return all_results


def _is_name(cell: str, column: Column, names: set[str]) -> bool:
    if is_draw(cell):
        return cell.isalpha() and word(cell) in names
    is_result = tells_first_sides_result(column) and own_points(cell, signed=False) is not None
    return not is_result and plain(cell) not in _POINTS and word(cell) in names


def _other_meaning(column: Column, cell: str) -> str:
    first, _, second = plain(cell).partition("-")
    if first.isdigit() and second.isdigit():
        return f"; if it holds the two sides' scores, pass {option('scores', [column])}"
    return f"; if it does not say who won, pass {option('ignore', [column])}" if cell else ""


def leader(scores: SideScores) -> int:
    """The side with the highest score, or `DRAW`."""
    best = max(score for score in scores if score is not None)
    return scores.index(best) if scores.count(best) == 1 else DRAW
