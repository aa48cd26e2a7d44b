"""A fit's analysis as it is stored and shown, with names in place of ids."""

from collections.abc import Mapping

import numpy as np

from selfplay_league.core import leaderboard as wire
from selfplay_league.ratings.analysis import analyse_solution
from selfplay_league.ratings.arrays import Floats
from selfplay_league.ratings.payoffs import Payoffs
from selfplay_league.ratings.refit import Fit
from selfplay_league.ratings.standings import disagreement

# The Nash average takes time with the cube of the snapshots, and fits wait behind it.
_MOST_ANALYSED = 2000
_MOST_IN_TABLE = 200


def of_fit(
    matches: int,
    fit: Fit,
    names: Mapping[int, str],
    seats: Mapping[int, str],
    measure: wire.Measure,
) -> wire.Analysis:
    ranked = [id for id, rating in fit.ratings.items() if rating.rank][:_MOST_ANALYSED]
    found = analyse_solution(fit.solution, ranked, measure)
    best_first = [id for id in ranked if id in found.nash]
    mixture_first = sorted(best_first, key=lambda id: found.nash[id] < 1e-3)
    shown = set(mixture_first[:_MOST_IN_TABLE])
    ids = [id for id in best_first if id in shown]
    table = found.payoffs.only(np.searchsorted(found.payoffs.snapshots, np.array(ids, np.int64)))
    return wire.Analysis(
        measure=measure,
        matches=matches,
        anchor=names.get(fit.anchor or 0),
        nash={names[id]: round(found.nash[id], 9) for id in best_first},
        nash_elo={names[id]: found.nash_elo[id] for id in best_first},
        nash_margin={names[id]: found.nash_margin[id] for id in best_first if found.nash_margin},
        margin_deviation=table.margins.deviation if table.margins else None,
        measured=found.measured,
        cyclicity=found.cyclicity,
        cycles=[
            wire.Cycle(
                names=[names[id] for id in cycle.snapshots],
                win_rates=list(cycle.win_rates),
                margins=list(cycle.margins),
            )
            for cycle in found.cycles
        ],
        seats=[
            wire.SeatAdvantage.model_validate(each._asdict() | {"seat": seats[each.seat]})
            for each in fit.seats
        ],
        payoffs=_payoff_table(table, names),
        disagreement=disagreement(fit, names, measure),
    )


def _payoff_table(table: Payoffs, names: Mapping[int, str]) -> wire.PayoffTable:
    def where_met(values: Floats) -> list[list[float | None]]:
        return np.where(table.counts > 0, values, None).tolist()  # type: ignore[call-overload,no-any-return]

    ids = table.snapshots.tolist()
    return wire.PayoffTable(
        names=[names[id] for id in ids],
        snapshots=ids,
        win_rates=where_met(table.win_rates.round(4)),
        counts=table.counts.tolist(),
        margins=where_met(table.margins.means) if table.margins else [],
        margin_errors=where_met(table.margins.errors) if table.margins else [],
    )
