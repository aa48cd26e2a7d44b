"""As much of the payoff table as a heat map has room for."""

from typing import NamedTuple

from selfplay_league.core.leaderboard import Analysis, PayoffTable

_IN_MIXTURE = 0.005


class HeatMapCell(NamedTuple):
    win_rate: float
    margin: float | None
    """Only where the measure is `score`."""
    comparisons: float
    shade: int
    """From 0, for the row's worst loss, to 10."""


class HeatMapRow(NamedTuple):
    name: str
    snapshot: int
    nash: float | None  # its weight, if it is in the mixture
    cells: list[HeatMapCell | None]  # against each row, if they have met


def heat_map(analysis: Analysis, most: int) -> list[HeatMapRow]:
    """The Nash mixture's members, and others evenly spaced from the best to the worst."""
    table = analysis.payoffs
    weights = [analysis.nash.get(name, 0.0) for name in table.names]
    heaviest = sorted(range(len(weights)), key=lambda index: -weights[index])[: most // 2]
    mixed = {index for index in heaviest if weights[index] >= _IN_MIXTURE}
    rest = [index for index in range(len(weights)) if index not in mixed]
    room = most - len(mixed)
    if len(rest) > room:
        rest = [rest[round(index * (len(rest) - 1) / (room - 1))] for index in range(room)]
    shown = sorted([*mixed, *rest])
    darkest = _large_margin(table, shown)
    return [
        HeatMapRow(
            table.names[index],
            table.snapshots[index],
            weights[index] if weights[index] >= _IN_MIXTURE else None,
            [_cell(table, index, other, darkest) for other in shown],
        )
        for index in shown
    ]


def _large_margin(table: PayoffTable, shown: list[int]) -> float:
    """The ninth decile of their sizes, so that one lucky pair does not pale all the others."""
    rows = [table.margins[row] for row in shown] if table.margins else []
    sizes = sorted(abs(margin) for row in rows for column in shown if (margin := row[column]))
    return sizes[len(sizes) * 9 // 10] if sizes else 1.0


def _cell(table: PayoffTable, row: int, column: int, darkest: float) -> HeatMapCell | None:
    win_rate = table.win_rates[row][column]
    if win_rate is None:
        return None
    margin = table.margins[row][column] if table.margins else None
    share = win_rate if margin is None else min(max(0.5 + margin / darkest / 2, 0), 1)
    return HeatMapCell(win_rate, margin, table.counts[row][column], round(10 * share))


def mixture(analysis: Analysis) -> list[tuple[str, float]]:
    """Heaviest first."""
    members = [pair for pair in analysis.nash.items() if pair[1] >= _IN_MIXTURE]
    return sorted(members, key=lambda pair: -pair[1])
