"""Train each game on its defaults through the service, and score it beside its references.

A score is a seat's mean return. Where seats compete, the player has one of them in turn and
`random` has the rest. Elsewhere it has them all. Results are kept in a folder, so a second run
does only the games that are left.
"""

import json
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from statistics import fmean
from typing import NamedTuple

import click
import gymnasium
import torch

from benchmarks.games import scripts
from selfplay_league import local_server
from selfplay_league.checkpoints.checkpoint import read_checkpoint
from selfplay_league.core.plugins import Plugin, load_plugin
from selfplay_league.games.game import open_game
from selfplay_league.matchmaking.lineups import Fixture
from selfplay_league.play.evaluation import evaluate
from selfplay_league.wire.leagues import LeagueRequest
from selfplay_league.wire.training import RunRequest

RECALL = str(Path(__file__).parents[2] / "examples/recall.py")
RANDOM = 0  # its key in lineups


class Trial(NamedTuple):
    game: str
    steps: int  # for each role
    reference: Callable | str | float  # a script, a bot's name, or a figure that is known
    league: dict = {}  # noqa: RUF012
    matches: int = 400


def solved_at(name):
    """The return at which Gymnasium's own registry calls it solved."""
    return gymnasium.spec(name).reward_threshold


TRIALS = {
    "cartpole": Trial("gymnasium:CartPole-v1", 300_000, solved_at("CartPole-v1"), matches=100),
    "acrobot": Trial("gymnasium:Acrobot-v1", 300_000, solved_at("Acrobot-v1"), matches=100),
    "pendulum": Trial("gymnasium:Pendulum-v1", 600_000, scripts.swing_up, matches=100),
    "blackjack": Trial("gymnasium:Blackjack-v1", 300_000, scripts.hit_or_stick, matches=10_000),
    "recall": Trial(
        "plugin:Recall", 100_000, 1.0, {"plugin": "recall", "network": {"memory": "gru"}}
    ),
    "speaker_listener": Trial(
        "pettingzoo:mpe2/simple_speaker_listener_v4", 400_000, scripts.name_and_follow
    ),
    "spread": Trial("pettingzoo:mpe2/simple_spread_v4", 800_000, scripts.cover_landmarks),
    "hanabi": Trial("openspiel:hanabi", 2_000_000, scripts.hint_and_play),
    "goofspiel": Trial("openspiel:goofspiel", 1_000_000, scripts.match_the_prize),
    "pig": Trial(
        "openspiel:pig", 1_000_000, "mcts-25", {"options": {"players": 4, "winscore": 30}}
    ),
    "othello": Trial("openspiel:othello", 1_000_000, "mcts-25", matches=100),
    "backgammon": Trial("openspiel:backgammon", 1_000_000, "mcts-5", matches=50),
}


def trained(trial, seed):
    """Each role's last network, and whether the health report likens any to `random`."""
    league = LeagueRequest(name="trial", game=trial.game, **trial.league)
    plugins = [RECALL] if league.plugin else []
    with (
        tempfile.TemporaryDirectory() as folder,
        local_server(folder, plugins=plugins, workers=1) as client,
    ):
        client.create_league(league)
        client.wait(client.jobs("trial")[0].id)
        networks = {}
        findings = []
        for job in client.run("trial", RunRequest(steps=trial.steps, seed=seed)):
            done = client.wait(job.id)
            assert done.state == "succeeded", done.error
            networks[done.role] = read_checkpoint(client.checkpoint(done.snapshot))[0]
            findings += client.health("trial", done.role)
    return networks, any("no better than random" in each.message for each in findings)


def score(game, by_role, matches):
    spec = game.spec
    roster = {key: by_role[role.name] for key, role in enumerate(spec.roles, 1)}
    keys = {seat: key for key, role in enumerate(spec.roles, 1) for seat in role.seats}
    fixtures = []
    for seed in range(matches):
        own = (seed % spec.seats,) if spec.roles[0].competitive else tuple(keys)
        lineup = tuple(keys[seat] if seat in own else RANDOM for seat in range(spec.seats))
        fixtures.append(Fixture(lineup, seed, rated=own))
    played = evaluate(game, {RANDOM: "random", **roster}, fixtures)
    return fmean(match.returns[seat] for match in played for seat in match.fixture.rated)


def baselines(trial):
    """The game, and the scores of `random` and of the reference."""
    plugin = load_plugin(RECALL) if "plugin" in trial.league else Plugin()
    reference = trial.reference
    if callable(reference):
        reference = plugin.bot(reference).__name__
    game = open_game(trial.game, trial.league.get("options"), plugin=plugin)

    def of_bot(name):
        return score(game, {role.name: name for role in game.spec.roles}, trial.matches)

    if isinstance(reference, str):
        reference = of_bot(reference)
    return game, {"random": of_bot("random"), "reference": reference}


def measure(trial, seed):
    started = time.monotonic()
    networks, flagged = trained(trial, seed)
    seconds = time.monotonic() - started
    game, scores = baselines(trial)
    learned = score(game, networks, trial.matches)
    return scores | {"learned": learned, "seconds": seconds, "flagged": flagged}


@click.command(help=__doc__)
@click.argument("names", nargs=-1, type=click.Choice(list(TRIALS)))
@click.option("--seed", default=0)
@click.option("--folder", type=click.Path(path_type=Path), required=True, help="For the results.")
def main(names, seed, folder):
    torch.set_num_threads(1)
    folder.mkdir(parents=True, exist_ok=True)
    print("| Game | Steps | Seconds | `random` | Learned | Reference | Likened to `random` |")
    print("|---|---|---|---|---|---|---|")
    for name in names or TRIALS:
        trial = TRIALS[name]
        file = folder / f"{name}-{seed}.json"
        if not file.exists():
            file.write_text(json.dumps(measure(trial, seed)))
        row = json.loads(file.read_text())
        scores = " | ".join(f"{row[key]:,.2f}" for key in ("random", "learned", "reference"))
        flagged = "Yes" if row["flagged"] else "No"
        print(
            f"| `{name}` | {trial.steps:,} | {row['seconds']:.0f} | {scores} | {flagged} |",
            flush=True,
        )


if __name__ == "__main__":
    main()
