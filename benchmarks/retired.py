"""The server's whole refit of a league with 100 active snapshots, and the rest retired."""

import json
import re
import sqlite3
import tempfile
import time
from contextlib import closing
from pathlib import Path
from unittest.mock import patch

import click
import numpy as np
from sqlalchemy import insert

from selfplay_api.services.operations.process_pool import ProcessPool
from selfplay_api.services.rating import fits
from selfplay_api.services.rating.fits import Key
from selfplay_api.services.rating.ledger import Ledgers
from selfplay_api.services.rating.refitting import refit_role
from selfplay_api.store.database import Database, sqlite_path, sqlite_url
from selfplay_api.store.schema import upgrade
from selfplay_api.store.tables import LeagueRow, PlayerRow, RatingRow, SnapshotRow
from selfplay_league.core.settings import LeagueSettings
from selfplay_league.ratings import inverses
from selfplay_league.ratings.refit import refit
from tests.league.ratings.leagues import SHAPES, with_history

ACTIVE = 100
KEY = Key(league_id=1, role="")
LEDGERS = Ledgers()
# The name of each case, its measure, and whether its scores are only 1 and 0.
CASES = [("won or lost", "wins", True), ("wins", "wins", False), ("score", "score", False)]


def store_snapshots(database, snapshots, active):
    """The first is the anchor."""
    league = {"name": "large", "options": {}, "public": True, "state": "ready"}
    ids = range(snapshots)
    rows = [
        {"id": id, "league_id": 1, "player_id": 1, "number": id, "name": f"main@{id}"}
        | {"state": "active" if id in active else "retired"}
        for id in ids
    ]
    rows[0]["name"] = "random"
    with database.write() as session:
        session.execute(insert(LeagueRow), [league | {"settings": LeagueSettings()}])
        session.execute(insert(PlayerRow).values(league_id=1, role="", name="main", kind="learner"))
        session.execute(insert(SnapshotRow), rows)
        session.execute(
            insert(RatingRow).values(mu=25, sigma=8), [{"snapshot_id": id} for id in ids]
        )


def store_matches(folder, entries, k, only_outcomes):
    lineups = entries.snapshot.reshape(-1, k)
    scores = entries.score.reshape(-1, k)
    if only_outcomes:
        scores = (scores == scores.max(axis=1, keepdims=True)).astype(float)
    rated = str(list(range(k)))
    labels = json.dumps([[str(seat), None] for seat in range(k)])
    rounds = ((round,) for round in range(1, len(lineups) // k + 1))
    matches = (
        (1 + number // k, str(lineup.tolist()), rated, labels, str(own.tolist()))
        for number, (lineup, own) in enumerate(zip(lineups, scores, strict=True))
    )
    with closing(sqlite3.connect(sqlite_path(folder))) as connection, connection:
        connection.execute("DELETE FROM matches")
        connection.execute("DELETE FROM rounds")
        connection.executemany(
            "INSERT INTO rounds (id, league_id, role, purpose, mode, curriculum, created_at) "
            "VALUES (?, 1, '', 'imported', 'pvp', 0, 0)",
            rounds,
        )
        connection.executemany(
            "INSERT INTO matches (round_id, lineup, rated, labels, scores, metrics, steps) "
            "VALUES (?, ?, ?, ?, ?, '[]', 0)",
            matches,
        )


def timed_refit(database, measure):
    """In the pool's process: the CPU seconds to read, fit, store and analyse, and the peak MB."""
    with database.write() as session:
        session.get_one(LeagueRow, 1).settings = LeagueSettings(rating={"measure": measure})
        fits.outdate(session, *KEY)
    started = time.process_time()
    refit_role(database, LEDGERS, KEY, analysing=True)
    seconds = time.process_time() - started
    # `getrusage` would count the parent's peak too.
    peak = re.search(r"VmHWM:\s+(\d+)", Path("/proc/self/status").read_text())
    return seconds, int(peak[1]) * 1024 / 1e6


def measure_server(shape, snapshots, matches, k):
    entries, active = with_history(shape, snapshots, ACTIVE, matches, k, np.random.default_rng(0))
    with (
        tempfile.TemporaryDirectory() as name,
        closing(Database(sqlite_url(Path(name)))) as database,
    ):
        upgrade(database)
        store_snapshots(database, snapshots, set(active))
        stored = None
        for case, measure, only_outcomes in CASES:
            if stored != only_outcomes:
                store_matches(Path(name), entries, k, only_outcomes)
                stored = only_outcomes
            with ProcessPool(database) as pool:
                first, _ = pool.submit(timed_refit, measure).result()
                later, peak = pool.submit(timed_refit, measure).result()
            print(
                f"{shape}, {snapshots:,} snapshots, {matches:,} matches of {k}, {case}: "
                f"first {first:.1f} s, later {later:.1f} s, peak {peak:,.0f} MB",
                flush=True,
            )


def compare_with_dense(shape, snapshots, matches, k):
    entries, active = with_history(shape, snapshots, ACTIVE, matches, k, np.random.default_rng(0))
    sparse = refit(entries, active, 0, "score")
    with patch.object(inverses, "MOST_DENSE", snapshots):
        dense = refit(entries, active, 0, "score")
    method = "eliminated" if sparse.solution.solver.steps else "iterated"
    chances = max(abs(sparse.ratings[id].p_best - dense.ratings[id].p_best) for id in active)
    print(f"{shape}, {snapshots:,} snapshots, {method}: p_best within {chances:.3f}")
    groups = {"active": set(active) - {0}, "retired": dense.ratings.keys() - set(active)}
    for group, ids in groups.items():
        for figure in ("elo", "margin"):
            ours = intervals(sparse, ids, figure)
            full = intervals(dense, ids, figure)
            difference = abs(ours - full)
            ends = difference[:, 1:].max(axis=1) / (full[:, 2] - full[:, 1])
            print(
                f"  {group} {figure} within {difference[:, 0].max():.0e}; ends of intervals within "
                f"{ends.max():.1e} of the width, and {np.median(ends):.1e} at the median",
                flush=True,
            )


def intervals(fit, ids, figure):
    """`[ids, 3]`: the value, and its interval's ends."""
    names = (figure, f"{figure}_low", f"{figure}_high")
    return np.array([[getattr(fit.ratings[id], name) for name in names] for id in ids])


@click.command()
@click.option("--snapshots", default=20_000)
@click.option("--matches", default=2_000_000)
@click.option("--sides", default=2)
@click.option("--shape", "shapes", type=click.Choice(SHAPES), multiple=True, default=SHAPES)
@click.option("--compare", is_flag=True, help="Compare with the dense fit, instead of timing.")
def main(snapshots, matches, sides, shapes, compare):
    for shape in shapes:
        if compare:
            compare_with_dense(shape, snapshots, matches, sides)
        else:
            measure_server(shape, snapshots // 10, matches // 10, sides)
            measure_server(shape, snapshots, matches, sides)


if __name__ == "__main__":
    main()
