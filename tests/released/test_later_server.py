"""This version's clients and workers pass over the fields that a later server adds."""

import json

import httpx
import pytest

from selfplay_api.config import Config
from selfplay_league.core.errors import BadInput
from selfplay_league.wire.fleet import WorkerReport
from selfplay_league.wire.jobs import EvaluateRequest, ReplayRequest, TrainRequest
from selfplay_workers.messages import ToChild
from tests.released.openapi import todays
from tests.support.networks import new_checkpoint
from tests.support.service import Service

LEARNERS = {"main": {"ppo": {"epochs": 1}}}


@pytest.fixture
def service(tmp_path):
    with Service(Config(tmp_path)) as service:
        yield service


def rewrite_answers(service, change):
    def rewrite(response: httpx.Response):
        if response.headers.get("content-type", "").endswith("json") and response.read():
            response._content = json.dumps(change(json.loads(response.read()))).encode()

    for connection in (service.client, service.api):
        connection._http.event_hooks["response"].append(rewrite)


def test_a_field_added_to_every_record_changes_nothing(service, tic_tac_toe):
    schemas = todays()["components"]["schemas"].values()
    records = [{*each["properties"]} for each in schemas if "properties" in each]
    records += [{*LEARNERS["main"]["ppo"]}, {"title", "status", "detail"}]

    def extended(value):
        if isinstance(value, list):
            return list(map(extended, value))
        if not isinstance(value, dict):
            return value
        added = {"added_later": [1]} if {*value} in records else {}
        return {key: extended(each) for key, each in value.items()} | added

    client = service.client
    rewrite_answers(service, extended)
    service.api.report("w", WorkerReport(version="1", devices=[], games={}, queues=[]))
    service.league(learners=LEARNERS)
    client.submit("ttt", "ada", new_checkpoint(tic_tac_toe))
    for request in (TrainRequest(steps=200), EvaluateRequest(matches=2)):
        client.start("ttt", request)
    client.start("ttt", ReplayRequest(snapshots=("ada",)))
    kinds = set()
    while waiting := service.claimable():
        order = service.run(waiting[0]).order
        assert ToChild.model_validate_json(ToChild(order=order).model_dump_json()).order == order
        kinds.add(order.kind)
    assert kinds == {"admit", "train", "evaluate", "replay"}
    assert {job.state for job in client.jobs()} == {"succeeded"}
    assert client.league("ttt").settings.of_learner("main").ppo.epochs == 1
    for read in (client.leaderboard, client.analysis, client.matches, client.metrics):
        assert read("ttt")
    with pytest.raises(BadInput, match="did you mean 'player'"):
        client.leaderboard("ttt", "plyer")


def test_a_value_that_this_version_does_not_know_is_named_with_the_remedy(service):
    service.create()
    rewrite_answers(service, lambda job: job | {"kind": "distil"})
    with pytest.raises(BadInput, match=r"upgrade selfplay-league.*kind: .*'distil'"):
        service.client.job(1)
