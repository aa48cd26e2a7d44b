"""What analysing 1,000 snapshots costs, and how exact the equilibrium is."""

import numpy as np

from benchmarks.refit import league, timed
from selfplay_league.ratings.analysis import analyse
from selfplay_league.ratings.nash import nash_mixture

if __name__ == "__main__":
    found, seconds = timed(analyse, league(1000, 1_000_000, 2))
    print(
        f"a million matches: {seconds:.1f} s; cyclicity {found.cyclicity:.3f}, "
        f"{len(found.cycles)} cycles, best reply {max(found.nash_elo.values())} Elo"
    )
    noise = np.random.default_rng(0).normal(size=(1000, 1000))
    weights, seconds = timed(nash_mixture, noise - noise.T)
    print(
        f"a table of pure noise: {seconds:.1f} s; {np.count_nonzero(weights)} in the mixture, "
        f"best reply {((noise - noise.T) @ weights).max():.0e}"
    )
