"""How long the demo takes, and how its last snapshot plays on seeds that it has never met."""

import argparse
import tempfile
import time

import torch

from selfplay_cli.demo import LEAGUE
from selfplay_league import local_server
from selfplay_league.checkpoints.checkpoint import read_checkpoint
from selfplay_league.games.game import open_game
from selfplay_league.matchmaking.lineups import Fixture
from selfplay_league.play.evaluation import evaluate
from tests.support.commands import selfplay


def last_snapshot(data_dir):
    """Its network, and the name at the top of the leaderboard."""
    with local_server(data_dir, workers=1) as client:
        network = read_checkpoint(client.checkpoint(client.snapshots(LEAGUE)[-1].id))[0]
        return network, client.leaderboard(LEAGUE)[0].name


def win_rate(network, bot, matches):
    """As its snapshot plays, with half of the matches in each seat. A draw is no win."""
    fixtures = [Fixture((1, 2) if seed % 2 else (2, 1), seed) for seed in range(matches)]
    played = evaluate(open_game("openspiel:connect_four"), {1: network, 2: bot}, fixtures)
    return sum(match.scores[match.fixture.lineup.index(1)] > 0 for match in played) / matches


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=3)
    torch.set_num_threads(1)
    leaders = []
    for seed in range(parser.parse_args().seeds):
        with tempfile.TemporaryDirectory() as folder:
            started = time.monotonic()
            selfplay("demo", "--data-dir", folder, "--seed", seed)
            seconds = time.monotonic() - started
            network, leader = last_snapshot(folder)
        random = win_rate(network, "random", 200)
        search = win_rate(network, "mcts-100", 200)
        print(
            f"seed {seed}: {seconds:.0f} s, {leader} leads, "
            f"wins {random:.1%} v random, {search:.1%} v mcts-100",
            flush=True,
        )
        if random < 0.95:
            raise SystemExit("a seed won under 95% against random")
        leaders.append(leader)
    raise SystemExit("mcts-100 led a seed's leaderboard" if "mcts-100" in leaders else 0)


if __name__ == "__main__":
    main()
