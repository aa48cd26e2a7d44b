import time
from datetime import UTC, datetime
from types import SimpleNamespace

import pytest

from selfplay_api.routes import snapshots as snapshot_routes
from selfplay_api.services.competition import deadline, uploads
from selfplay_api.services.leagues import snapshots
from selfplay_api.services.operations import files
from selfplay_api.store.tables import ArrivalRow
from selfplay_league.core.errors import BadInput, Conflict, Forbidden, NotFound
from tests.api.competition.cup import Cup, in_seconds, on_sqlite
from tests.support.waiting import until


def names(final):
    return sorted(row.name for row in final.items)


def test_uploads_close_and_the_final_starts_by_itself(cup, monkeypatch):
    monkeypatch.setattr(cup.service.app.state.steward, "_pause_seconds", 0.05)
    waiting = cup.client.final("cup")
    assert (waiting.state, waiting.items, waiting.waiting_for) == ("waiting", [], "the deadline")
    assert 0 < cup.client.allowance("cup", "ada").seconds_left < 3600
    cup.move_deadline(0.2 - deadline.GRACE_SECONDS)  # so that only time can start it
    assert cup.client.allowance("cup", "ada").seconds_left == 0
    for sender in (cup.client, cup.entrant("ada")):
        with pytest.raises(Conflict, match="entries to cup closed at its deadline, 20"):
            sender.submit("cup", "ada", cup.checkpoint())
    with cup.service.working():
        until(lambda: cup.client.final("cup").state == "done", "the final")
    assert names(cup.client.final("cup")) == ["ada@1", "bob@1", "cy@1"]
    assert len(cup.client.snapshots("cup")) == len(cup.client.leaderboard("cup"))


@on_sqlite
def test_the_final_waits_for_an_upload_that_is_yet_to_be_checked(cup):
    cup.upload("ada")
    cup.client.submit("cup", "bob", b"no checkpoint")
    cup.start()
    assert cup.client.final("cup").waiting_for == "the uploads that arrived in time to be checked"
    assert names(cup.finish()) == ["ada@2", "bob@1", "cy@1"]


def test_an_upload_that_arrived_in_time_counts_however_long_it_takes_to_store(
    service, client, monkeypatch
):
    def slowly(storage, draft):
        monkeypatch.setattr(files, "store", store)
        client.retune("cup", {"competition": {"deadline": datetime.now(UTC)}})
        time.sleep(0.01)
        cup.attend()
        held_up_by.append(client.final("cup").waiting_for)
        store(storage, draft)

    cup = Cup(service, ("ada",))
    held_up_by = []
    store = files.store
    monkeypatch.setattr(deadline, "GRACE_SECONDS", 0)
    monkeypatch.setattr(files, "store", slowly)
    assert cup.upload("ada").name == "ada@2"
    assert held_up_by == ["an upload that arrived in time to be stored"]
    assert names(cup.finish()) == ["ada@2"]


def test_an_upload_is_not_late_for_having_waited_for_the_leagues_lock(lite, monkeypatch):
    def behind_a_crowd(session, sender):
        nonlocal waited
        waited = 7200  # and the deadline was in an hour
        return find_entrant(session, sender)

    cup = Cup(lite, ())
    waited = 0
    find_entrant = uploads._entrant
    clock = deadline.clock
    monkeypatch.setattr(uploads, "_entrant", behind_a_crowd)
    monkeypatch.setattr(deadline, "clock", lambda session: clock(session) + waited)
    stopwatch = SimpleNamespace(monotonic=lambda: time.monotonic() + waited)
    monkeypatch.setattr(snapshot_routes, "time", stopwatch)
    assert cup.upload("ada").name == "ada@1"
    with pytest.raises(Conflict, match="closed at its deadline"):
        cup.upload("ada")


def test_an_upload_that_began_in_time_and_ended_late_is_refused(lite):
    def body():
        yield checkpoint[:100]
        until(lambda: lite.app.state.uploads_in_flight._by_token.total(), "the upload to begin")
        cup.move_deadline(-0.01)
        time.sleep(time.monotonic() - began)  # longer than the server can have kept it waiting
        yield checkpoint[100:]

    cup = Cup(lite, ("ada",))
    checkpoint = cup.checkpoint()
    began = time.monotonic()
    answer = lite.http.post("/v1/leagues/cup/players/ada/checkpoints", content=body())
    assert answer.status_code == 409
    assert [each.name for each in lite.client.snapshots("cup") if each.player == "ada"] == ["ada@1"]


def test_a_server_that_died_while_it_stored_an_upload_holds_the_final_up_only_for_a_time(lite):
    cup = Cup(lite, ("ada",))
    abandoned = deadline.arrival(lite.database, "cup")
    abandoned.__enter__()
    cup.start()
    assert lite.client.final("cup").state == "waiting"
    lite.age(ArrivalRow.expires_at, 601)
    assert names(cup.finish()) == ["ada@1"]


def test_a_choice_stands_through_later_uploads_and_keeps_its_file(cup):
    cup.client.retune("cup", {"retention": {"keep_last": 1, "delete_files": True}})
    ada = cup.entrant("ada")
    ada.choose_entry("cup", "ada", cup.service.named("ada@1", "cup").id)
    for player in ("ada", "bob"):
        cup.upload(player)
    cup.service.drain()
    assert [(each.name, each.chosen) for each in ada.final("cup").entries] == [("ada@1", True)]
    with pytest.raises(Conflict, match=r"bob@1 was retired.*cannot be entered"):
        cup.client.choose_entry("cup", "bob", cup.service.named("bob@1", "cup").id)
    with cup.service.database.read() as session:
        assert cup.service.named("ada@1", "cup").digest in files.in_use(session)
    assert names(cup.finish()) == ["ada@1", "bob@2", "cy@1"]
    with pytest.raises(Conflict, match="closed at its deadline"):
        ada.choose_entry("cup", "ada", None)


@on_sqlite
def test_a_choice_that_is_undone_or_rejected_gives_way_to_the_newest_good_upload(cup):
    cup.client.retune("cup", {"retention": {"keep_last": 1}})
    cup.upload("ada")
    cup.service.drain()
    assert "ada@1 is the entry" in cup.service.command("final", "choose", "cup", "ada@1")
    assert "ada@1  yes" in cup.service.command("final", "show", "cup")
    cup.service.command("final", "choose", "cup", "ada")
    cup.client.choose_entry("cup", "bob", cup.client.submit("cup", "bob", b"broken").id)
    assert names(cup.finish()) == ["ada@2", "bob@1", "cy@1"]


@on_sqlite
def test_an_entrant_chooses_only_among_its_own_and_not_what_the_organiser_retired(cup):
    ada = cup.entrant("ada")
    bobs = cup.service.named("bob@1", "cup").id
    with pytest.raises(NotFound, match="ada has no upload with the id"):
        ada.choose_entry("cup", "ada", bobs)
    with pytest.raises(Forbidden):
        ada.choose_entry("cup", "bob", bobs)
    retired = cup.client.retire(cup.service.named("ada@1", "cup").id)
    with pytest.raises(Conflict, match="retired by hand"):
        ada.choose_entry("cup", "ada", retired.id)
    assert names(cup.finish()) == ["bob@1", "cy@1"]


def test_a_variant_that_the_organiser_made_is_no_entrant(lite):
    cup = Cup(lite, ("ada",))
    variant = lite.client.enter_variant(lite.named("ada@1", "cup").id, "greedy")
    assert names(cup.finish()) == ["ada@1"]
    assert lite.client.snapshot(variant.id).state == "active"


def test_moving_the_deadline_opens_uploads_for_a_fresh_version_and_keeps_the_old(cup):
    first = cup.finish()
    exported = cup.client.export_final("cup")
    cup.move_deadline(3600)
    assert (cup.client.final("cup").state, cup.client.final("cup").version) == ("waiting", 2)
    cup.upload("dee")
    second = cup.finish()
    assert (second.version, len(second.items)) == (2, 4)
    assert cup.client.final("cup", version=1).items == first.items
    assert cup.client.export_final("cup", version=1) == exported
    seeds = [{each["seed"] for each in cup.export(version=n)["rounds"]} for n in (1, 2)]
    assert seeds[0].isdisjoint(seeds[1])
    with pytest.raises(NotFound, match="no version 3; the last is 2"):
        cup.client.final("cup", version=3)


@on_sqlite
def test_moving_the_deadline_stops_a_final_that_is_running(cup):
    cup.start()
    job = cup.service.claimable()[0]
    report = cup.service.perform(cup.service.api.claim(job, "hand"))
    cup.move_deadline(3600)
    with pytest.raises(Conflict, match="cancelled"):
        cup.service.api.finish(job, report)
    assert (cup.service.claimable(), cup.client.final("cup", version=1).state) == ([], "stopped")


def test_the_rules_of_a_final_that_has_started_cannot_change(lite):
    Cup(lite, entrants=()).start()
    for change in ({"prizes": 2}, {"deadline": None}, {"deadline": "2020-01-01T00:00:00Z"}):
        with pytest.raises(Conflict, match=r"has started, so of \[competition\] only `hidden`"):
            lite.client.retune("cup", {"competition": change})


def test_a_deadline_that_names_no_one_moment_is_refused(lite):
    lite.create("cup")
    causes = {
        "2099-03-01T12:00:00": "has no time zone",
        "2099-03-01": "has no time zone",
        "2099": "'2099' is not a time",
        "tomorrow": "'tomorrow' is not a time",
        "9999-12-31T23:59:59-05:00": "the year 9999",
    }
    for written, cause in causes.items():
        assert cause in lite.command("retune", "cup", f"competition.deadline={written}", status=1)


def test_a_league_file_gives_the_deadline_as_a_time_in_any_zone(lite, tmp_path):
    file = tmp_path / "cup.toml"
    text = 'game = "openspiel:tic_tac_toe"\n[competition]\ndeadline = 2099-03-0{}T07:00:00-05:00\n'
    file.write_text(text.format(1))
    with lite.working():
        lite.command("create", file)
    assert lite.client.final("cup").rules.deadline == datetime(2099, 3, 1, 12, tzinfo=UTC)
    file.write_text(text.format(2))
    lite.command("retune", "cup", file)
    assert lite.client.final("cup").rules.deadline == datetime(2099, 3, 2, 12, tzinfo=UTC)


def test_a_league_with_no_deadline_has_no_final_and_one_with_no_game_takes_none(lite):
    lite.league()
    with pytest.raises(NotFound, match=r"ttt has no competition\.deadline"):
        lite.client.final("ttt")
    lite.create("club", game=None)
    with pytest.raises(BadInput, match="needs a `game`"):
        lite.client.retune("club", {"competition": {"deadline": in_seconds(60)}})


def test_a_variant_cannot_push_an_entry_out(lite):
    Cup(lite, ("ada",), league={"retention": {"keep_last": 1}})
    with pytest.raises(Conflict, match="could retire the entry of 'ada'"):
        lite.client.enter_variant(lite.named("ada@1", "cup").id, "greedy", "ada")


@on_sqlite
def test_a_finalist_that_is_later_rejected_keeps_its_file(cup):
    cup.start()
    entry = cup.client.final("cup").entries[0].snapshot
    with cup.service.database.write() as session:
        snapshot = snapshots.find(session, entry)
        snapshots.reject(snapshot, "it did not pass the gate")
        assert snapshot.keeps_files
