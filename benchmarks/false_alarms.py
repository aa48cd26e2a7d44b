"""How often equals are told apart: by a final, and by a population's contest. Both allow 5%."""

import numpy as np

from tests.league.ratings.leagues import copies
from tests.support.finals import chances_by_elo, field_of, play_final, rules_of, won_or_lost

ALLOWED = 0.05
FINALS = 500
CONTESTS = 200
MEMBERS = 6


def finals():
    play = won_or_lost(chances_by_elo([0, 0]), np.random.default_rng(0))
    tables = [play_final(rules_of(budget=500), field_of(2), play)[0] for _ in range(FINALS)]
    sure = np.mean([not table.ties for table in tables])
    print(f"of {FINALS} finals of two equals, {sure:.1%} ended sure of a winner")
    return sure


def contests(measure):
    copied = sum(len(copies([0] * MEMBERS, seed, measure, share=0.5)) for seed in range(CONTESTS))
    share = copied / (MEMBERS * CONTESTS)
    print(f"in {CONTESTS} contests of {MEMBERS} equals by {measure}, {share:.1%} of members copied")
    return share


if __name__ == "__main__":
    if max(finals(), contests("wins"), contests("score")) > ALLOWED:
        raise SystemExit(f"equals were told apart more often than {ALLOWED:.0%}")
