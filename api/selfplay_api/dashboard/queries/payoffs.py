"""As much of the payoff table as a heat map has room for."""

from typing import NamedTuple

from selfplay_league.core.leaderboard import Analysis

_IN_MIXTURE = 0.005


class Row(NamedTuple):
    name: str
    snapshot: int
    nash: float
    cells: list[tuple[float | None, float]]  # the win rate and the count, against each row


def heat_map(analysis: Analysis, most: int) -> list[Row]:
    """The Nash mixture's members, and others evenly spaced from the best to the worst."""
    table = analysis.payoffs
    weights = [analysis.nash.get(name, 0.0) for name in table.names]
    heaviest = sorted(range(len(weights)), key=lambda n: -weights[n])[: most // 2]
    mixed = {n for n in heaviest if weights[n] >= _IN_MIXTURE}
    rest, room = [n for n in range(len(weights)) if n not in mixed], most - len(mixed)
    if len(rest) > room:
        rest = [rest[round(n * (len(rest) - 1) / (room - 1))] for n in range(room)]
    shown = sorted([*mixed, *rest])
    return [
        Row(
            table.names[n],
            table.snapshots[n],
            weights[n],
            [(table.win_rates[n][other], table.counts[n][other]) for other in shown],
        )
        for n in shown
    ]


def mixture(analysis: Analysis) -> list[tuple[str, float]]:
    """Heaviest first."""
    members = [pair for pair in analysis.nash.items() if pair[1] >= _IN_MIXTURE]
    return sorted(members, key=lambda pair: -pair[1])
