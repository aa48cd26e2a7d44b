import json
import re

import pytest
import torch

from selfplay_api.services.competition.final_progress import MOST_RESTS
from selfplay_api.services.jobs import attempts
from selfplay_api.services.leagues import comebacks
from selfplay_api.services.operations import files
from selfplay_api.store.tables import FinalRow, JobRow, SnapshotRow
from selfplay_league.checkpoints.submission import Submission, write_submission
from selfplay_league.core.errors import BadInput, Conflict, Forbidden, NotFound
from selfplay_league.play.forfeits import Forfeit
from selfplay_league.wire.jobs import EvaluateRequest
from selfplay_league.wire.work import Finish, Refused
from tests.api.competition.cup import Cup
from tests.api.leagues.test_deletion import row_counts
from tests.api.leagues.test_roles import TAG
from tests.api.test_access import declared
from tests.support.flood import order_of_ada_and_bob
from tests.support.servers import ROOT
from tests.support.submissions import acting


def players(final):
    return sorted(row.player for row in final.items)


def test_it_is_rated_on_its_own_matches_and_changes_no_other_rating(service, client):
    cup = Cup(service, baselines=["random", "house"])
    cup.upload("house")
    service.drain()
    before = (client.matches("cup"), client.leaderboard("cup"))
    final = cup.finish()
    assert (client.matches("cup"), client.leaderboard("cup")) == before
    assert [(row.rank, row.prize) for row in final.items] == [(1, True), (2, False), (3, False)]
    assert players(final) == ["ada", "bob", "cy"]
    assert sorted(row.name for row in final.baselines) == ["house@1", "random"]
    export = cup.export()
    seeds = [each["seed"] for each in export["rounds"]]
    assert len(set(seeds) - {match.seed for match in before[0]}) == len(seeds) == 60
    digests = {each.name: each.digest for each in client.snapshots("cup")}
    assert all(each["digest"] == digests[each["name"]] for each in export["finalists"])


def test_once_it_is_done_nothing_changes_it(lite):
    cup = Cup(lite)
    final = cup.finish()
    exported = lite.client.export_final("cup")
    lite.client.retune("cup", {"rating": {"measure": "score"}, "retention": {"delete_files": True}})
    lite.client.start("cup", EvaluateRequest(matches=20))
    winner = lite.client.retire(final.items[0].snapshot)
    cup.play()
    assert (lite.client.final("cup"), lite.client.export_final("cup")) == (final, exported)
    assert lite.client.checkpoint(winner.id)


@pytest.mark.parametrize(("measure", "winner"), [("wins", "always_bets"), ("score", "equilibrium")])
def test_it_goes_by_the_leagues_measure_and_ends_once_it_is_sure(lite, measure, winner):
    league = {"game": "openspiel:kuhn_poker", "rating": {"measure": measure}}
    cup = Cup(lite, (), league, matches=40_000, baselines=["random"])
    for player in ("always_bets", "equilibrium"):
        lite.client.submit("cup", player, ROOT / f"tests/support/poker/{player}.safetensors")
    final = cup.finish()
    assert (final.items[0].player, final.ties) == (winner, [])
    assert final.matches < 40_000


def test_a_lost_worker_and_a_cancelled_job_change_no_result(service, client, monkeypatch):
    monkeypatch.setattr("selfplay_api.services.competition.final_start.new_secret", lambda: "same")
    cup = Cup(service)
    undisturbed = cup.finish()
    cup.move_deadline(3600)
    cup.start()
    lost, cancelled = service.claimable()
    late = service.perform(service.api.claim(lost, "dying"))
    service.age(JobRow.lease_ends_at, 3600)
    with service.database.write() as session:
        attempts.expire(session, lost)
    client.cancel(cancelled)
    cup.play()
    with pytest.raises(Conflict):
        service.api.finish(lost, late)
    assert client.final("cup").state == "running"
    service.age(FinalRow.resumes_at, 61)
    assert cup.finish().items == undisturbed.items
    assert cup.export(version=2)["rounds"] == cup.export(version=1)["rounds"]


def test_a_forfeit_loses_and_only_its_owner_reads_why(lite):
    cup = Cup(lite, ("ada", "bob"))
    ada = lite.named("ada@1", "cup").id
    cup.start()
    while waiting := lite.claimable():
        claim = lite.api.claim(waiting[0], "hand")
        outcome = lite.perform(claim).outcome
        fixtures = [fixture for round in claim.order.rounds for fixture in round]
        forfeits = [Forfeit(seats=[each.lineup.index(ada)], reason="line 7") for each in fixtures]
        results = [
            result.model_copy(update={"forfeits": [forfeit]})
            for result, forfeit in zip(outcome.results, forfeits, strict=False)
        ]
        cut = outcome.model_copy(update={"results": results[:-1]})
        with pytest.raises(BadInput, match="whole rounds"):
            lite.api.finish(waiting[0], Finish(attempt=claim.attempt, outcome=cut))
        outcome = outcome.model_copy(update={"results": results})
        lite.api.finish(waiting[0], Finish(attempt=claim.attempt, outcome=outcome))
    last = cup.finish().items[1]
    assert (last.player, last.win_rate, last.forfeits) == ("ada", 0, last.matches)
    assert cup.entrant("ada").final("cup").flags == ["ada@1: it forfeited a match: line 7"]
    assert cup.entrant("bob").final("cup").flags == []
    assert b"line 7" not in lite.client.export_final("cup")


def play_with_failing(cup, *names):
    """Workers cannot load these."""
    service = cup.service
    cup.attend()
    while waiting := service.claimable():
        try:
            claim = service.api.claim(waiting[0], "hand")
        except Conflict:
            claim = None
        if claim and (seated := [each.id for each in claim.order.snapshots if each.name in names]):
            refusal = Refused(error="it does not load", snapshot=seated[0])
            service.api.finish(waiting[0], Finish(attempt=claim.attempt, outcome=refusal))
        elif claim:
            service.api.finish(waiting[0], service.perform(claim))
        cup.attend()


def let_time_pass(service):
    service.age(SnapshotRow.back_at, 86_400)
    comebacks.bring_back(service.database)
    service.age(FinalRow.resumes_at, 86_400)  # last, or the steward might look first and wait anew


def test_an_entry_that_is_set_aside_for_a_time_loses_nothing(lite):
    cup = Cup(lite)
    cup.start()
    play_with_failing(cup, "cy@1")
    held_up = lite.client.final("cup")
    assert "cy@1 is set aside: it failed in a match" in held_up.waiting_for
    assert held_up.matches == 32
    let_time_pass(lite)
    assert {(row.forfeits, row.withdrawn) for row in cup.finish().items} == {(0, False)}


def test_an_entry_that_keeps_failing_is_withdrawn_and_can_be_reinstated(service, client):
    cup = Cup(service, prizes=3)
    cup.start()
    for _ in range(MOST_RESTS):
        assert client.final("cup").state == "running"
        let_time_pass(service)
        play_with_failing(cup, "cy@1")
    final = cup.finish()
    last = final.items[2]
    assert (last.player, last.withdrawn, last.prize, last.matches) == ("cy", True, False, 0)
    assert "cy@1: it was withdrawn, after it was set aside 3 times" in final.flags[0]
    client.reinstate("cup", "cy", "our workers were short of memory")
    assert all(row.matches and not row.withdrawn for row in cup.finish().items)


def test_nobody_is_withdrawn_while_most_of_the_field_fails(lite):
    cup = Cup(lite)
    cup.start()
    for _ in range(MOST_RESTS + 1):
        play_with_failing(cup, "ada@1", "bob@1", "cy@1")
        let_time_pass(lite)
    assert not any(row.withdrawn for row in cup.finish().items)


def test_a_damaged_file_is_waited_for_and_may_be_sent_again_after_the_deadline(lite):
    cup = Cup(lite)
    entry = lite.named("cy@1", "cup")
    checkpoint = lite.client.checkpoint(entry.id)
    files.record_damage(lite.storage, entry.digest, "is missing")
    cup.start()
    for _ in range(MOST_RESTS + 1):
        cup.play()
        let_time_pass(lite)
    assert "cy@1 is set aside: its stored file is missing" in lite.client.final("cup").waiting_for
    with pytest.raises(Conflict, match="closed at its deadline"):
        cup.upload("cy")
    assert cup.entrant("cy").submit("cup", "cy", checkpoint).id == entry.id
    let_time_pass(lite)
    assert all(row.matches for row in cup.finish().items)


def test_a_disqualification_gives_a_version_that_keeps_the_others_rounds(service, client):
    cup = Cup(service)
    first = cup.finish()
    exported = client.export_final("cup")
    cheat = first.items[0]
    service.command("final", "disqualify", "cup", cheat.player, "--reason", "<b>copied</b>")
    second = cup.finish()
    assert players(second) == sorted(row.player for row in first.items[1:])
    assert second.versions[1].reason == f"{cheat.player} was disqualified: <b>copied</b>"
    kept = [each for each in json.loads(exported)["rounds"] if cheat.snapshot not in each["pair"]]
    assert cup.export()["rounds"][: len(kept)] == kept != []
    assert client.export_final("cup", version=1) == exported
    assert client.final("cup", version=1).items == first.items
    page = service.http.get("/leagues/cup/final").text
    assert ("&lt;b&gt;copied" in page, "<b>copied" in page) == (True, False)


def test_a_disqualification_in_a_running_final_stops_its_jobs(lite):
    cup = Cup(lite)
    cup.start()
    lite.run(lite.claimable()[0])
    lite.client.disqualify("cup", "ada", "copied")
    assert players(cup.finish()) == ["bob", "cy"]
    assert [each.state for each in lite.client.final("cup").versions] == ["stopped", "done"]
    with pytest.raises(Conflict, match="is stopped"):
        lite.client.export_final("cup", version=1)


def test_one_who_is_disqualified_before_the_deadline_cannot_upload_and_can_be_reinstated(lite):
    cup = Cup(lite)
    client = lite.client
    client.disqualify("cup", "ada", "two accounts")
    with pytest.raises(Forbidden, match="ada is disqualified from cup: two accounts"):
        cup.upload("ada")
    with pytest.raises(Conflict, match="already disqualified"):
        client.disqualify("cup", "ada", "again")
    with pytest.raises(NotFound, match="did you mean 'bob'"):
        client.disqualify("cup", "bobb", "why")
    with pytest.raises(BadInput, match="reason"):
        client.disqualify("cup", "bob", "  ")
    with pytest.raises(Conflict, match="neither disqualified"):
        client.reinstate("cup", "bob", "why")
    assert players(cup.finish()) == ["bob", "cy"]
    lite.command("final", "reinstate", "cup", "ada", "--reason", "on appeal")
    assert players(cup.finish()) == ["ada", "bob", "cy"]


def test_the_organiser_is_told_of_equal_weights_lost_uploads_and_missing_baselines(lite):
    cup = Cup(lite, (), {"submissions": {"source": True}}, baselines=["randon"])
    weights = {"weight": torch.arange(4.0)}
    play = acting("return turn.legal.argmax(axis=1)[:, None]")
    for player, comment in (("ada", ""), ("bob", "# mine")):
        source = write_submission(Submission("general", play + comment, weights))
        lite.client.submit("cup", player, source)
        lite.run(lite.claimable()[-1])
    cup.upload("cy")
    lite.client.cancel(lite.claimable()[-1])
    same, lost, missing = lite.client.final("cup").flags
    assert same == "ada@1, bob@1 have the same weights, and ada@1 came first"
    assert lost.startswith("cy@1 was rejected through no fault of its file")
    assert "'randon'" in missing
    assert cup.entrant("ada").final("cup").flags == []


def everything_readable(service, http):
    """By address, every GET's answer, with the ids of `cy`, a match and the final's first jobs."""
    newest = {
        "jobs": [job.id for job in service.client.jobs("cup")[7:]],
        "snapshots": [service.named("cy@1", "cup").id],
        "matches": [service.client.matches("cup")[-1].id],
    }
    addresses = set()
    for method, path, _ in (*declared(service.app), *declared(service.app, documented=False)):
        path = path.replace("{league}", "cup").replace("{player}", "ada").replace("{format}", "csv")
        ids = next((ids for name, ids in newest.items() if f"/{name}/{{" in path), [1])
        if method == "GET":
            addresses |= {re.sub(r"{\w+}", str(id), path) for id in ids[:3]}
    return {address: http.get(address).text for address in addresses}


@pytest.mark.parametrize("scope", ["read", "submit", None])
def test_a_hidden_final_shows_no_name_anywhere_until_it_is_published(lite, scope):
    """Only the final has anything to say of `cy`, so nothing that names it may change."""
    cup = Cup(lite, league={"public": True}, hidden=True)
    bound = {"league": "cup", "player": "ada"} if scope == "submit" else {}
    http = lite.http_as(scope and lite.token(scope, **bound))
    lite.client.leaderboard("cup")
    lite.client.analysis("cup")

    def lines_on_cy():
        answers = everything_readable(lite, http)
        return {
            (address, piece)
            for address, text in answers.items()
            for piece in re.findall(r"[^\n{}]*\bcy\b(?!=)[^\n{}]*", text)
        }

    before = lines_on_cy()
    cup.start()
    job = lite.claimable()[-1]
    report = lite.perform(lite.api.claim(job, "hand"))
    lite.api.finish(job, report.model_copy(update={"log": "played among bob@1, cy@1"}))
    play_with_failing(cup, "cy@1")
    let_time_pass(lite)
    final = cup.finish()
    lite.client.disqualify("cup", "cy", "copied")
    cup.finish()
    assert job in [each.id for each in lite.client.jobs("cup")[7:10]]
    assert "cy@1" in lite.client.log(job)[0].text
    assert lines_on_cy() == before != set()
    assert lite.client.job_provenance(job).stages
    assert http.get(f"/v1/jobs/{job}/provenance").status_code in (401, 403)
    assert lite.client.job(job).seed is None
    sealed = http.get("/v1/leagues/cup/final?version=1").json()
    assert (sealed["state"], sealed["items"], sealed["ties"]) == ("done", [], [])
    assert http.get("/v1/leagues/cup/final/export?version=1").status_code == 403

    lite.command("final", "publish", "cup")
    shown = http.get("/v1/leagues/cup/final?version=1").json()["items"]
    assert shown == [row.model_dump(mode="json") for row in final.items]
    assert "cy@1" in http.get("/leagues/cup/final?version=1").text
    assert http.get("/v1/leagues/cup/final/export").status_code == 200


def test_its_seeds_are_shown_to_nobody_while_it_runs(lite):
    cup = Cup(lite)
    cup.start()
    lite.drain()
    cup.attend()
    running = lite.client.final("cup")
    assert (running.state, len(running.items)) == ("running", 3)
    assert "So far" in lite.http.get("/leagues/cup/final").text
    with pytest.raises(Conflict, match="is running, and only one that is done exports"):
        lite.client.export_final("cup")
    assert {job.kind for job in lite.client.jobs("cup")} == {"describe", "admit", "evaluate"}


def test_the_commands_export_it_and_count_it_again(lite, tmp_path):
    final = Cup(lite, baselines=["random"]).finish()
    file = tmp_path / "final.json"
    lite.command("final", "export", "cup", "-o", file)
    recounted = lite.command("final", "recount", file)
    assert recounted.partition("\n\n")[0] in lite.command("final", "show", "cup")
    assert re.search(
        rf"(?m)^ +1 +{final.items[0].name} .*\n.*\n.*\n +- +random .* baseline", recounted
    )
    export = json.loads(file.read_text())
    export["table"]["items"][0]["win_rate"] = 1.0
    file.write_text(json.dumps(export))
    assert "has the win_rate 1.0" in lite.command("final", "recount", file, status=1)


def test_each_role_has_its_final_and_nobody_partners_itself(lite):
    cup = Cup(lite, (), TAG | {"rating": {"placement_matches": 2}}, matches=8)
    for role, entrants in (("agent", ("ada", "bob")), ("adversary", ("ada", "cy"))):
        for player in entrants:
            lite.client.submit("cup", player, cup.checkpoint(role), role)
    assert players(cup.finish("agent")) == ["ada", "bob"]
    assert players(cup.finish("adversary")) == ["ada", "cy"]

    def partners():
        export = cup.export(role="agent")
        names = {each["snapshot"]: each["name"] for each in export["finalists"]}
        return {names[match["lineup"][0]] for each in export["rounds"] for match in each["matches"]}

    assert partners() == {"cy@1"}
    lite.client.disqualify("cup", "cy", "copied")
    cup.finish("agent")
    assert partners() == {"random"}


def test_a_deleted_league_takes_its_finals_with_it(service, client):
    before = row_counts(service)
    Cup(service).finish()
    client.delete_league("cup")
    assert row_counts(service) == before


def test_a_flood_of_retired_uploads_turns_the_leaderboard_and_not_the_final(lite):
    assert order_of_ada_and_bob(lite, "cup", seed=0, uploads=15, kept=0) == ["bob", "ada"]
