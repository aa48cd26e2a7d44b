"""A small population, and a worker whose contests end as a test says."""

from selfplay_league.core.presets import overlaid
from selfplay_league.wire.training import RunRequest

RATE = "ppo.learning_rate"
POPULATION = {
    "training": {"snapshot_every": 300, "copies": 4},
    "ppo": {"batch": 64, "minibatch": 32},
    "rating": {"placement_matches": 2},
    "learners": {"a": {}, "b": {}},
    "population": {"matches": 40, "resample": 0, "ranges": {"ppo": {"learning_rate": [1e-6, 0.1]}}},
}


def start(service, steps=600, name="ttt", **tables):
    """Each member's train job, by its name."""
    service.league(name, **overlaid(POPULATION, tables))
    jobs = service.client.run(name, RunRequest(steps=steps, seed=0))
    return {job.player: job.id for job in jobs}


def rigged(finish, order, best_first="ab"):
    """Each match goes to the earlier of these players. Those that are not named draw."""
    place = {each.id: best_first.find(each.name.partition("@")[0]) for each in order.snapshots}
    fixtures = [fixture for round in order.rounds for fixture in round]
    results = [
        result.model_copy(update={"scores": [-float(place[id]) for id in fixture.lineup]})
        for fixture, result in zip(fixtures, finish.outcome.results, strict=False)
    ]
    outcome = finish.outcome.model_copy(update={"results": results})
    return finish.model_copy(update={"outcome": outcome})


def drain(service, best_first="ab", pick=min):
    """Work until the league is quiet, and give the orders of training by player."""
    orders = {}
    while waiting := service.claimable():
        job = pick(waiting)
        claim = service.api.claim(job, "hand")
        finish = service.perform(claim)
        if claim.order.kind == "evaluate":
            finish = rigged(finish, claim.order, best_first)
        else:
            orders.setdefault(claim.order.player, []).append(claim.order)
        service.api.finish(job, finish)
    return orders


def events(service, league="ttt"):
    """Each member's kinds of event."""
    found = {}
    for event in service.client.population_history(league):
        found.setdefault(event.player, []).append(event.kind)
    return found
