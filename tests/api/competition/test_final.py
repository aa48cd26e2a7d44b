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
from tests.api.competition.cup import Cup, on_sqlite
from tests.api.leagues.test_deletion import row_counts
from tests.api.leagues.test_roles import TAG
from tests.api.test_access import declared
from tests.support.flood import order_of_ada_and_bob
from tests.support.servers import ROOT
from tests.support.submissions import acting


def players(final):
    return sorted(row.player for row in final.items)


def test_it_is_rated_on_its_own_matches_and_changes_no_other_rating(cup):
    cup.change_rules(matches=36, baselines=["random", "house"])
    cup.upload("house")
    cup.service.drain()
    before = (cup.client.matches("cup"), cup.client.leaderboard("cup"))
    final = cup.finish()
    assert (cup.client.matches("cup"), cup.client.leaderboard("cup")) == before
    assert [(row.rank, row.prize) for row in final.items] == [(1, True), (2, False), (3, False)]
    assert players(final) == ["ada", "bob", "cy"]
    assert sorted(row.name for row in final.baselines) == ["house@1", "random"]
    export = cup.export()
    seeds = [each["seed"] for each in export["rounds"]]
    assert len(set(seeds) - {match.seed for match in before[0]}) == len(seeds) == 18
    digests = {each.name: each.digest for each in cup.client.snapshots("cup")}
    assert all(each["digest"] == digests[each["name"]] for each in export["finalists"])


@on_sqlite
def test_once_it_is_done_nothing_changes_it(cup):
    final = cup.finish()
    exported = cup.client.export_final("cup")
    cup.client.retune("cup", {"rating": {"measure": "score"}, "retention": {"delete_files": True}})
    cup.client.start("cup", EvaluateRequest(matches=20))
    winner = cup.client.retire(final.items[0].snapshot)
    cup.play()
    assert (cup.client.final("cup"), cup.client.export_final("cup")) == (final, exported)
    assert cup.client.checkpoint(winner.id)


@pytest.mark.parametrize(("measure", "winner"), [("wins", "always_bets"), ("score", "equilibrium")])
def test_it_goes_by_the_leagues_measure_and_ends_once_it_is_sure(lite, measure, winner):
    league = {"game": "openspiel:kuhn_poker", "rating": {"measure": measure}}
    cup = Cup(lite, (), league, matches=40_000, baselines=["random"])
    for player in ("always_bets", "equilibrium"):
        lite.client.submit("cup", player, ROOT / f"tests/support/poker/{player}.safetensors")
    final = cup.finish()
    assert (final.items[0].player, final.ties) == (winner, [])
    assert final.matches < 40_000


def test_a_lost_worker_and_a_cancelled_job_change_no_result(cup, monkeypatch):
    monkeypatch.setattr("selfplay_api.services.competition.final_start.new_secret", lambda: "same")
    cup.change_rules(matches=24)
    undisturbed = cup.finish()
    cup.move_deadline(3600)
    cup.start()
    lost, cancelled = cup.service.claimable()
    late = cup.service.perform(cup.service.api.claim(lost, "dying"))
    cup.service.age(JobRow.lease_ends_at, 3600)
    with cup.service.database.write() as session:
        attempts.expire(session, lost)
    cup.client.cancel(cancelled)
    cup.play()
    with pytest.raises(Conflict):
        cup.service.api.finish(lost, late)
    assert cup.client.final("cup").state == "running"
    cup.service.age(FinalRow.resumes_at, 61)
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


@on_sqlite
def test_an_entry_that_is_set_aside_for_a_time_loses_nothing(cup):
    cup.start()
    play_with_failing(cup, "cy@1")
    held_up = cup.client.final("cup")
    assert "cy@1 is set aside: it failed in a match" in held_up.waiting_for
    assert held_up.matches == 2
    let_time_pass(cup.service)
    assert {(row.forfeits, row.withdrawn) for row in cup.finish().items} == {(0, False)}


def test_an_entry_that_keeps_failing_is_withdrawn_and_can_be_reinstated(cup):
    cup.change_rules(prizes=3)
    cup.start()
    for _ in range(MOST_RESTS):
        assert cup.client.final("cup").state == "running"
        let_time_pass(cup.service)
        play_with_failing(cup, "cy@1")
    final = cup.finish()
    last = final.items[2]
    assert (last.player, last.withdrawn, last.prize, last.matches) == ("cy", True, False, 0)
    assert "cy@1: it was withdrawn, after it was set aside 3 times" in final.flags[0]
    cup.client.reinstate("cup", "cy", "our workers were short of memory")
    assert all(row.matches and not row.withdrawn for row in cup.finish().items)


@on_sqlite
def test_nobody_is_withdrawn_while_most_of_the_field_fails(cup):
    cup.start()
    for _ in range(MOST_RESTS + 1):
        play_with_failing(cup, "ada@1", "bob@1", "cy@1")
        let_time_pass(cup.service)
    assert not any(row.withdrawn for row in cup.finish().items)


@on_sqlite
def test_a_damaged_file_is_waited_for_and_may_be_sent_again_after_the_deadline(cup):
    entry = cup.service.named("cy@1", "cup")
    checkpoint = cup.client.checkpoint(entry.id)
    files.record_damage(cup.service.storage, entry.digest, "is missing")
    cup.start()
    for _ in range(MOST_RESTS + 1):
        cup.play()
        let_time_pass(cup.service)
    assert "cy@1 is set aside: its stored file is missing" in cup.client.final("cup").waiting_for
    with pytest.raises(Conflict, match="closed at its deadline"):
        cup.upload("cy")
    assert cup.entrant("cy").submit("cup", "cy", checkpoint).id == entry.id
    let_time_pass(cup.service)
    assert all(row.matches for row in cup.finish().items)


def test_a_disqualification_gives_a_version_that_keeps_the_others_rounds(cup):
    first = cup.finish()
    exported = cup.client.export_final("cup")
    cheat = first.items[0]
    cup.service.command("final", "disqualify", "cup", cheat.player, "--reason", "<b>copied</b>")
    second = cup.finish()
    assert players(second) == sorted(row.player for row in first.items[1:])
    assert second.versions[1].reason == f"{cheat.player} was disqualified: <b>copied</b>"
    kept = [each for each in json.loads(exported)["rounds"] if cheat.snapshot not in each["pair"]]
    assert cup.export()["rounds"][: len(kept)] == kept != []
    assert cup.client.export_final("cup", version=1) == exported
    assert cup.client.final("cup", version=1).items == first.items
    page = cup.service.http.get("/leagues/cup/final").text
    assert ("&lt;b&gt;copied" in page, "<b>copied" in page) == (True, False)


@on_sqlite
def test_a_disqualification_in_a_running_final_stops_its_jobs(cup):
    cup.start()
    cup.service.run(cup.service.claimable()[0])
    cup.client.disqualify("cup", "ada", "copied")
    assert players(cup.finish()) == ["bob", "cy"]
    assert [each.state for each in cup.client.final("cup").versions] == ["stopped", "done"]
    with pytest.raises(Conflict, match="is stopped"):
        cup.client.export_final("cup", version=1)


@on_sqlite
def test_one_who_is_disqualified_before_the_deadline_cannot_upload_and_can_be_reinstated(cup):
    cup.client.disqualify("cup", "ada", "two accounts")
    with pytest.raises(Forbidden, match="ada is disqualified from cup: two accounts"):
        cup.upload("ada")
    with pytest.raises(Conflict, match="already disqualified"):
        cup.client.disqualify("cup", "ada", "again")
    with pytest.raises(NotFound, match="did you mean 'bob'"):
        cup.client.disqualify("cup", "bobb", "why")
    with pytest.raises(BadInput, match="reason"):
        cup.client.disqualify("cup", "bob", "  ")
    with pytest.raises(Conflict, match="neither disqualified"):
        cup.client.reinstate("cup", "bob", "why")
    assert players(cup.finish()) == ["bob", "cy"]
    cup.service.command("final", "reinstate", "cup", "ada", "--reason", "on appeal")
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


def addresses(service, jobs):
    """Of every GET, with the ids of `cy`, of a match and of these jobs."""
    known = {
        "jobs": jobs,
        "snapshots": [service.named("cy@1", "cup").id],
        "matches": [service.client.matches("cup")[-1].id],
    }
    found = set()
    for method, path, _ in (*declared(service.app), *declared(service.app, documented=False)):
        path = path.replace("{league}", "cup").replace("{player}", "ada").replace("{format}", "csv")
        ids = next((ids for name, ids in known.items() if f"/{name}/{{" in path), [1])
        if method == "GET":
            found |= {re.sub(r"{\w+}", str(id), path) for id in ids}
    return found


def lines_on_cy(http, addresses):
    return {
        (address, line)
        for address in addresses
        for line in re.split(r"[\n{}]", http.get(address).text)
        if re.search(r"\bcy\b(?!=)", line)
    }


@on_sqlite
def test_a_hidden_final_shows_no_name_anywhere_until_it_is_published(cup):
    """Only the final has anything to say of `cy`, so nothing that names it may change."""
    cup.change_rules(hidden=True)
    cup.client.publish("cup", True)
    secrets = (
        cup.service.token("read"),
        cup.service.token("submit", league="cup", player="ada"),
        None,
    )
    readers = list(map(cup.service.http_as, secrets))
    cup.client.leaderboard("cup")
    cup.client.analysis("cup")
    before = [lines_on_cy(http, addresses(cup.service, jobs=[])) for http in readers]
    earlier_jobs = len(cup.client.jobs("cup"))

    cup.start()
    job = cup.service.claimable()[-1]
    report = cup.service.perform(cup.service.api.claim(job, "hand"))
    cup.service.api.finish(job, report.model_copy(update={"log": "played among bob@1, cy@1"}))
    play_with_failing(cup, "cy@1")
    let_time_pass(cup.service)
    final = cup.finish()
    cup.client.disqualify("cup", "cy", "copied")
    cup.finish()
    first_jobs = [each.id for each in cup.client.jobs("cup")[earlier_jobs:][:3]]
    assert job in first_jobs
    assert "cy@1" in cup.client.log(job)[0].text
    assert cup.client.job_provenance(job).stages
    assert cup.client.job(job).seed is None
    for http, lines in zip(readers, before, strict=True):
        assert lines_on_cy(http, addresses(cup.service, first_jobs)) == lines != set()
        assert http.get(f"/v1/jobs/{job}/provenance").status_code in (401, 403)
        sealed = http.get("/v1/leagues/cup/final?version=1").json()
        assert (sealed["state"], sealed["items"], sealed["ties"]) == ("done", [], [])
        assert http.get("/v1/leagues/cup/final/export?version=1").status_code == 403

    cup.service.command("final", "publish", "cup")
    for http in readers:
        shown = http.get("/v1/leagues/cup/final?version=1").json()["items"]
        assert shown == [row.model_dump(mode="json") for row in final.items]
        assert "cy@1" in http.get("/leagues/cup/final?version=1").text
        assert http.get("/v1/leagues/cup/final/export").status_code == 200


@on_sqlite
def test_its_seeds_are_shown_to_nobody_while_it_runs(cup):
    cup.change_rules(matches=120)  # of which the first stage has 96
    cup.start()
    cup.service.drain()
    cup.attend()
    running = cup.client.final("cup")
    assert (running.state, len(running.items)) == ("running", 3)
    assert "So far" in cup.service.http.get("/leagues/cup/final").text
    with pytest.raises(Conflict, match="is running, and only one that is done exports"):
        cup.client.export_final("cup")
    assert {job.kind for job in cup.client.jobs("cup")} == {"describe", "admit", "evaluate"}


@on_sqlite
def test_the_commands_export_it_and_count_it_again(cup, tmp_path):
    cup.change_rules(baselines=["random"])
    final = cup.finish()
    file = tmp_path / "final.json"
    cup.service.command("final", "export", "cup", "-o", file)
    recounted = cup.service.command("final", "recount", file)
    assert recounted.partition("\n\n")[0] in cup.service.command("final", "show", "cup")
    assert re.search(
        rf"(?m)^ +1 +{final.items[0].name} .*\n.*\n.*\n +- +random .* baseline", recounted
    )
    export = json.loads(file.read_text())
    export["table"]["items"][0]["win_rate"] = 0.9
    file.write_text(json.dumps(export))
    assert "has the win_rate 0.9" in cup.service.command("final", "recount", file, status=1)


def test_each_role_has_its_final_and_nobody_partners_itself(lite):
    cup = Cup(lite, (), TAG, matches=8)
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
    Cup(service, ("ada", "bob")).finish()
    client.delete_league("cup")
    assert row_counts(service) == before


def test_a_flood_of_retired_uploads_turns_the_leaderboard_and_not_the_final(lite):
    assert order_of_ada_and_bob(lite, "cup", seed=0, uploads=6, kept=0) == ["bob", "ada"]
