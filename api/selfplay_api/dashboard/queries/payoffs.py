"""As much of the payoff table as a heat map has room for."""

from typing import NamedTuple

from selfplay_league.core.leaderboard import Analysis

_IN_MIXTURE = 0.005


class HeatMapRow(NamedTuple):
    name: str
    snapshot: int
    nash: float
    cells: list[tuple[float | None, float]]  # the win rate and the count, against each row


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
    return [
        HeatMapRow(
            table.names[index],
            table.snapshots[index],
            weights[index],
            [(table.win_rates[index][other], table.counts[index][other]) for other in shown],
        )
        for index in shown
    ]


def mixture(analysis: Analysis) -> list[tuple[str, float]]:
    """Heaviest first."""
    members = [pair for pair in analysis.nash.items() if pair[1] >= _IN_MIXTURE]
    return sorted(members, key=lambda pair: -pair[1])
