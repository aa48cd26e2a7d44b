"""What entrants see of their own, and of nobody else's."""

import json

import pytest
from click.testing import CliRunner

from selfplay_api.services.competition import allowance, printouts
from selfplay_api.services.training import task_results
from selfplay_api.store.tables import JobRow, SnapshotRow
from selfplay_cli.commands.pack import pack
from selfplay_league.checkpoints.submission import Submission, write_submission
from selfplay_league.client import Client
from selfplay_league.core.errors import Conflict, Forbidden, Throttled
from selfplay_league.core.task_results import TaskReport, Try
from selfplay_league.policies.confined.selftest import why_unconfined
from selfplay_league.wire.jobs import EvaluateRequest
from selfplay_league.wire.work import Crashed, Finish, Refused
from tests.api.competition.cup import QUICK
from tests.released import first_release
from tests.support.networks import new_checkpoint
from tests.support.servers import give_up
from tests.support.submissions import acting

FIRST_LEGAL = "return turn.legal.argmax(axis=1)"
FAILS_SECOND = f"assert turn.seats[0] == 0, 'ada fails second'\nprint('ada thinks')\n{FIRST_LEGAL}"
ALWAYS_FAILS = "print('about to fail')\nraise KeyError('oops')"


def packed(body):
    return write_submission(Submission("general", acting(body), {}))


def entrant(service, player, league="ttt", **fields):
    token = service.token("submit", league=league, player=player, **fields)
    return service.enter_context(Client(service.url, token))


@pytest.fixture
def cup(lite):
    if reason := why_unconfined():
        give_up(reason)
    lite.league(submissions={"source": True}, retention={"keep_last": 1}, public=True, **QUICK)
    return lite


def test_an_entrant_reads_its_matches_forfeits_and_printouts_and_a_rival_none_of_them(cup):
    ada, bob = entrant(cup, "ada"), entrant(cup, "bob")
    own = ada.submit("ttt", "ada", packed(FAILS_SECOND)).id
    bob.submit("ttt", "bob", packed(f"print('bob thinks')\n{FIRST_LEGAL}"))
    cup.client.start("ttt", EvaluateRequest(matches=2, snapshots=["ada", "bob"]))
    cup.drain()

    played = [each for each in cup.client.matches("ttt") if own in each.lineup][::-1]
    assert [each.id for each in ada.own_matches("ttt", "ada")] == [each.id for each in played]
    lost = [each.id for each in played if each.forfeits]
    assert [each.id for each in ada.own_matches("ttt", "ada", forfeited=True)] == lost
    assert bob.own_matches("ttt", "bob", forfeited=True) == []
    assert bob.own_matches("ttt", "bob", own) == []
    seen_by_bob = [side for each in bob.own_matches("ttt", "bob") for side in each.sides]
    assert {side.reason for side in seen_by_bob if side.forfeited} == {None}
    assert ada.snapshot(own).seconds_per_match > 0

    as_ada = ("--token", ada.token)
    assert "ada fails second" in cup.command("matches", "ttt", "--forfeits", *as_ada)
    assert len(json.loads(cup.command("matches", "ttt", "--last", 3, "--json", *as_ada))) == 3
    said = cup.command("printed", "ttt", "ada", *as_ada)
    assert ("its trial" in said, "ada thinks" in said, "bob" in said) == (True, True, False)
    assert "Uploads left: 9 of 10" in cup.command("status", "ttt", *as_ada)

    rival, reader = cup.http_as(bob.token), cup.http_as(cup.token("read"))
    for path in ("matches", "allowance"):
        assert rival.get(f"/v1/leagues/ttt/players/ada/{path}").status_code == 403
    for http in (rival, reader):
        assert http.get(f"/v1/snapshots/{own}/printouts").status_code == 403
        assert "ada thinks" not in http.get(f"/leagues/ttt/snapshots/{own}").text
    assert not any(
        "thinks" in log.text for job in cup.client.jobs() for log in cup.client.log(job.id)
    )

    shared = next(each for each in played if cup.named("bob@1").id == each.lineup[1])
    with cup.working():
        assert "Confirmed" in cup.command("replay", shared.id, *as_ada)
    assert ada.printouts(own)[-1].during == f"the replay of match {shared.id}"
    assert "replay" not in cup.command("printed", "ttt", "bob", "--token", bob.token)


def test_what_an_entry_printed_before_it_crashed_reaches_no_reader(cup):
    ada = entrant(cup, "ada")
    id = ada.submit("ttt", "ada", packed("print('fare' + 'well'); os._exit(3)")).id
    cup.drain()
    reader = cup.http_as(cup.token("read"))
    assert "exited with 3" in reader.get(f"/v1/snapshots/{id}").text
    logs = [f"/v1/jobs/{job.id}/log" for job in cup.client.jobs()]
    for path in (f"/v1/snapshots/{id}", "/v1/jobs", *logs):
        assert "farewell" not in reader.get(path).raise_for_status().text
    assert "farewell" in ada.printouts(id)[0].text


def test_an_entry_that_is_set_aside_keeps_what_it_printed(lite, tic_tac_toe):
    lite.league(**QUICK)
    id = lite.client.submit("ttt", "ada", new_checkpoint(tic_tac_toe)).id
    lite.drain()
    job = lite.client.start("ttt", EvaluateRequest(snapshots=["ada", "random"])).id
    fault = Refused(error="it does not load", snapshot=id, printed="no such layer")
    for _ in range(2):
        lite.api.finish(job, Finish(attempt=lite.api.claim(job, "hand").attempt, outcome=fault))
    assert [each.text for each in lite.client.printouts(id)] == ["no such layer"]


def test_own_matches_come_in_pages_that_miss_none(service, tic_tac_toe):
    service.league(play={"bots": []})
    ada = entrant(service, "ada")
    ada.submit("ttt", "ada", new_checkpoint(tic_tac_toe))
    service.drain()
    http = service.http_as(ada.token)
    ids = []
    page = {"next": "0"}
    while page["next"]:
        page = http.get(f"/v1/leagues/ttt/players/ada/matches?limit=3&cursor={page['next']}").json()
        ids += [each["id"] for each in page["items"]]
    assert len(ids) == 10
    assert ids == [each.id for each in ada.own_matches("ttt", "ada")]
    assert ada.own_matches("ttt", "ada", forfeited=True) == []


def test_replays_are_of_ones_own_matches_and_have_a_quota(service, tic_tac_toe, monkeypatch):
    monkeypatch.setattr(allowance, "DAILY_REPLAYS", 1)
    service.league(**QUICK)
    service.create("other")
    ada = entrant(service, "ada")
    ada.submit("ttt", "ada", new_checkpoint(tic_tac_toe))
    service.drain()
    first, second = (each.id for each in ada.own_matches("ttt", "ada", last=2))
    for stranger in (entrant(service, "bob"), entrant(service, "ada", "other")):
        with pytest.raises(Forbidden, match="did not play"):
            stranger.ask_for_replay(first)
    assert ada.ask_for_replay(first) == ada.ask_for_replay(first)
    with pytest.raises(Throttled, match="1 replays a day"):
        ada.ask_for_replay(second)
    service.client.cancel(service.claimable()[0])
    assert ada.allowance("ttt", "ada").replays_left == 1
    ada.ask_for_replay(second)
    service.drain()
    assert (ada.own_replay(second).confirmed, ada.own_replay(second).has_film) == (True, True)


def test_only_the_trials_printout_and_the_latest_are_kept(service):
    service.create()
    id = service.client.submit("ttt", "ada", b"file").id
    with service.database.write() as session:
        for during in (printouts.TRIAL, *"abcdefgg"):
            printouts.keep(session, id, during, "text")
    assert [each.during for each in service.client.printouts(id)] == [printouts.TRIAL, *"cdefg"]


def test_an_entry_that_forfeits_its_whole_trial_is_rejected_and_the_earlier_stays(cup):
    ada = entrant(cup, "ada")
    good = ada.submit("ttt", "ada", packed(FIRST_LEGAL)).id
    bad = ada.submit("ttt", "ada", packed(ALWAYS_FAILS)).id
    cup.drain()
    assert [ada.snapshot(id).state for id in (good, bad)] == ["active", "rejected"]
    assert "KeyError: 'oops'" in ada.snapshot(bad).reason
    assert "about to fail" in ada.printouts(bad)[0].text
    assert ada.allowance("ttt", "ada").uploads_left == 8


@pytest.mark.parametrize(
    ("body", "passes"),
    [(FAILS_SECOND, True), (f"import time\ntime.sleep(0.4)\n{FIRST_LEGAL}", False)],
    ids=["half", "slow"],
)
def test_pack_and_the_trial_agree(cup, tmp_path, body, passes):
    cup.client.retune("ttt", {"submissions": {"bank_seconds": 0.1}})
    rules = tmp_path / "cup.toml"
    rules.write_text('game = "openspiel:tic_tac_toe"\nsubmissions = {bank_seconds = 0.1}')
    (tmp_path / "mine.py").write_text(acting(body))
    arguments = [tmp_path / "mine.py", "--game", rules, "-o", tmp_path / "out"]
    packing = CliRunner().invoke(pack, list(map(str, arguments)))
    id = cup.client.submit("ttt", "ada", packed(body)).id
    cup.drain()
    entry = cup.client.snapshot(id)
    assert (packing.exit_code == 0, entry.state == "active") == (passes, passes)
    if passes:
        assert "forfeited in 1 of 2 matches" in packing.output
    else:
        assert " ".join(str(packing.exception).split()) == " ".join(entry.reason.split())


@pytest.mark.parametrize(
    "fault", [None, Crashed(error="a bug"), Refused(error="the game broke", input_at_fault=False)]
)
def test_an_upload_that_is_cancelled_or_fails_by_our_fault_costs_no_quota(lite, fault):
    lite.league(**QUICK)
    ada = entrant(lite, "ada", daily_uploads=1)
    ada.submit("ttt", "ada", b"file")
    spent = ada.allowance("ttt", "ada")
    assert (spent.uploads_left, spent.next_upload_at is None) == (0, False)
    [job] = lite.claimable()
    while fault and lite.client.job(job).open:
        lite.api.finish(job, Finish(attempt=lite.api.claim(job, "hand").attempt, outcome=fault))
    if not fault:
        lite.client.cancel(job)
    assert ada.allowance("ttt", "ada").uploads_left == 1
    assert ada.submit("ttt", "ada", b"file").name == "ada@2"


@pytest.mark.parametrize(("bank_seconds", "is_held_back"), [(10, True), (0, False)])
def test_a_slow_entrant_gets_less_evaluation_where_there_is_a_bank(
    lite, tic_tac_toe, bank_seconds, is_held_back
):
    lite.league(submissions={"source": True, "bank_seconds": bank_seconds}, **QUICK)
    ids = [lite.client.submit("ttt", each, new_checkpoint(tic_tac_toe)).id for each in "abc"]
    lite.drain()
    with lite.database.write() as session:
        session.get(SnapshotRow, ids[0]).timed_seconds = 100
        session.get(SnapshotRow, ids[0]).timed_matches = 10
    job = lite.client.start("ttt", EvaluateRequest(matches=100))
    seated = {each.id for each in lite.api.claim(job.id, "hand").order.snapshots}
    assert seated >= set(ids[1:])
    assert (ids[0] not in seated) == is_held_back


@pytest.mark.parametrize("deadline", ["2999-01-01T00:00:00Z", None])
def test_a_network_is_timed_and_held_back_where_there_is_a_deadline(lite, tic_tac_toe, deadline):
    lite.league(competition={"deadline": deadline}, **QUICK)
    ids = [lite.client.submit("ttt", each, new_checkpoint(tic_tac_toe)).id for each in "abc"]
    lite.drain()
    assert bool(lite.client.snapshot(ids[0]).seconds_per_match) == bool(deadline)
    with lite.database.write() as session:
        session.get(SnapshotRow, ids[0]).timed_seconds = 1000
    job = lite.client.start("ttt", EvaluateRequest(matches=100))
    seated = {each.id for each in lite.api.claim(job.id, "hand").order.snapshots}
    assert (ids[0] not in seated) == bool(deadline)


def test_a_league_of_release_010s_client_keeps_its_rules_and_its_workers(lite):
    lite.league("new", submissions={"source": True})
    first_release.league(lite, "old", submissions={"source": True})
    for league, is_old in (("old", True), ("new", False)):
        job = lite.client.start(league, EvaluateRequest())
        assert first_release.worker_gets(lite, job.id) == is_old

    for league, rules in (("old", (0, False)), ("new", (10, True))):
        now = lite.client.retune(league, {"submissions": {"source": True}}, replace=True)
        assert (
            now.settings.submissions.bank_seconds,
            now.settings.submissions.strict_trial,
        ) == rules


def test_after_the_deadline_an_entrant_reads_on_and_learns_nothing_of_a_hidden_final(cup):
    rules = {"deadline": "2999-01-01T00:00:00Z", "hidden": True, "matches": 4}
    cup.client.retune("ttt", {"competition": rules})
    ada = entrant(cup, "ada")
    id = ada.submit("ttt", "ada", packed(FAILS_SECOND)).id
    cup.client.submit("ttt", "bob", packed(FIRST_LEGAL))
    cup.drain()
    assert "Time left: " in cup.command("status", "ttt", "--token", ada.token)
    assert "Time left" in cup.http_as(ada.token).get("/leagues/ttt/submit").text

    def known():
        return ada.own_matches("ttt", "ada"), ada.printouts(id), ada.snapshot(id)

    before = known()
    cup.client.retune("ttt", {"competition": {"deadline": "2001-01-01T00:00:00Z"}})
    cup.app.state.steward.attend()
    cup.drain()
    assert cup.client.final("ttt").matches > 0
    assert known() == before
    assert "Uploads closed" in cup.command("status", "ttt", "--token", ada.token)
    assert "Closed" in cup.http_as(ada.token).get("/leagues/ttt/submit").text
    assert ada.ask_for_replay(before[0][0].id).state == "queued"
    key = cup.enter_context(Client(cup.url, cup.token("join", league="ttt", max_entrants=1)))
    with pytest.raises(Conflict, match="closed at its deadline"):
        key.join("ttt", "late")


def test_an_entrant_gets_only_its_own_task_scores(lite, tic_tac_toe):
    lite.league(**QUICK)
    ids = [lite.client.submit("ttt", each, new_checkpoint(tic_tac_toe)).id for each in "ab"]
    lite.drain()
    report = TaskReport.of([Try("eat", "survival", progress=0.5, completed=False)])
    with lite.database.write() as session:
        job = session.get(JobRow, 1)
        task_results.record_evaluation(session, job, 0, "pvp", dict.fromkeys(ids, report))
    assert [each.name for each in entrant(lite, "a").task_scores("ttt")] == ["a@1"]
    assert len(lite.client.task_scores("ttt")) == 2
