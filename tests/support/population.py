"""A small population, and a worker whose contests end as a test says."""

from selfplay_league.core.presets import overlaid
from selfplay_league.wire.training import RunRequest
from selfplay_league.wire.work import Evaluated, Finish, Result
from tests.support import unplaced

RATE = "ppo.learning_rate"
POPULATION = {
    "play": {"bots": []},
    "training": {"snapshot_every": 30},
    "ppo": {"batch": 16, "minibatch": 16},
    "rating": {"placement_matches": 2},
    "learners": {"a": {}, "b": {}},
    "population": {"matches": 20, "resample": 0, "ranges": {"ppo": {"learning_rate": [1e-6, 0.1]}}},
}


def start(service, steps=60, name="ttt", **tables):
    """Each member's train job, by its name."""
    unplaced.league(service, name, **overlaid(POPULATION, tables))
    jobs = service.client.run(name, RunRequest(steps=steps, seed=0))
    return {job.player: job.id for job in jobs}


def rigged(claim, best_first="ab"):
    """Each match goes to the earlier of these players. Those that are not named draw."""
    order = claim.order
    place = {each.id: best_first.find(each.name.partition("@")[0]) for each in order.snapshots}
    results = [
        Result(scores=[-place[id] for id in fixture.lineup], metrics=[], steps=1)
        for round in order.rounds
        for fixture in round
    ]
    outcome = Evaluated(game_version=order.spec.version, results=results)
    return Finish(attempt=claim.attempt, outcome=outcome)


def drain(service, best_first="ab", pick=min):
    """Work until only placements are left, and give the orders of training by player."""
    orders = {}
    while waiting := unplaced.claimable(service):
        job = pick(waiting)
        claim = service.api.claim(job, "hand")
        if claim.order.kind == "evaluate":
            finish = rigged(claim, best_first)
        else:
            finish = service.perform(claim)
            orders.setdefault(claim.order.player, []).append(claim.order)
        service.api.finish(job, finish)
    return orders


def events(service, league="ttt"):
    """Each member's kinds of event."""
    found = {}
    for event in service.client.population_history(league):
        found.setdefault(event.player, []).append(event.kind)
    return found
