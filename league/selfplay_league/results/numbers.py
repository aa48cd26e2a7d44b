"""Scores as spreadsheets write them. One file has one decimal mark."""

import math
import re
from collections.abc import Callable, Iterable

from selfplay_league.core.errors import BadInput

_SPELLINGS = {
    mark: re.compile(
        rf"[-+]?((\d+|[1-9]\d?\d?([{group} ']\d\d\d)+)([{mark}]\d*)?|[{mark}]\d+)(e[-+]?\d+)? ?%?",
        re.IGNORECASE | re.ASCII,
    )
    for mark, group in {".": ",", ",": "."}.items()
}
_PLAIN = str.maketrans({"\u2212": "-", "\u2013": "-", "\u202f": " ", "\u2019": "'"})
_NO_GROUPS = {".": str.maketrans("", "", ", '%"), ",": str.maketrans(",", ".", ". '%")}
_ABSENT = {"", "-", "\u2013", "\u2014", "na", "n/a", "#n/a", "null", "none"}


def is_absent(cell: str) -> bool:
    """Whether the cell says that there is no score."""
    return cell.lower() in _ABSENT


def is_number(cell: str) -> bool:
    return bool(_readings(cell))


def read_numbers(
    cells: Iterable[str], locate: Callable[[str], str], usual_mark: str
) -> dict[str, float]:
    """The value of each distinct cell. `locate` says where a cell is, for a refusal.

    `1,234` is read as the file's other numbers show. If none does, it must use the `usual_mark`.
    """
    numbers = dict.fromkeys(cells, 0.0)
    shown = _mark_shown(numbers, locate)
    mark = shown or usual_mark
    for cell in numbers:
        values = _readings(cell)
        if not shown and values["."] != values[","] and mark not in cell:
            raise BadInput(
                f"{locate(cell)}: {cell!r} could be {values['.']:g} or {values[',']:g}; "
                "leave out thousands separators, or add a fourth decimal"
            )
        if not math.isfinite(values[mark]):
            raise BadInput(f"{locate(cell)}: {cell[:40]!r} is too large")
        numbers[cell] = values[mark]
    return numbers


def _mark_shown(cells: Iterable[str], locate: Callable[[str], str]) -> str | None:
    """The decimal mark of the cells that can be read in one way only."""
    examples: dict[str, str] = {}
    for cell in cells:
        values = _readings(cell)
        if not values:
            problem = f"{cell[:40]!r} is not a number" if cell else "the score is missing"
            raise BadInput(f"{locate(cell)}: {problem}")
        if len(values) == 1:
            [mark] = values
            examples.setdefault(mark, cell)
        if len(examples) > 1:
            earlier, _ = examples.values()
            raise BadInput(
                f"{locate(cell)}: {cell!r} has another decimal mark than {earlier!r} "
                f"({locate(earlier)}); use one throughout"
            )
    return next(iter(examples), None)


def _readings(cell: str) -> dict[str, float]:
    """The cell's value under each decimal mark that it could have."""
    if cell in ("½", "1/2"):
        return dict.fromkeys(_SPELLINGS, 0.5)
    plain = cell.translate(_PLAIN)
    if plain.startswith("(") and plain.endswith(")"):
        plain = f"-{plain[1:-1]}"
    return {
        mark: float(plain.translate(_NO_GROUPS[mark])) / (100 if plain.endswith("%") else 1)
        for mark, spelling in _SPELLINGS.items()
        if spelling.fullmatch(plain)
    }
