"""The leaderboard's first page while results arrive, with 1,000 players and a million matches."""

import tempfile
import threading
import time
from pathlib import Path

import click
import httpx
import numpy as np

from selfplay_league.wire.leagues import LeagueRequest
from tests.support.commands import Up


def results(strengths, count, rng):
    first = rng.integers(len(strengths), size=count)
    second = (first + rng.integers(1, len(strengths), size=count)) % len(strengths)
    won = rng.logistic(size=count) < strengths[first] - strengths[second]
    rows = (f"p{a},p{b}" if w else f"p{b},p{a}" for a, b, w in zip(first, second, won, strict=True))
    return "\n".join(["winner,loser", *rows]).encode()


@click.command()
@click.option("--matches", default=1_000_000)
@click.option("--seconds", default=30)
def main(matches, seconds):
    rng = np.random.default_rng(0)
    strengths = rng.normal(size=1000)
    with tempfile.TemporaryDirectory() as folder, Up(Path(folder), "--workers", 0) as up:
        client, started = up.client, time.monotonic()
        client.create_league(LeagueRequest(name="large", public=True))
        for _ in range(10):
            client.import_results("large", results(strengths, matches // 10, rng))
        print(f"imported in {time.monotonic() - started:.0f} s")

        with httpx.Client(base_url=f"{up.url}/v1/leagues/large", trust_env=False) as http:

            def latencies(seconds):
                found, end = [], time.monotonic() + seconds
                while (started := time.monotonic()) < end:
                    http.get("/leaderboard").raise_for_status()
                    found.append(1000 * (time.monotonic() - started))
                    time.sleep(0.03)
                return np.percentile(found, [50, 99]).round(1).tolist()

            client.analysis("large")
            print(f"quiet: median and p99 {latencies(seconds / 3)} ms")
            done, waits = threading.Event(), []

            def arrive(rng):
                while not done.is_set():
                    started = time.monotonic()
                    client.import_results("large", results(strengths, 100, rng))
                    waits.append(time.monotonic() - started)

            writers = [threading.Thread(target=arrive, args=[each]) for each in rng.spawn(4)]
            for writer in writers:
                writer.start()
            busy = latencies(seconds)
            done.set()
            for writer in writers:
                writer.join()
            print(
                f"as {len(waits)} files arrive: {busy} ms; each rated in {np.median(waits):.1f} s"
            )


if __name__ == "__main__":
    main()
