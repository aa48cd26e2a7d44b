"""The demo: a connect-four league, from nothing to a leaderboard."""

import sys

import click

from selfplay_api.dashboard.links import sign_in_link
from selfplay_cli import waiting
from selfplay_cli.rating_tables import show_leaderboard
from selfplay_league.client import Client
from selfplay_league.client.resuming import find_league
from selfplay_league.core.names import DEFAULT_LEARNER
from selfplay_league.core.processes import usable_cores
from selfplay_league.wire.jobs import EvaluateRequest, TrainRequest
from selfplay_league.wire.leagues import LeagueRequest

LEAGUE = "connect-four"

_MOST_REPLICAS = 8  # so short a run has too few updates to share among more
_SETTINGS = {
    "game": "openspiel:connect_four",
    "preset": "alphazero",
    "training": {
        "steps": 200_000,
        "snapshot_every": 100_000,
        "replicas": min(usable_cores(), _MOST_REPLICAS),
    },
    "rating": {"placement_matches": 20},
}
_RIVAL = "mcts-100"
_FINAL_MATCHES = 100


def play_demo(client: Client, steps: int | None, seed: int | None) -> None:
    """Run again on the same folder, it finishes an interrupted job, or else trains on."""
    if find_league(client, LEAGUE) is None:
        client.create_league(LeagueRequest.model_validate({"name": LEAGUE, **_SETTINGS}))
    waiting.described(client, LEAGUE)

    page = f"/leagues/{LEAGUE}"
    # A link that signs in has no place in a log file.
    if sys.stdout.isatty():
        link = sign_in_link(client.url, client.token, page)
    else:
        link = client.url + page
    click.echo(f"Training a learner by search and self-play. Watch it at {link}")
    unfinished = [job for job in client.jobs(LEAGUE) if job.kind == "train" and job.open]
    if unfinished:
        job = unfinished[0]
    else:
        job = client.start(LEAGUE, TrainRequest(steps=steps, seed=seed))
    waiting.follow(client, job.id)

    # Each snapshot searches in a batch of its own, so matches of one pair cost far the least.
    click.echo(f"Playing the last snapshot against {_RIVAL}.")
    duel = EvaluateRequest(snapshots=(DEFAULT_LEARNER, _RIVAL), matches=_FINAL_MATCHES)
    waiting.follow(client, client.start(LEAGUE, duel).id)
    for job in client.jobs(LEAGUE):
        if job.open and job.kind == "evaluate":
            client.wait(job.id)

    click.echo()
    show_leaderboard(client.leaderboard(LEAGUE))
