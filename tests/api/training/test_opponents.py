"""Settling a part's opponents: PSRO's margins, and a plugin's sampler."""

from collections import Counter
from contextlib import closing
from statistics import fmean

import pytest
from sqlalchemy import select

from selfplay_api.services.training import margins
from selfplay_api.store.tables import JobRow, MarginRow
from selfplay_league.core.device import CPU
from selfplay_league.core.plugins import Plugin, load_plugin
from selfplay_league.wire.jobs import TrainRequest
from selfplay_league.wire.work import Trained
from selfplay_workers.cache import Cache
from selfplay_workers.runner import Runner
from selfplay_workers.stop import Stop
from tests.api.training.test_training import KUHN, orders
from tests.support import unplaced
from tests.support.servers import on_one_database

OFTEN = KUHN | {"training": {"snapshot_every": 30}}  # snapshots
NEWEST = """
from selfplay_league.plugins import Plugin
plugin = Plugin()

@plugin.sampler
def newest(candidates, rng):
    return [each is candidates[-1] for each in candidates]
"""


def queue_of(service, job):
    with service.database.read() as session:
        return session.get(JobRow, job).queue


def parts(service, job):
    """Run one job alone. Each part's queue, order and outcome."""
    while service.client.job(job).open:
        queue = queue_of(service, job)
        claim = service.api.claim(job, "hand")
        report = service.perform(claim)
        service.api.finish(job, report)
        yield queue, claim.order, report.outcome


def stored_margins(service):
    with service.database.read() as session:
        rows = session.scalars(select(MarginRow))
        return {(row.first_id, row.second_id): row.margin for row in rows}


@pytest.mark.parametrize(
    ("server", "rounds_a_part"), [("sqlite", 35), ("postgres", 10_000)], indirect=["server"]
)
def test_psro_measures_each_pair_once_in_evaluation_parts(service, monkeypatch, rounds_a_part):
    monkeypatch.setattr(margins, "_MOST_ROUNDS", rounds_a_part)
    opponents = {"payoff_matches": 100, "at_once": 3, "players": ["random"]}
    training = {"snapshot_every": 1000, "copies": 256}
    service.league(**KUHN, preset="psro", opponents=opponents, training=training)
    job = service.client.start("ttt", TrainRequest(steps=4000, seed=0)).id
    newer_scores, by_newcomer = {}, Counter()
    for queue, order, outcome in parts(service, job):
        assert queue == f"{order.kind}.openspiel"
        if order.kind == "train":
            assert order.learner is None
            assert all(len(scores) == 100 for scores in newer_scores.values())
            continue
        fixtures = [fixture for round in order.rounds for fixture in round]
        for (lineup, *_), result in zip(fixtures, outcome.results, strict=True):
            score = result.scores[lineup.index(max(lineup))]
            newer_scores.setdefault((max(lineup), min(lineup)), []).append(score)
            by_newcomer[max(lineup)] += 1

    assert list(by_newcomer.values()) == [100, 200, 300, 300]
    means = {pair: fmean(scores) for pair, scores in newer_scores.items()}
    assert stored_margins(service) == pytest.approx(means)
    done = service.client.job(job)
    assert (done.state, done.progress.fraction) == ("succeeded", 1)
    assert done.progress.steps == service.named("main@4").steps
    assert service.client.matches("ttt") == []
    mixture = {each.name: each.weight for each in service.client.opponents("ttt", "main").opponents}
    assert sum(mixture.values()) == pytest.approx(1)
    assert "random" not in mixture


@on_one_database
def test_a_job_ends_if_its_last_margins_are_no_longer_due(service, client):
    service.league(**OFTEN, preset="psro", opponents={"payoff_matches": 2})
    job = client.start("ttt", TrainRequest(steps=60, seed=0)).id
    service.run(job)
    service.run(job)
    assert client.job(job).open
    client.retire(service.named("main@1").id)
    assert service.run(job) is None
    assert (client.job(job).state, client.job(job).progress.fraction) == ("succeeded", 1)


def test_a_worker_that_came_to_measure_is_not_given_training(lite):
    training = {"snapshot_every": 30, "needs_gpu": True}
    lite.league(**KUHN | {"training": training}, preset="psro", opponents={"payoff_matches": 2})
    job = lite.client.start("ttt", TrainRequest(steps=150, seed=0)).id
    lite.run(job)
    lite.run(job)
    assert queue_of(lite, job) == "evaluate.openspiel"
    lite.client.retire(lite.named("main@1").id)
    assert lite.run(job) is None
    assert queue_of(lite, job) == "train.openspiel.gpu"
    assert lite.run(job).order.kind == "train"


def test_margins_that_fall_due_between_parts_go_to_the_evaluation_queue(lite):
    lite.league(**OFTEN, opponents={"payoff_matches": 2})
    job = lite.client.start("ttt", TrainRequest(steps=150, seed=0)).id
    lite.run(job)
    lite.run(job)
    retuned = lite.http.patch("/v1/leagues/ttt", json={"settings": {"preset": "psro"}})
    retuned.raise_for_status()
    assert lite.run(job) is None
    assert queue_of(lite, job) == "evaluate.openspiel"
    assert lite.run(job).order.kind == "evaluate"


def test_a_plugins_sampler_draws_as_the_built_in_one_that_it_copies(lite):
    lite.plugin, seen = Plugin(), []

    @lite.plugin.sampler
    def hard(candidates, rng):
        seen.extend(candidates)
        return [(1 - each.win_rate) ** 2 for each in candidates]

    def draws(sampler):
        opponents = {"sampler": sampler, "mirror": 0, "at_once": 2, "players": ["random"]}
        lite.league(sampler, **OFTEN, plugin="mine", opponents=opponents)
        lite.client.start(sampler, TrainRequest(steps=150, seed=0))
        given = orders(lite)
        digests = [each.digest for each in lite.client.snapshots(sampler)]
        return [{o.name: order.shares[o.id] for o in order.opponents} for order in given], digests

    assert draws("hard") == draws("prioritised")
    known = {each.id for each in lite.client.snapshots("hard")}
    assert {each.id for each in seen} < known


def test_a_worker_trains_at_once_on_what_it_has_weighed(lite, tmp_path):
    file = tmp_path / "mine.py"
    file.write_text(NEWEST)
    lite.plugin = load_plugin(str(file))
    lite.league(**OFTEN, plugin="mine", opponents={"sampler": "newest", "mirror": 0})
    job = lite.client.start("ttt", TrainRequest(steps=90)).id
    cache = Cache(tmp_path, 10**6)
    with closing(Runner(lite.api, "w", CPU, cache, Stop(5), {"mine": str(file)})) as runner:
        for _ in range(3):
            runner.run_job(job)
    assert lite.client.job(job).state == "succeeded"
    logs = [each.text for each in lite.client.log(job)]
    assert ["with main@1" in logs[-2], "with main@2" in logs[-1]] == [True, True]


@pytest.mark.parametrize(
    ("favoured", "opponents"),
    [("oldest", ["main@1", "main@1", "main@1"]), ("newest", ["main@1", "main@2", "main@3"])],
)
def test_a_worker_that_trains_first_and_weighs_afterwards_is_still_heard(lite, favoured, opponents):
    """As 0.1.0's do, with the new snapshot under the key 0."""
    lite.plugin = Plugin()

    @lite.plugin.sampler
    def mine(candidates, rng):
        raise AssertionError("this worker gives the weights itself")

    lite.league(**OFTEN, plugin="mine", opponents={"sampler": "mine", "mirror": 0})
    job = lite.client.start("ttt", TrainRequest(steps=120)).id
    met = []
    while lite.client.job(job).open:
        claim = lite.api.claim(job, "old")
        met.append([each.name for each in claim.order.opponents])
        keys = [*(each.id for each in claim.order.candidates or ()), 0]
        weights = {key: key == keys[0 if favoured == "oldest" else -1] for key in keys}
        training = claim.order.model_copy(update={"candidates": None})
        report = lite.perform(claim.model_copy(update={"order": training}))
        outcome = Trained(**dict(report.outcome) | {"plugin_weights": weights})
        lite.api.finish(job, report.model_copy(update={"outcome": outcome}))
    assert met == [[name] for name in ("random", *opponents)]


def test_a_sampler_that_gives_too_few_weights_fails_the_job_by_name(lite):
    lite.plugin = Plugin()

    @lite.plugin.sampler
    def short(candidates, rng):
        return [1]

    unplaced.league(lite, **OFTEN, plugin="mine", opponents={"sampler": "short"})
    job = lite.client.start("ttt", TrainRequest(steps=120)).id
    unplaced.drain(lite)
    assert "the sampler 'short': it should give 2 weights" in lite.client.job(job).error
