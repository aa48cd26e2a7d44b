"""Playing against snapshots, as the HTTP answers show it."""

import json
from collections import defaultdict
from typing import get_args

import pytest
from sqlalchemy import func, select

from selfplay_api.services.exhibitions import exhibitions
from selfplay_api.services.jobs import strikes
from selfplay_api.store.tables import ExhibitionRow, JobRow
from selfplay_league.client import Client
from selfplay_league.core.device import CPU
from selfplay_league.core.errors import BadInput, Conflict, NotFound, Throttled
from selfplay_league.core.plugins import load_plugin
from selfplay_league.games.game import open_game
from selfplay_league.wire.exhibitions import ExhibitionRequest
from selfplay_league.wire.fleet import WorkerReport
from selfplay_league.wire.jobs import JobKind
from selfplay_league.wire.work import Finish, Refused
from selfplay_workers.presence import describe_worker
from tests.api.quick import FEW
from tests.released import first_release
from tests.support.networks import edited, new_checkpoint, overflowing
from tests.support.servers import ROOT

PATH = "/v1/leagues/ttt/exhibitions"


def begin(service, *against, client=None, **request):
    client = client or service.client
    asked = ExhibitionRequest(against=against or ("random",), **request)
    return settled(service, client.start_exhibition("ttt", asked), client)


def settled(service, exhibition, client=None):
    service.drain()
    return (client or service.client).exhibition("ttt", exhibition.key)


def with_network(service, game):
    service.league(game=game, **FEW)
    service.client.submit("ttt", "ada", new_checkpoint(open_game(game)))
    service.drain()


def count(service, row):
    with service.database.read() as session:
        return session.scalar(select(func.count()).select_from(row))


def test_a_match_is_played_to_its_end_and_leaves_no_trace_in_the_league(service, client):
    service.league(**FEW)
    before = (client.matches("ttt"), client.leaderboard("ttt"), client.jobs())
    exhibition = begin(service, "mcts-100", seed=1)
    assert [each.snapshot for each in exhibition.lineup] == [None, "mcts-100"]
    while exhibition.state == "your turn":
        waiting = client.move(exhibition, exhibition.moves[0].id)
        assert (waiting.state, waiting.moves) == ("waiting", [])
        assert client.jobs() == before[2]
        exhibition = settled(service, waiting)
    assert (exhibition.scores, exhibition.verdict) == ([-1, 1], "You lose. Your score is -1.")
    assert (client.matches("ttt"), client.leaderboard("ttt"), client.jobs()) == before
    with pytest.raises(Conflict, match="the match is over"):
        client.move(exhibition, 8)

    client.delete_league("ttt")
    assert count(service, ExhibitionRow) == 0


def test_a_move_is_made_once_and_only_if_it_is_legal_and_due(lite):
    lite.league(**FEW)
    client = lite.client
    first = begin(lite)
    waiting = client.move(first, 4)
    assert client.move(first, 4) == waiting
    assert len(lite.claimable()) == 1
    with pytest.raises(Conflict, match="not your turn yet"):
        client.move(waiting, 0)
    second = settled(lite, waiting)
    with pytest.raises(Conflict, match="is for turn 0, and this is turn 1"):
        client.move(first, second.moves[0].id)
    for illegal in (4, 9, 2**40):
        with pytest.raises(BadInput, match="not legal now"):
            client.move(second, illegal)
    assert client.exhibition("ttt", first.key) == second


@pytest.mark.parametrize("game", ["openspiel:kuhn_poker", "openspiel:leduc_poker"])
def test_no_answer_depends_on_the_rivals_card_unless_that_is_asked_for(lite, game):
    with_network(lite, game)
    told = defaultdict(lambda: defaultdict(set))  # by what the seat knows, and then by insight
    for seed in range(16):
        exhibition = begin(lite, "ada", seat="player_1", seed=seed)
        assert exhibition.view.text.startswith("Your card: ")
        assert [move.seat for move in exhibition.history] == [0]  # the betting is public
        same = told[exhibition.view.text]
        for insight in ("none", "fair", "all"):
            answer = lite.http.get(f"{PATH}/{exhibition.key}", params={"insight": insight})
            same[insight].add(answer.text.replace(exhibition.key, ""))
        page = lite.http.get(f"/leagues/ttt/play/{exhibition.key}")
        same["page"].add(page.text.replace(exhibition.key, ""))
        with lite.database.read() as session:
            row = session.scalars(select(ExhibitionRow).filter_by(key=exhibition.key)).one()
            same["rivals"].add(row.decisions[0].seen)

    varied = [same for same in told.values() if len(same["rivals"]) > 1]
    assert varied
    for same in varied:
        assert [len(same[each]) for each in ("none", "fair", "page")] == [1, 1, 1]
        assert len(same["all"]) > 1
        assert json.loads(min(same["none"]))["hint"] is None
        assert json.loads(min(same["fair"]))["hint"]["value"] is not None


@pytest.mark.parametrize("game", ["openspiel:phantom_ttt", "openspiel:dark_hex"])
def test_no_answer_depends_on_where_the_rival_has_played_on_a_dark_board(lite, game):
    with_network(lite, game)
    answers = set()
    hidden_moves = set()
    for seed in range(4):
        exhibition = begin(lite, "ada", seat="player_1", seed=seed)
        fair = lite.http.get(f"{PATH}/{exhibition.key}", params={"insight": "fair"})
        moved = lite.http.post(f"{PATH}/{exhibition.key}/moves", json={"move": 0, "turn": 0})
        answers.add((fair.text + moved.text).replace(exhibition.key, ""))
        hidden_moves.add(lite.client.exhibition("ttt", exhibition.key, "all").opinions[0].played)
        assert (exhibition.history, len(exhibition.moves)) == ([], 9)
    assert len(hidden_moves) > 1
    assert len(answers) == 1


def test_only_admins_play_until_the_league_takes_guests(lite, tic_tac_toe):
    lite.league(public=True, **FEW)
    key = begin(lite).key
    visitor = lite.http_as(None)
    reader = lite.http_as(lite.token("read"))
    entrant = lite.http_as(lite.token("submit", league="ttt", player="ada"))

    def statuses(http):
        return [
            http.post(PATH, json={"against": ["random"]}).status_code,
            http.get(f"{PATH}/{key}").status_code,
            http.post(f"{PATH}/{key}/moves", json={"move": 0, "turn": 0}).status_code,
            http.get("/leagues/ttt/play").status_code,
        ]

    assert statuses(visitor) == [401, 401, 401, 303]
    assert statuses(reader) == statuses(entrant) == [403] * 4
    assert "/leagues/ttt/play" not in visitor.get("/leagues/ttt").text
    assert lite.claimable() == []

    lite.client.retune("ttt", {"exhibitions": {"guests": True}})
    assert statuses(visitor) == statuses(reader) == statuses(entrant) == [202, 200, 202, 200]
    lite.client.submit("ttt", "secret", new_checkpoint(tic_tac_toe), candidate=True)
    lite.drain()
    for name in ("secret", "secret@2"):
        refusal = visitor.post(PATH, json={"against": [name]})
        assert (refusal.status_code, "secret@1" in refusal.text) == (404, False)
    assert begin(lite, "secret").state == "your turn"

    lite.client.publish("ttt", False)
    assert statuses(visitor) == [401, 401, 401, 303]
    lite.league("other", exhibitions={"guests": True}, **FEW)
    assert lite.http.get(f"/v1/leagues/other/exhibitions/{key}").status_code == 404
    outsider = lite.http_as(lite.token("submit", league="other", player="bo"))
    assert statuses(outsider) == [403] * 4


def test_guests_can_neither_fill_the_queue_nor_the_table(lite, monkeypatch):
    lite.league(exhibitions={"guests": True}, **FEW)
    monkeypatch.setattr(exhibitions, "GUESTS_WAITING", 2)
    monkeypatch.setattr(exhibitions, "GUESTS_DAILY", 3)
    asked = ExhibitionRequest(against=("random",))
    with Client(lite.url, lite.token("read")) as guest:
        for _ in range(2):
            guest.start_exhibition("ttt", asked)
        with pytest.raises(Throttled, match="2 moves are waiting"):
            guest.start_exhibition("ttt", asked)
        begin(lite)
        begin(lite, client=guest)
        with pytest.raises(Throttled, match="3 matches in 24 hours"):
            guest.start_exhibition("ttt", asked)
        lite.age(ExhibitionRow.created_at, 86_401)
        assert begin(lite, client=guest).state == "your turn"


def test_a_snapshot_that_fails_a_person_is_not_set_aside_and_guests_hear_no_cause(
    lite, tic_tac_toe, monkeypatch
):
    with_network(lite, "openspiel:tic_tac_toe")
    lite.client.retune("ttt", {"exhibitions": {"guests": True}})
    broken = edited(new_checkpoint(tic_tac_toe), overflowing)
    monkeypatch.setattr("selfplay_workers.jobs.context.JobContext.read", lambda *_: broken)
    failed = begin(lite, "ada", seat="player_1")
    assert (failed.state, "NaN or infinite" in failed.verdict) == ("failed", True)
    assert lite.named("ada@1").set_aside is None
    told = lite.http_as(lite.token("read")).get(f"{PATH}/{failed.key}").json()
    assert told["verdict"] == "The match cannot go on: an admin can see why"


def test_a_reader_learns_nothing_of_a_match_from_its_job_or_from_a_worker_that_failed_it(lite):
    lite.league(**FEW)
    for name in ("sick", "sound"):
        lite.api.report(name, describe_worker([CPU]))
    leak = "at step 1 with seed 271828"

    def move_that_fails_on(*workers):
        lite.client.start_exhibition("ttt", ExhibitionRequest(against=("random",)))
        [job] = lite.claimable()
        for worker in workers:
            attempt = lite.api.claim(job, worker).attempt
            lite.api.finish(job, Finish(attempt=attempt, outcome=Refused(error=leak), log=leak))
        return job

    failed = move_that_fails_on("sick", "sound")
    for _ in range(strikes.MOST_STRIKES):
        lite.run(move_that_fails_on("sick"), "sound")

    reader = lite.http_as(lite.token("read"))
    assert reader.get(f"/v1/jobs/{failed}").json()["error"] == "an admin can see why"
    assert reader.get(f"/v1/jobs/{failed}/log").status_code == 403
    assert "which sound passed" in reader.get("/v1/workers").text
    for path in (f"/v1/jobs/{failed}", f"/jobs/{failed}", "/v1/workers"):
        assert leak not in reader.get(path).raise_for_status().text
    assert lite.client.log(failed)[0].text == leak


def test_release_0_1_0_gets_no_move_to_run_and_no_kind_of_job_that_it_does_not_know(lite):
    lite.league(**FEW)
    old = WorkerReport(version="0.1.0", devices=["cpu"], games={}, queues=["replay.openspiel"])
    lite.api.report("old", old)
    waiting = lite.client.start_exhibition("ttt", ExhibitionRequest(against=("random",)))
    assert "a release after 0.1.0, and takes play jobs" in waiting.waiting_for
    [job] = lite.claimable()
    lite.client.pause("ttt", False)  # which works out each job's queue again
    assert not first_release.worker_gets(lite, job)
    released = ("describe", "admit", "train", "evaluate", "replay", "gate", "exploit")
    assert get_args(JobKind) == released
    assert lite.http.get(f"/v1/jobs/{job}").json()["kind"] in released


def test_a_match_stays_with_its_worker_while_that_lives(lite):
    def detour():
        with lite.database.read() as session:
            return session.get(JobRow, lite.claimable()[0]).detour

    lite.league(**FEW)
    report = describe_worker([CPU]).model_copy(update={"has_own_queue": True})
    for name in ("cold", "hand"):
        lite.api.report(name, report)
    waiting = lite.client.move(begin(lite), 0)
    assert detour() == "play.worker.hand"
    exhibition = settled(lite, waiting)
    lite.api.leave("hand")
    lite.client.move(exhibition, exhibition.moves[0].id)
    assert detour() is None


def test_a_match_is_deleted_a_week_after_its_last_move(lite):
    lite.league(**FEW)
    left = begin(lite)
    kept = begin(lite)
    lite.age(JobRow.created_at, 7 * 86_400 + 1)
    lite.client.move(kept, 0)
    lite.app.state.janitor.sweep()
    assert settled(lite, kept).turn == 1
    with pytest.raises(NotFound, match="no longer kept"):
        settled(lite, left)


def test_each_seat_is_filled_from_its_own_role(lite):
    lite.plugin = load_plugin(str(ROOT / "examples/different_spaces.py"))
    lite.league(game="plugin:Largest", plugin="different_spaces", play={"max_steps": 2}, **FEW)
    game = open_game(
        "plugin:Largest", play=lite.client.league("ttt").settings.play, plugin=lite.plugin
    )
    lite.client.submit("ttt", "ada", new_checkpoint(game, role="first"), role="first")
    lite.drain()
    exhibition = begin(lite, "ada")
    assert [each.snapshot for each in exhibition.lineup] == ["ada@1", None]
    assert [move.name for move in exhibition.moves] == ["0", "1", "2"]
    with pytest.raises(NotFound, match="in the role second: unknown snapshot 'ada'"):
        begin(lite, "ada", seat="first")
    with pytest.raises(BadInput, match="unknown seat 'secnd'; did you mean 'second'"):
        begin(lite, seat="secnd")
    with pytest.raises(BadInput, match="2 snapshots are named for 1 other seat;"):
        begin(lite, "ada", "ada")


def test_a_game_with_nobody_to_face_is_refused(lite):
    lite.create(game="openspiel:catch", **FEW)
    with pytest.raises(Conflict, match="no worker has described its game"):
        begin(lite)
    lite.drain()
    with pytest.raises(Conflict, match="has one seat"):
        begin(lite)
