"""A population that starts with bad learning rates, beside the same one with no contests."""

import tempfile
import time
from pathlib import Path
from statistics import fmean

import click
import torch

from selfplay_league import local_server
from selfplay_league.checkpoints.checkpoint import read_checkpoint
from selfplay_league.core.presets import overlaid
from selfplay_league.games.game import open_game
from selfplay_league.matchmaking.lineups import Fixture
from selfplay_league.play.evaluation import evaluate
from selfplay_league.wire.league_file import read_league_file
from selfplay_league.wire.leagues import LeagueRequest
from selfplay_league.wire.training import RunRequest

EXAMPLE = Path(__file__).parents[1] / "examples" / "population.toml"
GAMES = 2000  # for each score
RATE = "ppo.learning_rate"
NO_CONTESTS = {"population": {"share": 0}}
# What someone who knew the game would have set: its default.
GOOD_START = {"population": {"ranges": {"ppo": {"learning_rate": {"start": 0.004}}}}}
ARMS = {"contests": {}, "none": NO_CONTESTS, "none, good start": overlaid(NO_CONTESTS, GOOD_START)}


@click.command()
@click.option("--seed", "seeds", type=int, multiple=True, default=(0, 1, 2))
@click.option("--arm", "arms", type=click.Choice(ARMS), multiple=True, default=tuple(ARMS))
def main(seeds, arms):
    """Train the example through the service, and score each member's last snapshot."""
    torch.set_num_threads(1)
    example = read_league_file(EXAMPLE)
    game = open_game(example.game)
    with tempfile.TemporaryDirectory() as folder, local_server(folder, workers=1) as client:
        for seed in seeds:
            for number, arm in enumerate(arms):
                name = f"seed{seed}-arm{number}"
                fields = overlaid(example.model_dump(), ARMS[arm]) | {"name": name}
                seconds = train(client, LeagueRequest(**fields), seed)
                report(client, game, name, f"seed {seed}, {arm}, {seconds:.0f} s")


def train(client, league, seed):
    client.create_league(league)
    client.wait(client.jobs(league.name)[0].id)
    started = time.monotonic()
    client.run(league.name, RunRequest(seed=100 * seed))  # each member adds its place to that
    while open_jobs := [job for job in client.jobs(league.name) if job.open]:
        job = client.wait(open_jobs[0].id)
        assert job.state == "succeeded", job.error
    return time.monotonic() - started


def report(client, game, league, title):
    last = {each.player: each for each in client.snapshots(league) if each.digest}
    scores = [against_random(game, client.checkpoint(each.id)) for each in last.values()]
    history = client.population_history(league)
    first = [each.values[RATE] for each in history if each.kind == "started"]
    # The contest after the last snapshots changes values that nothing trains with.
    used = {
        each.player: each.values[RATE] for each in history if each.steps < last[each.player].steps
    }
    copies = sum(each.kind == "copied" for each in history)
    print(f"{title}: best {max(scores):.1%}, mean {fmean(scores):.1%}, {copies} copies")
    print(f"  learning rates from {listed(first)} to {listed(used.values())}", flush=True)


def listed(rates):
    return " ".join(f"{each:.1e}" for each in sorted(rates))


def against_random(game, checkpoint):
    """Its share of the points, from both seats alike, with a draw as half."""
    fixtures = [Fixture((1, 2) if seed % 2 else (2, 1), seed) for seed in range(GAMES)]
    played = evaluate(game, {1: read_checkpoint(checkpoint)[0], 2: "random"}, fixtures)
    return fmean((each.scores[each.fixture.lineup.index(1)] + 1) / 2 for each in played)


if __name__ == "__main__":
    main()
