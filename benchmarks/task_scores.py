"""How often the weighted task score's intervals hold the truth, in leagues and in finals."""

import json
from itertools import product
from pathlib import Path

import click
import numpy as np

from selfplay_league.nmmo.curricula.built_in import HELD_OUT
from tests.support.finals import field_of, rules_of
from tests.support.task_scores import SEATS, MadeUpGame, skewed_tries

POLICIES = 8
ROUNDS = (2, 5, 20)
MODES = ("pvp", "pve")


@click.group()
def main():
    pass


@main.command()
@click.option("--trials", default=200)
@click.option(
    "--logs", type=Path, help="The 2023 competition's eval_pvp_*.json, to draw tries from."
)
def leagues(trials, logs):
    published = published_tries(logs) if logs else None
    for game, mode, rounds in product(["nmmo:neurips23"] if logs else SEATS, MODES, ROUNDS):
        found = [one_league(game, mode, rounds, published, seed) for seed in range(trials)]
        score, rank, width, said, was = np.mean(found, axis=0)
        print(
            f"{game}, {mode}, {rounds} rounds a snapshot: score {score:.1%}, rank {rank:.1%}, "
            f"width {width:.1f}; the first has p_best {said:.0%} and is best in {was:.0%}",
            flush=True,
        )


def published_tries(logs):
    """`[policies, tasks, tries]`, of the best policies."""
    runs = [json.loads(path.read_text()) for path in sorted(logs.glob("eval_pvp_*.json"))]
    rng = np.random.default_rng(0)

    def tries(policy, task):
        logged = [each for run in runs for each in run[policy].get(f"curriculum/{task.name}", [])]
        return rng.choice(logged, 1000)

    tasks = HELD_OUT["nmmo:neurips23"]
    found = [[tries(policy, task) for task in tasks] for policy in sorted(runs[0])]
    return np.array(sorted(found, key=np.mean)[-POLICIES:])


def one_league(game, mode, rounds, published, seed):
    rng = np.random.default_rng([rounds, seed])
    tries = published
    if tries is None:
        tries = skewed_tries(game, rng.uniform(0.1, 1, POLICIES), rng)
    made_up = MadeUpGame(game, mode, tries, rng)
    truth = made_up.truth
    ranks = (-truth).argsort().argsort() + 1
    rows = list(made_up.leaderboard(rounds).values())
    return (
        np.mean([holds(row, truth) for row in rows]),
        np.mean([row.rank_low <= ranks[row.snapshot] <= row.rank_high for row in rows]),
        np.mean([row.weighted_score_high - row.weighted_score_low for row in rows]),
        rows[0].p_best,
        ranks[rows[0].snapshot] == 1,
    )


def holds(row, truth):
    return row.weighted_score_low <= truth[row.snapshot] <= row.weighted_score_high


@main.command()
@click.option("--trials", default=100)
def finals(trials):
    """Four entrants at nmmo:small. The best is level with the next, or a fifth better."""
    for mode, lead in product(MODES, (1, 1.2)):
        found = [one_final(mode, lead, seed) for seed in range(trials)]
        covered, won, sure, wrongly, matches = np.mean(found, axis=0)
        print(
            f"{mode}, the best at {lead} times the next: score {covered:.1%}; it won {won:.0%}; "
            f"{sure:.0%} ended sure, and {wrongly:.0%} wrongly so; {matches:.0f} matches",
            flush=True,
        )


def one_final(mode, lead, seed):
    rng = np.random.default_rng(seed)
    tries = skewed_tries("nmmo:small", [1], rng) * np.reshape([lead, 1, 0.7, 0.3], (4, 1, 1)) / lead
    made_up = MadeUpGame("nmmo:small", mode, tries, rng)
    table, rounds = made_up.final(rules_of(measure="tasks", mode=mode, budget=400), field_of(4))
    won = table.items[0].snapshot == 0
    sure = not table.ties
    covered = np.mean([holds(row, made_up.truth) for row in table.items])
    return covered, won, sure, sure and (lead == 1 or not won), 2 * len(rounds)


if __name__ == "__main__":
    main()
