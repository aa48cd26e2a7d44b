"""Ratings and the gate by `score`, in simulated leagues. Takes `coverage`, `first` or `gate`."""

import sys

import numpy as np

from selfplay_league.core.settings import GateSettings
from tests.league.ratings import stakes

LEAGUES = 200
GATES = 2000


def coverage(rng):
    """Leagues of 16, whose true margins have a deviation of `spread`. A match's is about 2."""
    cases = ((2, 1, False), (2, 1, True), (2, 0.1, False), (6, 1, False))
    for sides, spread, heavy_tails in cases:
        found = []
        for _ in range(LEAGUES):
            margins = rng.normal(0, spread, 16)
            batches = [16 * rounds // sides for rounds in (6, 6, 12, 36, 60)]
            table = stakes.ladder(margins)
            stages = []
            for fit, _ in stakes.scheduled(table, sides, batches, rng, heavy_tails=heavy_tails):
                first = next(iter(fit.ratings.values()))
                is_best = first.snapshot == margins.argmax()
                stages.append((*stakes.coverage(fit, margins), first.p_best, is_best))
            found.append(stages)
        for rounds, shares in zip((6, 12, 24, 60, 120), np.mean(found, axis=0), strict=True):
            figures = ", ".join(f"{share:.1%}" for share in shares)
            print(f"{sides} sides, spread {spread}, {heavy_tails=}, {rounds} rounds: {figures}")


def first(rng):
    """How often Kuhn poker's equilibrium is first, and its mean `p_best`."""
    for bullies, weak, sides, matches in (
        (1, 1, 2, 400),
        (1, 1, 2, 2000),
        (1, 20, 2, 8000),
        (10, 10, 2, 16_000),
        (25, 75, 2, 64_000),
        (3, 6, 3, 12_000),
    ):
        found = []
        for _ in range(LEAGUES // 4):
            batches = [matches // sides // 8] * 8
            *_, (fit, _) = stakes.scheduled(stakes.kuhn(bullies, weak), sides, batches, rng)
            equilibrium = fit.ratings[stakes.EQUILIBRIUM]
            found.append((equilibrium.rank == 1, equilibrium.p_best))
        share, p_best = np.mean(found, axis=0)
        print(f"{bullies=}, {weak=}, {sides=}, {matches=}: first {share:.0%}, p_best {p_best:.2f}")


def gate(rng):
    settings = GateSettings()
    for luck in stakes.LUCK:
        for elo, wrong in ((settings.elo0, "pass"), (settings.elo1, "fail")):
            runs = [stakes.run_gate(luck, elo, settings, 10, rng) for _ in range(GATES)]
            verdicts = [run.verdict for run in runs]
            print(
                f"{luck}, {elo:g} ahead: {verdicts.count(wrong) / GATES:.1%} {wrong}, "
                f"{verdicts.count('undecided') / GATES:.1%} undecided, "
                f"{np.mean([run.pairs for run in runs]):.0f} pairs"
            )


if __name__ == "__main__":
    {"coverage": coverage, "first": first, "gate": gate}[sys.argv[1]](np.random.default_rng(0))
