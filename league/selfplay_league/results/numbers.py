"""Scores as spreadsheets write them. One file has one decimal mark."""

import math
import re
from collections.abc import Iterable

from selfplay_league.core.errors import BadInput

_SPELLINGS = {
    mark: re.compile(
        rf"[-+]?((\d+|[1-9]\d?\d?([{group} ']\d\d\d)+)([{mark}]\d*)?|[{mark}]\d+)(e[-+]?\d+)? ?%?",
        re.IGNORECASE | re.ASCII,
    )
    for mark, group in (".,", ",.")
}
_PLAIN = str.maketrans({"\u2212": "-", "\u2013": "-", "\u202f": " ", "\u2019": "'"})
_NO_GROUPS = {".": str.maketrans("", "", ", '%"), ",": str.maketrans(",", ".", ". '%")}


def is_number(cell: str) -> bool:
    return bool(_readings(cell))


def read_numbers(cells: Iterable[tuple[str, str]], usual_mark: str) -> dict[str, float]:
    """The value of each distinct cell, given each with where it stands.

    `1,234` is read as the file's other numbers show. If none does, it must use the `usual_mark`.
    """
    first: dict[str, str] = {}
    for where, cell in cells:
        first.setdefault(cell, where)
    readings = {cell: _readings(cell) for cell in first}
    shown: dict[str, str] = {}
    for cell, values in readings.items():
        if not values:
            problem = f"{cell[:40]!r} is not a number" if cell else "the score is missing"
            raise BadInput(f"{first[cell]}: {problem}")
        if len(values) == 1:
            shown.setdefault(next(iter(values)), cell)
        if len(shown) > 1:
            earlier = next(iter(shown.values()))
            raise BadInput(
                f"{first[cell]}: {cell!r} has another decimal mark than {earlier!r} "
                f"({first[earlier]}); use one throughout"
            )
    mark = next(iter(shown), usual_mark)
    for cell, values in readings.items():
        if not shown and values["."] != values[","] and mark not in cell:
            raise BadInput(
                f"{first[cell]}: {cell!r} could be {values['.']:g} or {values[',']:g}; "
                "leave out thousands separators, or add a fourth decimal"
            )
        if not math.isfinite(values[mark]):
            raise BadInput(f"{first[cell]}: {cell[:40]!r} is too large")
    return {cell: values[mark] for cell, values in readings.items()}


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
