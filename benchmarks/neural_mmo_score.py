"""The weighted task score of learners in Neural MMO, in matches shared with the forager."""

import time
from contextlib import suppress
from pathlib import Path

import click
from matplotlib.figure import Figure

from selfplay_league import local_server
from selfplay_league.client.resuming import find_league
from selfplay_league.core.errors import Conflict
from selfplay_league.core.presets import overlaid
from selfplay_league.wire.jobs import EvaluateRequest, TrainRequest
from selfplay_league.wire.leagues import LeagueRequest

GAME = "nmmo:neurips23"
POOL = "pool"
FORAGER = "forager"
NO_MASKS = {"masks": []}
SMALL_NETWORK = {"hidden": [128, 128], "layer_norm": False}
KITS_BONUSES = {"play": {"shaping": "starter_kit"}}
# What each changes in the defaults.
VARIANTS = {
    "defaults": {},
    "no-masks": {"network": NO_MASKS},
    "kits-bonuses": KITS_BONUSES,
    "small-network": {"network": SMALL_NETWORK},
    "first-release": {"network": NO_MASKS | SMALL_NETWORK, "ppo": {"epochs": 3}, **KITS_BONUSES},
    "tile-block": {"network": {"options": {"tile_blocks": 1}}},
    "lstm": {"network": {"memory": "lstm"}},
}

folder_argument = click.argument("folder", type=click.Path(path_type=Path))
matches_option = click.option("--matches", default=24, help="In which the snapshots are scored.")
seed_option = click.option("--seed", default=0)


@click.group(help=f"{__doc__} FOLDER keeps the learners, so a second run only scores them again.")
def main():
    pass


@main.command()
@folder_argument
@click.option("--minutes", default=60.0)
@click.option("--replicas", default=2)
@click.option("--points", default=5, help="Snapshots that are scored, evenly spaced.")
@click.option("--figure", type=click.Path(path_type=Path), help="Where to draw the curve.")
@matches_option
@seed_option
def curve(folder, minutes, replicas, points, figure, matches, seed):
    """Train the defaults against the clock."""
    league = "defaults"
    with local_server(folder, workers=replicas) as client:
        if not find_league(client, league):
            create(client, league, GAME, {"training": {"replicas": replicas}})
            finished(client, client.start(league, TrainRequest(seconds=60 * minutes, seed=seed)))
        learned = learned_by(client, league)
        chosen = [learned[len(learned) * point // points - 1] for point in range(1, points + 1)]
        rows = scored(client, GAME, chosen, matches, seed)
        [job] = [job for job in client.jobs(league) if job.kind == "train"]
    ages = [(snapshot.created_at - job.created_at).total_seconds() / 60 for snapshot in chosen]
    print("Minutes:", ", ".join(f"{age:.0f}" for age in ages))
    if figure:
        draw(ages, rows, replicas).savefig(figure, metadata={"Date": None})


@main.command()
@folder_argument
@click.argument("variants", nargs=-1, type=click.Choice(VARIANTS))
@click.option("--game", default=GAME)
@click.option("--steps", default=500_000)
@matches_option
@seed_option
def ideas(folder, variants, game, steps, matches, seed):
    """Train the VARIANTS, or all of them, for the same steps on one core each."""
    variants = variants or VARIANTS
    with local_server(folder, workers=2) as client:
        new = [name for name in variants if not find_league(client, name)]
        for name in new:
            create(client, name, game, VARIANTS[name])
        for job in [client.start(name, TrainRequest(steps=steps, seed=seed)) for name in new]:
            finished(client, job)
        scored(client, game, [learned_by(client, name)[-1] for name in variants], matches, seed)


def create(client, name, game, changes):
    """It places its snapshots in as few matches as it can, to leave the cores to training."""
    league = {"name": name, "game": game, "rating": {"placement_matches": 2, "contenders": 2}}
    client.create_league(LeagueRequest(**overlaid(league, changes)))


def finished(client, job):
    job = client.wait(job.id)
    assert job.state == "succeeded", job.error


def learned_by(client, league):
    return [each for each in client.snapshots(league) if each.steps]


def scored(client, game, snapshots, matches, seed):
    """Their rows of the leaderboard and then the forager's. All of them share every match."""
    if not find_league(client, POOL):
        rating = {"measure": "tasks", "placement_matches": 2}
        client.create_league(LeagueRequest(name=POOL, game=game, rating=rating))
    entries = [client.submit(POOL, each.league, client.checkpoint(each.id)) for each in snapshots]
    names = [*(entry.name for entry in entries), FORAGER]
    cancel_placements(client)
    client.retune(POOL, {"rating": {"contenders": len(names)}})
    halves = [
        EvaluateRequest(snapshots=names, matches=matches // 2, seed=seed + half) for half in (0, 1)
    ]
    for job in [client.start(POOL, half) for half in halves]:
        finished(client, job)

    rows = {row.name: row for row in client.leaderboard(POOL)}
    tasks = {each.name: each for each in client.task_scores(POOL)}
    for name, steps in zip(names, [*(each.steps for each in snapshots), 0], strict=True):
        row = rows[name]
        groups = [f"{group} {100 * own.progress:.1f}" for group, own in tasks[name].groups.items()]
        print(
            f"{name}, {steps:,} steps: {row.weighted_score:.1f} ({row.weighted_score_low:.1f} to "
            f"{row.weighted_score_high:.1f}) in {row.matches} matches; "
            f"lives {tasks[name].lifespan:.0f} ticks; {', '.join(groups)}"
        )
    return [rows[name] for name in names]


def cancel_placements(client):
    while waiting := [job for job in client.jobs() if job.open]:
        for job in waiting:
            if job.kind == "evaluate":
                with suppress(Conflict):  # it has just ended
                    client.cancel(job.id)
        time.sleep(0.2)


def draw(minutes, rows, cores):
    *learned, forager = rows
    figure = Figure(figsize=(6.4, 3.2), layout="constrained")
    axes = figure.subplots()
    axes.plot(minutes, [row.weighted_score for row in learned], "o-", label="The default learner")
    lows = [row.weighted_score_low for row in learned]
    highs = [row.weighted_score_high for row in learned]
    axes.fill_between(minutes, lows, highs, alpha=0.2, linewidth=0)
    axes.axhline(forager.weighted_score, color="grey", linestyle="--", label="The scripted forager")
    axes.axhspan(forager.weighted_score_low, forager.weighted_score_high, color="0.9", zorder=0)
    axes.set_title("Neural MMO on 63 held-out tasks, with 95% intervals", loc="left")
    axes.set_xlabel(f"Minutes of training on {cores} CPU cores")
    axes.set_ylabel("Weighted task score")
    axes.set_xlim(left=0)
    axes.set_ylim(bottom=0)
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(frameon=False, loc="upper left")
    return figure


if __name__ == "__main__":
    main()
