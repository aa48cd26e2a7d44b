"""A real server's competition, in which one entrant may flood the league. Results are made up."""

import random
from datetime import UTC, datetime, timedelta

from selfplay_league.core.errors import Conflict
from selfplay_league.wire.jobs import EvaluateRequest
from selfplay_league.wire.work import Admitted, Evaluated, Finish, Result

# The first's chance against the second. Each beats a bot nine times in ten.
CHANCES = {("ada", "bob"): 0.6, ("cy", "ada"): 0.75, ("bob", "cy"): 0.75}
ENTRANTS = ("ada", "bob", "cy")


def chance(first, second):
    if first == second or not (first in ENTRANTS or second in ENTRANTS):
        return 0.5
    if first not in ENTRANTS or second not in ENTRANTS:
        return 0.9 if first in ENTRANTS else 0.1
    return CHANCES.get((first, second)) or 1 - CHANCES[second, first]


def outcome_of(order, rng):
    if order.kind == "admit":
        drawn = [Result(scores=[0, 0], metrics=[], steps=1)] * len(order.trial)
        return Admitted(checkpoint=order.upload, notes=[], game_version="made up", results=drawn)
    players = {each.id: each.name.partition("@")[0] for each in order.snapshots}
    results = []
    for round in order.rounds:
        for fixture in round:
            first_wins = rng.random() < chance(*(players[id] for id in fixture.lineup))
            results.append(Result(scores=[1, -1] if first_wins else [-1, 1], metrics=[], steps=1))
    return Evaluated(game_version="made up", results=results)


def drain(service, rng):
    while waiting := service.claimable():
        try:
            claim = service.api.claim(waiting[0], "made-up")
        except Conflict:
            continue
        report = Finish(attempt=claim.attempt, outcome=outcome_of(claim.order, rng))
        service.api.finish(waiting[0], report)


def order_of_ada_and_bob(service, league, seed, uploads, kept):
    """Who is ahead on the leaderboard, and who in the final, after `cy` has made so many uploads
    and all but the last `kept` were retired."""
    client = service.client
    rng = random.Random(seed)
    service.league(league, rating={})
    sent = []
    for number, player in enumerate(["ada", "bob", *["cy"] * uploads]):
        sent.append(client.submit(league, player, f"{league} {number}".encode()))
        drain(service, rng)
    for snapshot in sent[2 : len(sent) - kept]:
        client.retire(snapshot.id)
    client.start(league, EvaluateRequest(matches=200, seed=seed))
    drain(service, rng)

    deadline = datetime.now(UTC) - timedelta(minutes=1)
    client.retune(league, {"competition": {"deadline": deadline}})
    while (final := client.final(league)).state != "done":
        service.app.state.steward.attend()
        drain(service, rng)
    tables = (client.leaderboard(league), final.items)
    return [next(row.player for row in rows if row.player in ("ada", "bob")) for rows in tables]
