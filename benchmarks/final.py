"""Simulated finals: whether a flood of uploads moves one, and how often the best of 32 wins."""

import tempfile
from pathlib import Path

import click
import numpy as np

from selfplay_api.config import Config
from tests.league.ratings.leagues import with_leader
from tests.support.finals import chances_by_elo, field_of, play_final, rules_of, won_or_lost
from tests.support.flood import order_of_ada_and_bob
from tests.support.service import Service

ENTRANTS = 32
BUDGETS = (1000, 2000, 4000, 8000)
# How many uploads the third entrant makes, and how many of them it keeps.
FLOODS = ((15, 0), (0, 0), (1, 1), (15, 1))


@click.group()
def main():
    pass


@main.command()
@click.option("--trials", default=6)
def flood(trials):
    """Through a real server, whose worker makes up the results."""
    with (
        tempfile.TemporaryDirectory() as folder,
        Service(Config(Path(folder), requests_per_minute=10**6)) as service,
    ):
        for uploads, kept in FLOODS:
            ahead = [
                order_of_ada_and_bob(service, f"cup-{uploads}-{kept}-{seed}", seed, uploads, kept)
                for seed in range(trials)
            ]
            on_leaderboard, in_final = (np.array(ahead) == "ada").sum(axis=0)
            print(
                f"{uploads} uploads, {kept} kept: of {trials} trials, Ada is ahead of Bob in "
                f"{on_leaderboard} on the leaderboard and in {in_final} in the final",
                flush=True,
            )


@main.command()
@click.option("--trials", default=100)
@click.option("--budget", "budgets", multiple=True, type=int, default=BUDGETS)
def best(trials, budgets):
    """With the final's own stages and table."""
    for budget in budgets:
        found = np.array([one_final(budget, seed) for seed in range(trials)])
        right, sure, among_tied, matches = found.T
        print(
            f"budget {budget:,}: the best won {right.mean():.0%} of {trials}, and won or was in "
            f"the tie in {among_tied.mean():.0%}; {sure.mean():.0%} ended sure, "
            f"{(sure > right).sum()} of them wrongly; {matches.mean():,.0f} matches on average",
            flush=True,
        )


def one_final(budget, seed):
    rng = np.random.default_rng(seed)
    elo = with_leader(ENTRANTS, rng)
    play = won_or_lost(chances_by_elo(elo), rng)
    table, rounds = play_final(rules_of(budget=budget), field_of(ENTRANTS), play)
    best = next(row for row in table.items if row.snapshot == elo.argmax())
    in_tie = any(best.player in tie.players for tie in table.ties)
    return best.rank == 1, not table.ties, best.rank == 1 or in_tie, 2 * len(rounds)


if __name__ == "__main__":
    main()
