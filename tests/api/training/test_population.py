"""Contests, copies and the values that members train with."""

import json

import pytest

from selfplay_api.services.jobs import attempts
from selfplay_api.services.operations import files
from selfplay_api.store.tables import FileRow, JobRow
from selfplay_league.core.device import CPU
from selfplay_league.core.errors import BadInput, Conflict
from selfplay_league.wire.jobs import TrainRequest
from selfplay_league.wire.training import RunRequest
from selfplay_workers.presence import describe_worker
from tests.support import unplaced
from tests.support.population import POPULATION, RATE, drain, events, rigged, start
from tests.support.service import Service


def contest_of(service, job):
    """The one that a train job waits for."""
    service.api.report("hand", describe_worker([CPU]))  # or it would first wait for a worker
    return int(service.client.job(job).waiting_for.rpartition("job ")[2])


def to_the_contest(service, jobs):
    for job in jobs.values():
        service.run(job)
    return contest_of(service, jobs["a"])


def values(service, key=RATE):
    return {each.player: each.values[key] for each in service.client.population("ttt")}


@pytest.mark.parametrize("measure", ["wins", "score"])
def test_a_member_that_learns_nothing_copies_one_that_does(lite, measure):
    rates = {"a": {"ppo": {"learning_rate": 1e-6}}, "b": {"ppo": {"learning_rate": 0.1}}}
    tables = {"game": "openspiel:matrix_pd", "rating": {"measure": measure}}
    tables |= {"training": {"snapshot_every": 300}, "ppo": {"batch": 64, "minibatch": 32}}
    start(lite, steps=300, learners=rates, population={"matches": 100}, **tables)
    lite.drain()
    [copy] = [each for each in lite.client.population_history("ttt") if each.copied]
    assert (copy.player, copy.copied.name, copy.contest.rank) == ("a", "b@1", 2)
    assert copy.contest.gap.measure == measure
    assert copy.contest.gap.low < copy.contest.gap.value < copy.contest.gap.high < 0
    assert values(lite) == {"a": 0.03162, "b": 0.1}  # a tenth of five powers of ten
    rated = {each.name: each.matches for each in lite.client.leaderboard("ttt")}
    assert min(rated["a@1"], rated["b@1"]) >= 100


@pytest.mark.parametrize(
    ("key", "span", "tables"),
    [
        (RATE, [1e-5, 1e-2], {}),
        ("mmd.magnet_steps", [100, 10_000], {"training": {"algorithm": "mmd"}}),
        ("alphazero.simulations", [2, 5], {"training": {"algorithm": "alphazero"}}),
        ("opponents.mirror", [0, 1], {}),
    ],
)
def test_a_copy_goes_on_from_the_leaders_save_with_other_values(lite, key, span, tables):
    table, name = key.split(".")
    ranges = {"ppo": {"learning_rate": False}} | {table: {name: span}}
    start(lite, steps=29, population={"ranges": ranges, "interval": 20}, **tables)
    first = values(lite, key)
    orders = drain(lite, best_first="ba")
    used = {
        player: [getattr(getattr(order.settings, table), name) for order in own]
        for player, own in orders.items()
    }
    assert orders["a"][1].learner == orders["b"][1].learner is not None
    assert used == {"a": [first["a"], values(lite, key)["a"]], "b": [first["b"]] * 2}
    assert used["a"][1] != first["b"]
    assert lite.named("a@2").parent == lite.named("b@2").parent == lite.named("b@1").id
    assert {job.state for job in lite.client.jobs() if job.kind == "train"} == {"succeeded"}


def test_equal_members_keep_their_own_weights_and_the_last_tries_other_values(lite):
    start(lite, steps=50)
    first = values(lite)
    orders = drain(lite, best_first="")
    stays, moves = sorted("ab", key=lambda name: events(lite)[name][-1] == "explored")
    assert events(lite) == {stays: ["started", "kept"], moves: ["started", "explored"]}
    assert orders[stays][1].settings.ppo.learning_rate == first[stays]
    assert orders[moves][1].settings.ppo.learning_rate == values(lite)[moves] != first[moves]
    assert orders["a"][1].learner != orders["b"][1].learner


def test_a_contest_waits_for_a_part_in_flight_and_its_members_for_the_contest(service, client):
    jobs = start(service)
    in_flight = service.api.claim(jobs["b"], "slow")
    service.run(jobs["a"])
    contest = contest_of(service, jobs["a"])
    assert client.job(contest).kind == "evaluate"
    assert client.job(contest).waiting_for == f"b to end its interval, in job {jobs['b']}"
    assert service.run(contest) is service.run(jobs["a"]) is None

    service.api.finish(jobs["b"], service.perform(in_flight))
    assert service.run(jobs["b"]) is None
    drain(service)
    assert events(service)["b"] == ["started", "copied", "copied"]
    client.delete_league("ttt")


def test_a_contest_counts_once_through_a_restart_a_killed_worker_and_a_repeated_report(config):
    with Service(config) as service:
        jobs = start(service, steps=50)
        contest = to_the_contest(service, jobs)
        killed = service.api.claim(contest, "killed")
        late = rigged(killed, "ba")
    with Service(config) as service:
        service.age(JobRow.lease_ends_at, 3600)
        with service.database.write() as session:
            attempts.expire(session, contest)
        claim = service.api.claim(contest, "hand")
        assert claim.order.rounds == killed.order.rounds
        with pytest.raises(Conflict):
            service.api.finish(contest, late)
        finish = rigged(claim, "ab")
        service.api.finish(contest, finish)
        service.api.finish(contest, finish)
        drain(service)
        assert events(service) == {"a": ["started", "kept"], "b": ["started", "copied"]}
        assert sum(each.job == contest for each in service.client.matches("ttt")) == 20


def test_the_order_in_which_workers_take_jobs_changes_nothing(lite):
    def outcome(name, pick):
        start(lite, name=name, learners={"c": {}}, population={"resample": 0.5})
        drain(lite, "cab", pick)
        own = {each.name: each.digest for each in lite.client.snapshots(name)}
        return own, {each.player: each.values for each in lite.client.population(name)}

    assert outcome("first", min) == outcome("last", max)


def test_a_contest_of_several_parts_is_judged_on_all_of_them(lite):
    jobs = start(lite, steps=50)
    contest = to_the_contest(lite, jobs)
    claim = lite.api.claim(contest, "hand")
    finish = rigged(claim)
    all_but_a_round = finish.outcome.model_copy(update={"results": finish.outcome.results[:-2]})
    lite.api.finish(contest, finish.model_copy(update={"outcome": all_but_a_round}))
    assert events(lite)["b"] == ["started"]
    drain(lite, best_first="ba")
    assert events(lite)["b"] == ["started", "copied"]


@pytest.mark.parametrize("ended", ["rival", "contest", "snapshot", "population"])
def test_nothing_that_ends_early_holds_up_a_member(lite, ended):
    jobs = start(lite, steps=50)
    lite.run(jobs["a"])
    if ended == "rival":
        lite.client.cancel(jobs["b"])
    elif ended == "contest":
        lite.client.cancel(contest_of(lite, jobs["a"]))
    elif ended == "snapshot":
        lite.client.retire(lite.named("a@1").id)
    else:
        lite.client.retune("ttt", {"population": {"share": 0}})
    lite.drain()
    assert not any(job.open for job in lite.client.jobs())
    assert lite.client.job(jobs["a"]).state == "succeeded"
    assert events(lite)["a"] == ["started"]


def test_a_member_that_trains_alone_waits_for_nobody_and_a_latecomer_catches_up(lite):
    lite.league(**POPULATION)
    lite.client.start("ttt", TrainRequest(player="a", steps=60))
    drain(lite)
    assert events(lite) == {"a": ["started"]}
    lite.client.run("ttt", RunRequest(steps=30))
    lite.client.run("ttt", RunRequest(steps=5))  # these wait their turn, and hold up no contest
    orders = drain(lite)
    assert [each.copied.name for each in lite.client.population("ttt")[1].lineage[1:]] == ["a@3"]
    assert orders["b"][1].learner == orders["a"][1].learner


def test_each_role_has_contests_of_its_own(lite):
    roles = {"x": ["player_0"], "o": ["player_1"]}
    start(lite, steps=30, play={"roles": roles}, learners={"c": {"role": "o"}})
    unplaced.drain(lite)
    contests = {}
    for event in lite.client.population_history("ttt"):
        if event.contest:
            contests.setdefault((event.role, event.contest.job), set()).add(event.player)
    assert sorted((role, own) for (role, _), own in contests.items()) == [
        ("o", {"a", "b", "c"}),
        ("x", {"a", "b"}),
    ]
    assert [each.player for each in lite.client.population("ttt", "x")] == ["a", "b"]


def test_a_learner_outside_the_population_is_left_alone(lite):
    start(lite, learners={"c": {}}, population={"members": ["a", "b"]})
    orders = drain(lite, best_first="abc")
    assert events(lite).keys() == {"a", "b"}
    league_rate = lite.client.league("ttt").settings.ppo.learning_rate
    assert {order.settings.ppo.learning_rate for order in orders["c"]} == {league_rate}


def test_a_damaged_save_is_not_copied(lite):
    jobs = start(lite, steps=50)
    claim = lite.api.claim(jobs["a"], "hand")
    finish = lite.perform(claim)
    lite.api.finish(jobs["a"], finish)
    files.record_damage(lite.storage, finish.outcome.learner, "is missing")
    drain(lite)
    assert events(lite)["b"] == ["started", "explored"]


def test_a_copied_save_outlives_the_leaders_next_part(lite):
    jobs = start(lite, steps=50)
    contest = to_the_contest(lite, jobs)
    claim = lite.api.claim(contest, "hand")
    lite.api.finish(contest, rigged(claim))
    copied = lite.run(jobs["a"]).order.learner
    lite.age(FileRow.used_at, 86_400)
    assert files.collect(lite.storage) == 1  # the save that b gave up
    assert lite.run(jobs["b"]).order.learner == copied
    assert lite.client.job(jobs["b"]).state == "succeeded"


def test_a_retune_moves_values_into_new_ranges_and_is_in_the_history(lite):
    start(lite, learners={"a": {"ppo": {"learning_rate": 1e-6}}})
    assert values(lite)["b"] < 0.004
    with pytest.raises(BadInput, match=r"ppo.learning_rate is tuned by the population"):
        lite.client.retune("ttt", {"ppo": {"learning_rate": 0.01}})
    said = lite.command(
        "retune",
        "ttt",
        "population.ranges.ppo.learning_rate=[0.004, 0.01]",
        "learners.a.ppo.learning_rate=0.005",
    )
    assert "population.ranges.ppo.learning_rate.low: 1e-06 -> 0.004" in said
    assert values(lite) == {"a": 0.005, "b": 0.004}

    lite.client.retune("ttt", {"population": {"ranges": {"ppo.epochs": [1, 3]}}})
    lite.command("retune", "ttt", "population.ranges.ppo.learning_rate=false")
    assert [list(each.values) for each in lite.client.population("ttt")] == [["ppo.epochs"]] * 2
    without = {table: POPULATION[table] for table in ("play", "learners")}
    lite.client.retune("ttt", without, replace=True)
    assert lite.client.population("ttt") == []
    assert events(lite)["b"] == ["started", *["retuned"] * 4]


def test_open_jobs_join_a_population_that_a_retune_brings(lite):
    lite.league(**POPULATION | {"population": {}})
    lite.client.run("ttt", RunRequest(steps=30))
    assert "has no [population]" in lite.command("population", "ttt")
    lite.client.retune("ttt", {"population": POPULATION["population"]})
    drain(lite)
    assert events(lite)["b"] == ["started", "copied"]


def test_the_command_shows_members_history_and_a_lineage_through_copies(lite):
    start(lite, steps=30)
    drain(lite, best_first="ab")
    lite.client.run("ttt", RunRequest(steps=30))
    drain(lite, best_first="ba")
    now = values(lite)
    _, a, b = lite.command("population", "ttt").splitlines()
    assert a.split()[2:] == ["2", str(now["a"]), "a@1", ">", "b@2"]
    assert b.split()[2:] == ["1", str(now["b"]), "a@1"]
    assert lite.command("population", "ttt", "--history").count(" Elo (") == 2
    line = json.loads(lite.command("population", "ttt", "--lineage", "a", "--json"))
    assert [(each["player"], each["kind"]) for each in line] == [
        ("a", "started"),
        ("b", "copied"),
        ("a", "copied"),
    ]
    assert "unknown member 'z'" in lite.command("population", "ttt", "--lineage", "z", status=1)
