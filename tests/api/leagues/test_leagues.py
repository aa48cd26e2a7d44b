import pytest

from selfplay_league.core.errors import Conflict, NotFound
from selfplay_league.wire.jobs import EvaluateRequest, TrainRequest
from tests.support import unplaced
from tests.support.networks import new_checkpoint
from tests.support.servers import on_one_database


@on_one_database
def test_a_league_needs_only_a_name_and_a_game(service, client):
    body = {"name": "c4", "game": "openspiel:connect_four"}
    answer = service.http.post("/v1/leagues", json=body)
    assert (answer.status_code, answer.json()["state"]) == (201, "pending")
    service.drain()
    assert client.league("c4").spec.role().actions.choices == (7,)
    board = [(row.rank, row.name, row.matches) for row in client.leaderboard("c4")]
    assert board == [(1, "mcts-100", 40), (2, "random", 40)]


@on_one_database
def test_uploads_and_jobs_wait_until_the_game_is_described(service, client, tic_tac_toe):
    service.create(game="openspiel:tic_tac_toe")
    upload = client.submit("ttt", "ada", new_checkpoint(tic_tac_toe))
    jobs = [
        client.start("ttt", each) for each in (TrainRequest(steps=20), EvaluateRequest(matches=4))
    ]
    assert [client.job(id).kind for id in service.claimable()] == ["describe"]
    service.drain()
    assert (client.snapshot(upload.id).state, client.snapshot(upload.id).role) == (
        "active",
        "player",
    )
    assert [client.job(job.id).state for job in jobs] == ["succeeded", "succeeded"]


@on_one_database
def test_a_role_that_turns_out_not_to_exist_fails_only_what_named_it(service, client):
    service.create()
    wrong = client.start("ttt", TrainRequest(steps=20, role="playr"))
    right = client.start("ttt", TrainRequest(steps=20))
    unplaced.drain(service)
    assert "did you mean 'player'" in client.job(wrong.id).error
    assert client.job(right.id).state == "succeeded"


def test_an_unknown_game_is_rejected_and_its_name_can_be_used_again(service, client, tic_tac_toe):
    service.create(game="openspiel:tic_tac_to")
    upload = client.submit("ttt", "ada", new_checkpoint(tic_tac_toe))
    job = client.start("ttt", TrainRequest())
    unplaced.drain(service)
    for reason in (client.league("ttt"), client.snapshot(upload.id)):
        assert "did you mean 'tic_tac_toe'" in reason.reason
    assert "did you mean 'tic_tac_toe'" in client.job(job.id).error
    with pytest.raises(Conflict, match="was rejected: unknown OpenSpiel game"):
        client.start("ttt", TrainRequest())

    unplaced.league(service)
    again = client.submit("ttt", "ada", new_checkpoint(tic_tac_toe))
    unplaced.drain(service)
    assert client.snapshot(again.id).state == "active"


def test_a_name_is_taken_once(service):
    service.create()
    with pytest.raises(Conflict, match="already a league named 'ttt'"):
        service.create()


def test_an_unknown_league_suggests_the_nearest(service, client):
    service.create("connect-four")
    with pytest.raises(NotFound, match="did you mean 'connect-four'"):
        client.leaderboard("connect-for")


def pages_of_one(service, url):
    pages = [service.http.get(url, params={"limit": 1}).json()]
    while cursor := pages[-1]["next"]:
        pages.append(service.http.get(url, params={"limit": 1, "cursor": cursor}).json())
    return pages


def test_pages_join_up_to_the_whole_list(service):
    service.league()
    for path in ("leaderboard", "snapshots", "matches", "jobs"):
        url = f"/v1/leagues/ttt/{path}"
        pages = pages_of_one(service, url)
        assert len(pages) > 1
        items = [page["items"][0] for page in pages]
        assert service.http.get(url).json() == pages[0] | {"items": items, "next": None}
