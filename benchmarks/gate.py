"""The gate's error rates and length with its default settings, asked after every 10 pairs."""

import numpy as np

from selfplay_league.core.settings import GateSettings
from tests.league.ratings.leagues import pair_chances, run_gate

RUNS = 2000
GAMES = {"no draws": {}, "80% draws": {"draws": 0.8}, "a pair repeats itself": {"repeated": True}}

if __name__ == "__main__":
    settings, rng = GateSettings(), np.random.default_rng(0)
    for name, game in GAMES.items():
        for elo, wrong in ((settings.elo0, "pass"), (settings.elo1, "fail")):
            runs = [run_gate(pair_chances(elo, **game), settings, 10, rng) for _ in range(RUNS)]
            verdicts = [run.verdict for run in runs]
            print(
                f"{name}, {elo:g} Elo ahead: {verdicts.count(wrong) / RUNS:.1%} {wrong}, "
                f"{verdicts.count('undecided') / RUNS:.1%} undecided, "
                f"{np.mean([run.pairs for run in runs]):.0f} pairs"
            )
