"""The weighted task score of learners in `nmmo:neurips23`, in matches shared with the forager."""

import time
from contextlib import suppress
from functools import reduce
from pathlib import Path

import click

from selfplay_league import local_server
from selfplay_league.client.resuming import find_league
from selfplay_league.core.errors import Conflict
from selfplay_league.core.presets import overlaid
from selfplay_league.wire.jobs import EvaluateRequest, TrainRequest
from selfplay_league.wire.leagues import LeagueRequest

GAME = "nmmo:neurips23"
POOL = "pool"
FORAGER = "forager"
# The weights are those of the winner of 2023, who paid neither for healing nor for meandering.
BONUSES = {
    "health_bonus": 0.03,
    "experience_bonus": 0.002,
    "gold_bonus": 0.001,
    "armour_bonus": 0.04,
    "heal_bonus": 0,
    "meander_bonus": 0,
    "training": {"RESOURCE_RESILIENT_POPULATION": 0},
}
IDEAS = {
    "defaults": {},
    "masks": {"network": {"masks": ["giving", "dangerous_npcs"]}},
    "bonuses": {"options": BONUSES},
    "norms": {"network": {"hidden": [256, 256], "options": {"layer_norm": True}}},
    "blocks": {"network": {"options": {"tile_blocks": 1}}},
    "memory": {"network": {"memory": "lstm"}},
    "mirror": {"opponents": {"mirror": 1}, "ppo": {"epochs": 2}},
}


@click.command()
@click.argument("folder", type=click.Path(path_type=Path))
@click.argument("arms", nargs=-1, required=True)
@click.option("--minutes", default=60.0, help="Of training, for each arm.")
@click.option("--replicas", default=2)
@click.option("--points", default=1, help="Snapshots of each arm that are scored, evenly spaced.")
@click.option("--matches", default=24)
@click.option("--seed", default=0)
def main(folder, arms, minutes, replicas, points, matches, seed):
    """Train the ARMS at once, and score them. An arm is a list of ideas, like masks.bonuses.

    FOLDER keeps them, so that a later run can score them again beside new ones.
    """
    with local_server(folder, workers=2) as client:
        new = [arm for arm in arms if not find_league(client, arm)]
        jobs = [start(client, arm, minutes, replicas, seed) for arm in new]
        for job in jobs:
            finished(client, job)
        steps = enter(client, arms, points)
        for row in scored(client, [*steps, FORAGER], matches, seed):
            print(
                f"{row.name}, {steps.get(row.name, 0):,} steps: {row.weighted_score:.1f} "
                f"({row.weighted_score_low:.1f} to {row.weighted_score_high:.1f})"
            )
        for each in client.task_scores(POOL):
            groups = [f"{name} {100 * group.progress:.1f}" for name, group in each.groups.items()]
            print(f"{each.name} lives {each.lifespan:.0f} ticks: {', '.join(groups)}")


def start(client, arm, minutes, replicas, seed):
    """Its own league places its snapshots in as few matches as it can, to leave it the cores."""
    league = {
        "name": arm,
        "game": GAME,
        "training": {"replicas": replicas},
        "rating": {"placement_matches": 2, "contenders": 2},
    }
    ideas = [IDEAS[idea] for idea in arm.split(".")]
    client.create_league(LeagueRequest(**reduce(overlaid, ideas, league)))
    return client.start(arm, TrainRequest(seconds=60 * minutes, seed=seed))


def finished(client, job):
    job = client.wait(job.id)
    assert job.state == "succeeded", job.error


def enter(client, arms, points):
    """Upload each arm's snapshots to the pool. Returns their steps, by their names there."""
    if not find_league(client, POOL):
        rating = {"measure": "tasks", "placement_matches": 2}
        client.create_league(LeagueRequest(name=POOL, game=GAME, rating=rating))
    steps = {}
    for arm in arms:
        own = [each for each in client.snapshots(arm) if each.steps]
        for point in range(1, points + 1):
            snapshot = own[max(0, len(own) * point // points - 1)]
            entry = client.submit(POOL, arm, client.checkpoint(snapshot.id))
            steps[entry.name] = snapshot.steps
    return steps


def scored(client, names, matches, seed):
    """All of them share each of these matches, and no placement is played."""
    client.retune(POOL, {"rating": {"contenders": len(names)}})
    requests = [
        EvaluateRequest(snapshots=names, matches=matches // 2, seed=seed + half) for half in (0, 1)
    ]
    while waiting := [job for job in client.jobs() if job.open]:
        for job in waiting:
            if job.kind == "evaluate":
                with suppress(Conflict):  # it has just ended
                    client.cancel(job.id)
        time.sleep(0.2)
    for job in [client.start(POOL, request) for request in requests]:
        finished(client, job)
    return [row for row in client.leaderboard(POOL) if row.name in names]


if __name__ == "__main__":
    main()
