"""How strong `preset = "alphazero"` gets, through the service and with the preset as shipped."""

import json
import tempfile
from contextlib import closing
from pathlib import Path
from statistics import fmean

import click
import numpy as np
import torch

from selfplay_league import local_server
from selfplay_league.checkpoints.checkpoint import new_network, read_checkpoint
from selfplay_league.core.turns import Turn
from selfplay_league.games.adapter import Wants
from selfplay_league.games.game import open_game
from selfplay_league.matchmaking.lineups import Fixture
from selfplay_league.play.seating import open_runner
from selfplay_league.policies.search.policy import SearchPolicy, snapshot_budget
from selfplay_league.wire.jobs import TrainRequest
from selfplay_league.wire.leagues import LeagueRequest

LEAGUE = "benchmark"
# No setting was chosen by these. The third has dice.
OTHER_GAMES = ("othello", "breakthrough", "einstein_wurfelt_nicht")

seeds = click.option("--seed", "seeds", type=int, multiple=True, default=(0, 1, 2))
replicas = click.option("--replicas", default=2)
positions = click.argument("positions", type=click.Path(exists=True, path_type=Path))


@click.group()
def main():
    torch.set_num_threads(1)


@main.command()
@positions
@seeds
@replicas
@click.option("--seconds", default=300.0)
def connect_four(positions, seeds, replicas, seconds):
    """Five minutes, and then the last snapshot against 100 and 1,000 rollouts.

    POSITIONS is a JSON file of solved positions: by test set, a list of the `moves` so far as
    digits from 0, and the `best` columns. They are only measured on.
    """
    game = open_game("openspiel:connect_four")
    for seed in seeds:
        network, steps = trained(game, seconds, seed, replicas)
        print(
            f"seed {seed}, {steps:,} steps, {network.plays}: "
            f"{against(game, network, 'mcts-100', 400)}; "
            f"{against(game, network, 'mcts-1000', 200)}; "
            f"{mistakes(game, network, positions, 400)}",
            flush=True,
        )


@main.command()
@positions
@click.option("--seed", default=0)
@replicas
@click.option("--cpu-seconds", default=3600.0, help="Of all the replicas together.")
def solved(positions, seed, replicas, cpu_seconds):
    """One CPU hour of connect four, and then the mistakes on the solved POSITIONS."""
    game = open_game("openspiel:connect_four")
    network, steps = trained(game, cpu_seconds / replicas, seed, replicas)
    for simulations in (100, 400):
        print(f"{steps:,} steps: {mistakes(game, network, positions, simulations)}", flush=True)


@main.command()
@click.option("--game", "names", multiple=True, default=OTHER_GAMES)
@seeds
@replicas
@click.option("--seconds", default=300.0)
@click.option("--matches", default=100)
def others(names, seeds, replicas, seconds, matches):
    """Other games, each beside an untrained network under the same search."""
    for name in names:
        game = open_game(f"openspiel:{name}")
        untrained = new_network(game)
        untrained.plays = "search-100"
        print(f"{name}, untrained: {against(game, untrained, 'mcts-100', matches)}", flush=True)
        for seed in seeds:
            network, steps = trained(game, seconds, seed, replicas)
            result = against(game, network, "mcts-100", matches)
            print(f"{name}, seed {seed}, {steps:,} steps: {result}", flush=True)


def trained(game, seconds, seed, replicas):
    """The last snapshot's network, and its steps. Earlier ones are rated meanwhile, as usual."""
    league = LeagueRequest(
        name=LEAGUE, game=game.spec.name, preset="alphazero", training={"replicas": replicas}
    )
    with tempfile.TemporaryDirectory() as folder, local_server(folder, workers=2) as client:
        client.create_league(league)
        job = client.wait(client.start(LEAGUE, TrainRequest(seconds=seconds, seed=seed)).id)
        assert job.state == "succeeded", job.error
        return read_checkpoint(client.checkpoint(job.snapshot))[0], job.progress.steps


def against(game, network, bot, matches):
    """Half of the matches in each seat, from the game's own start."""
    fixtures = [Fixture((1, 2) if seed % 2 else (2, 1), seed) for seed in range(matches)]

    def actors(arena):
        return {2: game.adapter.bot(bot, arena)}

    with open_runner(game, {1: network}, matches, actors=actors) as runner:
        played = [match for tick in runner.play(fixtures) for match in tick.finished]
    scores = np.array([match.scores[match.fixture.lineup.index(1)] for match in played])
    return f"{np.mean(scores > 0):.1%} won and {np.mean(scores == 0):.1%} drawn against {bot}"


def mistakes(game, network, positions, simulations):
    """The share of moves that give away a win or a draw, as the mean over the test sets."""
    rates = {}
    for name, solved in json.loads(positions.read_text()).items():
        chosen = moves_after(game, network, [each["moves"] for each in solved], simulations)
        pairs = zip(chosen, solved, strict=True)
        rates[name] = fmean(move not in each["best"] for move, each in pairs)
    by_set = ", ".join(f"{name} {rate:.1%}" for name, rate in rates.items())
    return f"{fmean(rates.values()):.1%} mistakes under {simulations} simulations ({by_set})"


def moves_after(game, network, histories, simulations):
    count = len(histories)
    with closing(game.arena(count, Wants(leaves=network.architecture.inputs))) as arena:
        arena.reset(range(count), range(count))
        for state, history in zip(arena.states, histories, strict=True):
            for column in history:
                state.apply_action(int(column))
        turn = Turn(
            role=game.spec.role(),
            copies=np.arange(count),
            seats=np.array([state.current_player() for state in arena.states]),
            observation={},  # a search reads the states
            legal=np.array([state.legal_actions_mask() for state in arena.states], np.bool_),
            noise=np.random.default_rng(0).random((count, 1)),
            memory=np.zeros((count, 0), np.float32),
        )
        return SearchPolicy(network, arena, snapshot_budget(simulations)).act(turn).actions[:, 0]


if __name__ == "__main__":
    main()
