"""How long a person waits for a reply under `selfplay up`, with its one worker idle or training.

python -m benchmarks.play
"""

import random
import tempfile
import time
from pathlib import Path
from statistics import median

from selfplay_league.client import Client
from selfplay_league.wire.exhibitions import Exhibition, ExhibitionRequest
from selfplay_league.wire.jobs import TrainRequest
from selfplay_league.wire.leagues import LeagueRequest
from tests.support.commands import Up
from tests.support.waiting import until

MOVES = 30


def reply_to(client: Client, exhibition: Exhibition) -> Exhibition:
    while exhibition.state == "waiting":
        exhibition = client.exhibition("four", exhibition.key, wait=30)
    assert exhibition.state != "failed", exhibition.verdict
    return exhibition


def replies(client: Client, against: str) -> list[float]:
    """The seconds from each of the person's random moves to the answer."""
    rng = random.Random(0)
    seconds: list[float] = []
    while len(seconds) < MOVES:
        request = ExhibitionRequest(against=(against,), seed=len(seconds))
        exhibition = reply_to(client, client.start_exhibition("four", request))
        while exhibition.moves:
            began = time.monotonic()
            exhibition = reply_to(client, client.move(exhibition, rng.choice(exhibition.moves).id))
            seconds.append(time.monotonic() - began)
    return seconds


def main() -> None:
    with tempfile.TemporaryDirectory() as folder, Up(Path(folder), "--workers", 1) as up:
        client = up.client
        league = {"training": {"snapshot_every": 10**9}, "rating": {"placement_matches": 2}}
        client.create_league(LeagueRequest(name="four", game="openspiel:connect_four", **league))
        snapshot = client.wait(client.start("four", TrainRequest(steps=2000)).id).snapshot
        searching = client.enter_variant(snapshot, "search-100").name
        until(lambda: not any(job.open for job in client.jobs()))

        began = time.monotonic()
        reply_to(client, client.start_exhibition("four", ExhibitionRequest(against=("main@1",))))
        print(f"the first position, with the slot's start: {time.monotonic() - began:.1f} s")
        for worker in ("idle", "training"):
            if worker == "training":
                job = client.start("four", TrainRequest(steps=10**9)).id
                until(lambda job=job: client.job(job).progress.steps)
            for against in ("main@1", searching):
                seconds = replies(client, against)
                print(
                    f"{against}, with the worker {worker}: median {1000 * median(seconds):.0f} ms, "
                    f"longest {1000 * max(seconds):.0f} ms of {len(seconds)}"
                )


if __name__ == "__main__":
    main()
