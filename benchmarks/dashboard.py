"""How long pages take to open in Chromium, in a league of 1,000 snapshots with made-up results.

python -m benchmarks.dashboard [MATCHES]
"""

import multiprocessing
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

import numpy as np
import psutil
from sqlalchemy import insert

from benchmarks.made_up import STEPS_EACH, add_lineage, add_matches
from selfplay_api.config import Config
from selfplay_api.services.leagues import leagues, snapshots
from selfplay_api.store.tables import MetricRow
from tests.dashboard.chromium import chromium, sign_in
from tests.support.service import ADMIN, Service

SNAPSHOTS, LOADS = 1000, 3
METRICS = ("return", "policy_loss", "value_loss", "entropy", "kl", "steps_per_second")
CHARTS_DRAWN = "[...document.querySelectorAll('canvas')].every(c => window.Chart?.getChart(c))"


def fill(service, matches, rng):
    """Return the id of the last snapshot."""
    with service.database.write() as session:
        league = leagues.find(session, "big")
        ids = add_lineage(session, league, SNAPSHOTS)
        strengths = {1: 0} | {id: 6 * (n / SNAPSHOTS) ** 0.5 for n, id in enumerate(ids)}
        add_matches(session, league, league.spec.role().name, strengths, matches, rng)
        points = [
            {"steps": n * STEPS_EACH // 20, "values": {name: rng.random() for name in METRICS}}
            for n in range(20 * SNAPSHOTS)
        ]
        whose = {"job_id": 1, "player_id": snapshots.find(session, ids[0]).player_id}
        session.execute(insert(MetricRow), [point | whose for point in points])
    return ids[-1]


def server_cpu_seconds():
    """Of this process, and of those in which it makes a large league's pages and fits."""
    children = [psutil.Process(child.pid) for child in multiprocessing.active_children()]
    return time.process_time() + sum(sum(child.cpu_times()[:2]) for child in children)


def open_cold(browser, service, signed_in, path):
    """Seconds until every chart is drawn, with an empty cache: on the clock, and of CPU time.

    The server is this process, so its CPU time has a little of Playwright's in it.
    """
    with browser.new_context(base_url=service.url, storage_state=signed_in) as context:
        page = context.new_page()
        tools = context.new_cdp_session(page)
        tools.send("Performance.enable", {"timeDomain": "threadTicks"})
        before = server_cpu_seconds()
        assert page.goto(path).ok
        while not page.evaluate(CHARTS_DRAWN):
            time.sleep(0.01)
        clock = page.evaluate("performance.now()") / 1000
        server = server_cpu_seconds() - before
        spent = {m["name"]: m["value"] for m in tools.send("Performance.getMetrics")["metrics"]}
        return clock, server, spent["TaskDuration"]


def main(matches):
    with tempfile.TemporaryDirectory() as folder, Service(Config(Path(folder))) as service:
        service.league("big")
        last = fill(service, matches, np.random.default_rng(0))
        while service.client.analysis("big").matches < matches:
            time.sleep(1)
        with chromium() as browser:
            page = browser.new_page(base_url=service.url)
            page.goto("/sign-in")
            sign_in(page, ADMIN)
            signed_in = page.context.storage_state()
            page.close()
            for path in ("", f"/snapshots/{last}", "/training"):
                path = f"/leagues/big{path}"
                loads = [open_cold(browser, service, signed_in, path) for _ in range(LOADS)]
                clock, server, tab = map(median, zip(*loads, strict=True))
                print(
                    f"{path}: drawn in {clock:.2f} s; CPU time {server:.2f} s in the server "
                    f"and {tab:.2f} s in the page's main thread",
                    flush=True,
                )


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 40_000)
