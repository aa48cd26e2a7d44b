import asyncio
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest

from selfplay_api.http import turns
from selfplay_api.services.leagues import leagues
from selfplay_api.services.rating import fits
from selfplay_league.checkpoints.folder import digest_of
from selfplay_league.wire.jobs import EvaluateRequest
from selfplay_league.wire.work import Heartbeat
from tests.support.waiting import until

QUICK = "/v1/leagues/ttt/leaderboard"
HEAVY = [
    "/v1/leagues/ttt/leaderboard?limit=1000",
    "/v1/leagues/ttt/leaderboard?limit=%2B1_000.0",
    "/v1/leagues/ttt/leaderboard.csv",
    "/v1/leagues/ttt/analysis",
    "/v1/leagues/ttt/matches.csv",
    "/leagues/ttt?heat=200",
    "/leagues/ttt/snapshots/1",
    "/leagues/ttt/matches",
    "/leagues/ttt/matches/1",
]


@contextmanager
def stuck_readers(service, paths):
    """Strangers whose reads, once begun, hold a thread and a connection until the block ends."""
    go_on = threading.Event()
    begun = []
    find_public = leagues.find_public

    def stuck(session, name):
        league = find_public(session, name)
        if name == "stuck":
            begun.append(name)
            go_on.wait()
        return league

    service.league("stuck", public=True)
    stranger = service.http_as(None)
    lanes = service.app.state.lanes
    with pytest.MonkeyPatch.context() as patch, ThreadPoolExecutor(len(paths)) as readers:
        patch.setattr(leagues, "find_public", stuck)
        answers = [readers.submit(stranger.get, path, timeout=60) for path in paths]
        try:
            until(
                lambda: len(begun) + lanes.quick.waiting + lanes.heavy.waiting == len(paths),
                "the readers",
            )
            yield begun
        finally:
            go_on.set()
    assert {answer.result().status_code for answer in answers} == {200}


def test_more_readers_than_threads_leave_room_for_a_worker_and_are_all_served(lite):
    lite.league()
    paths = ["/v1/leagues/stuck/leaderboard"] * 45 + ["/leagues/stuck"] * 5
    with stuck_readers(lite, paths) as begun:
        job = lite.client.start("ttt", EvaluateRequest(matches=2)).id
        claim = lite.api.claim(job, "hand")
        lite.api.heartbeat(job, Heartbeat(attempt=claim.attempt), timeout=60)
        file = f"/v1/files/{digest_of(b'learner')}"
        assert lite.http.put(file, content=b"learner").is_success
        assert lite.http.get(file).content == b"learner"
        lite.api.finish(job, lite.perform(claim))
        assert lite.http.get("/readyz").is_success
        assert len(begun) == 5
    assert lite.client.job(job).state == "succeeded"


def test_heavy_reads_that_wait_too_long_are_told_when_to_come_back(lite, monkeypatch):
    lite.league(public=True)
    stranger = lite.http_as(None)
    with stuck_readers(lite, ["/leagues/stuck"]):
        monkeypatch.setattr(turns, "_PATIENCE_SECONDS", 0)
        for path in HEAVY:
            answer = stranger.get(path)
            assert (answer.status_code, answer.headers["retry-after"]) == (429, "10"), path
            assert "ask again in 10 seconds" in answer.text
        assert stranger.get(QUICK).status_code == 200
        monkeypatch.undo()
    assert {stranger.get(path).status_code for path in HEAVY} == {200}


def test_requests_that_wait_for_a_job_or_a_fit_keep_no_other_from_its_turn(lite, monkeypatch):
    lite.league()
    job = lite.client.start("ttt", EvaluateRequest(matches=2)).id
    monkeypatch.setattr(fits, "behind", lambda *_: [])  # the refitter is busy
    lite.run(lite.client.start("ttt", EvaluateRequest(matches=2)).id)
    seen = []
    end_turn = turns.end_turn

    async def noted(request):
        seen.append(request.query_params["reader"])
        await end_turn(request)

    monkeypatch.setattr(turns, "end_turn", noted)
    paths = [f"/v1/jobs/{job}?wait=30", f"{QUICK}?fresh=true"] * 5
    with ThreadPoolExecutor(len(paths)) as readers:
        answers = [
            readers.submit(lite.http.get, f"{path}&reader={number}", timeout=60)
            for number, path in enumerate(paths)
        ]
        until(lambda: len(set(seen)) == len(paths), "the readers")
        assert lite.http.get("/v1/leagues").status_code == 200
        assert not any(answer.done() for answer in answers)
        monkeypatch.undo()
        lite.drain()
    assert {answer.result().status_code for answer in answers} == {200}


def test_long_answers_are_sent_in_turn_but_not_short_ones_or_a_workers_files(lite, monkeypatch):
    def is_paced(path):
        unrefusable.clear()
        lite.http.get(path).raise_for_status()
        return any(unrefusable)

    def noted(lane, may_refuse=True):
        unrefusable.append(not may_refuse)
        return turn(lane, may_refuse)

    lite.league()
    file = f"/v1/files/{digest_of(b'learner')}"
    lite.http.put(file, content=b"learner")
    lite.client.export("ttt", "matches")  # so that it is kept, and only has to be sent
    unrefusable = []
    turn = turns.Lane.turn
    monkeypatch.setattr(turns.Lane, "turn", noted)
    long = ["/v1/leagues/ttt/matches.csv", "/static/charts/Chart.bundle.js", "/openapi.json"]
    assert [path for path in [*long, QUICK, file] if is_paced(path)] == long


def test_a_place_rests_only_when_others_are_waiting_for_it(monkeypatch):
    async def take_turns():
        lane = turns.Lane(1, rest_seconds=0.02)
        rests = []
        order = []

        def rest(seconds, release):
            rests.append(seconds)
            release()

        async def read(name):
            async with lane.turn(may_refuse=False):
                await asyncio.sleep(0)
                order.append(name)

        monkeypatch.setattr(asyncio.get_running_loop(), "call_later", rest)
        await read("alone")
        assert rests == []
        await asyncio.gather(read("first"), read("second"), read("third"))
        assert order == ["alone", "first", "second", "third"]
        assert [seconds >= 0.02 for seconds in rests] == [True, True]

    asyncio.run(take_turns())
