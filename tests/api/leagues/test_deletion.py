"""Deleting a league, and what must and must not be left of it."""

import pytest
from sqlalchemy import func, select

from selfplay_api.services.leagues import comebacks, deletion, snapshots
from selfplay_api.services.operations import files
from selfplay_api.services.rating import exports
from selfplay_api.store import ownership
from selfplay_api.store.tables import Base, LeagueRow, SnapshotRow, StrikeRow
from selfplay_league.checkpoints.folder import digest_of
from selfplay_league.core.errors import NotFound, Unavailable
from selfplay_league.wire.jobs import ReplayRequest, TrainRequest
from selfplay_league.wire.leagues import LeagueRequest
from selfplay_league.wire.work import Heartbeat
from tests.support import unplaced
from tests.support.ledger import assert_ratings_follow_from_matches
from tests.support.networks import new_checkpoint
from tests.support.servers import on_one_database

BRIEF = {"play": {"bots": []}, "training": {"snapshot_every": 30}}
OWNED = [table for table in Base.metadata.sorted_tables if ownership.owner_key(table) is not None]


def row_counts(service):
    with service.database.read() as session:
        return {
            table.name: session.scalar(select(func.count()).select_from(table))
            for table in (ownership.LEAGUES, *OWNED)
        }


def stored(service):
    return {path.name for path in service.storage.blobs.spool.root.iterdir() if path.is_file()}


def club(client, results):
    client.create_league(LeagueRequest(name="club"))
    client.import_results("club", results)


def begin(service, name):
    """As if the server were killed just after the league had vanished."""
    with service.database.write() as session:
        return deletion.begin(session, name)


def test_it_takes_all_that_is_its_own_and_nothing_of_anothers(service, client, tic_tac_toe):
    shared = new_checkpoint(tic_tac_toe)
    client.submit(service.league("other", **BRIEF), "ada", shared)
    service.drain()
    rows_before = row_counts(service)
    files_before = stored(service)

    client.submit(service.league(**BRIEF), "ada", shared)
    client.submit("ttt", "bob", new_checkpoint(tic_tac_toe, 1))
    client.start("ttt", TrainRequest(steps=45))
    service.drain()
    client.start("ttt", ReplayRequest(match=client.matches("ttt")[-1].id))
    service.drain()
    with service.database.read() as session:
        superseded = stored(service) - files.in_use(session)
    assert stored(service) - superseded > files_before

    assert service.http.delete("/v1/leagues/ttt").status_code == 204
    assert row_counts(service) == rows_before
    assert stored(service) - superseded == files_before
    assert client.checkpoint(service.named("ada@1", "other").id) == shared
    assert_ratings_follow_from_matches(client, "other")
    assert service.http.delete("/v1/leagues/ttt").status_code == 404


@pytest.mark.parametrize("placement_due", [False, True])
def test_its_resting_snapshots_keep_no_other_leagues_from_coming_back(lite, placement_due):
    for league in ("ttt", "other"):
        bot = lite.named("random", lite.league(league))
        with lite.database.write() as session:
            snapshot = snapshots.find(session, bot.id)
            snapshot.placement_due = placement_due
            if not placement_due:
                snapshots.set_aside(snapshot, "it failed in a match")
    lite.age(SnapshotRow.back_at, 301)
    begin(lite, "ttt")
    comebacks.bring_back(lite.database)
    with lite.database.read() as session:
        back = snapshots.find(session, bot.id)
        assert (back.fault, back.placement_due) == (None, False)


def test_a_namesake_inherits_no_work_no_id_and_no_token(service, client):
    job = client.start(unplaced.league(service), TrainRequest(steps=20)).id
    entrant = service.http_as(service.token("submit", league="ttt", player="ada"))
    bystander = service.http_as(
        service.token("submit", league=unplaced.league(service, "b"), player="ada")
    )
    late = client.start("ttt", TrainRequest(player="late", steps=20)).id
    claim = service.api.claim(late, "hand")
    report = service.perform(claim)
    client.delete_league("ttt")
    assert bystander.get("/v1/leagues/b").status_code == 200
    old_snapshots = {each.id for each in client.snapshots("b")}
    client.delete_league("b")

    unplaced.league(service)
    new_jobs = [client.start("ttt", TrainRequest(player=name)).id for name in "uvwxyz"]
    for each in new_jobs:
        service.api.claim(each, "hand")
    assert min(new_jobs) > late > job
    assert min(each.id for each in client.snapshots("ttt")) > max(old_snapshots)
    with pytest.raises(NotFound, match="its league has been deleted"):
        service.api.heartbeat(late, Heartbeat(attempt=claim.attempt), timeout=30)
    with pytest.raises(NotFound, match="its league has been deleted"):
        service.api.finish(late, report)
    assert entrant.get("/v1/leagues/ttt").status_code == 401


def test_a_worker_is_not_held_to_its_failures_in_a_deleted_league(lite):
    lite.create()
    with lite.database.write() as session:
        for league in ("ttt", "other"):
            session.add(StrikeRow(worker="hand", league=league, queue="train", reason="it crashed"))
    lite.client.delete_league("ttt")
    with lite.database.read() as session:
        assert session.scalars(select(StrikeRow.league)).all() == ["other"]


def test_a_namesake_is_fitted_from_its_own_matches(service, client):
    club(client, b"ada,bob\n1,0\n1,0\n1,0\n0,1")
    assert [row.name for row in client.leaderboard("club")] == ["ada", "bob"]
    old = {match.id for match in client.matches("club")}
    client.delete_league("club")
    club(client, b"ada,bob\n0,1\n0,1\n1,0")
    assert [row.name for row in client.leaderboard("club")] == ["bob", "ada"]
    assert client.analysis("club").matches == 3
    assert not old & {match.id for match in client.matches("club")}


def test_one_that_is_half_purged_shows_nowhere_and_the_janitor_finishes_it(
    service, client, monkeypatch
):
    monkeypatch.setattr(ownership, "_ROWS_AT_ONCE", 3)
    job = client.start(service.league(public=True), TrainRequest(steps=20)).id
    service.drain()
    waiting = client.start("ttt", TrainRequest()).id
    match = client.matches("ttt")[0].id
    snapshot = service.named("main@1").id
    steps = deletion.purge(service.storage, begin(service, "ttt"))
    for _ in range(2):
        assert client.leagues() == client.jobs() == client.disk_use() == service.claimable() == []
        for path in (f"jobs/{job}", f"jobs/{waiting}", f"matches/{match}", f"snapshots/{snapshot}"):
            assert service.http.get(f"/v1/{path}").status_code == 404
        assert service.http.post(f"/v1/snapshots/{snapshot}/retire").status_code == 404
        for path in ("/", "/fleet", "/disk", "/metrics", "/v1/leagues/deleted"):
            assert "deleted league" not in service.http.get(path).text
        for _ in range(4):
            next(steps)
    assert row_counts(service)["leagues"] == 1
    service.app.state.janitor.sweep()
    assert not any(row_counts(service).values())
    assert stored(service) == set()


@on_one_database
def test_a_file_that_another_leagues_worker_has_yet_to_report_stays(service, client):
    for name in ("ttt", "other"):
        client.start(unplaced.league(service, name), TrainRequest(steps=20, seed=1))
        if name == "ttt":
            unplaced.drain(service)
    [job] = unplaced.claimable(service)
    report = service.perform(service.api.claim(job, "hand"))
    assert service.named("main@1").digest in report.outcome.files()
    client.delete_league("ttt")
    service.api.finish(job, report)
    assert client.checkpoint(service.named("main@1", "other").id)


def test_an_upload_whose_file_was_just_collected_is_told_to_come_again(lite):
    with pytest.raises(Unavailable, match="send it again"), lite.database.write() as session:
        files.take_up(session, digest_of(b"gone"))


def test_an_export_that_a_deletion_cuts_short_fails(lite, monkeypatch):
    monkeypatch.setattr(exports, "_PIECE_SEATS", 2)
    club(lite.client, b"ada,bob\n1,0\n0,1")
    with lite.database.read() as session:
        league = session.scalars(select(LeagueRow)).one()
    export = exports.Export(league.id, 0, None, "csv")
    first = exports.piece(lite.database, export, after=0, end=2)
    lite.client.delete_league("club")
    with pytest.raises(NotFound, match="deleted"):
        exports.piece(lite.database, export, first.last, end=2)


def test_the_command_deletes_only_once_it_is_confirmed(lite):
    club(lite.client, b"ada,bob\n1,0\n0,1")
    assert "did you mean 'club'" in lite.command("delete", "clb", "--yes", status=1)
    assert "pass --yes" in lite.command("delete", "club", status=1, typed="")
    refused = lite.command("delete", "club", status=1, typed="y\n")
    assert "matches: 2" in refused
    assert "was not deleted" in refused
    assert "Deleted club" in lite.command("delete", "club", typed="club\n")
    club(lite.client, b"ada,bob\n1,0")
    assert "Deleted club" in lite.command("delete", "club", "--yes")
    assert lite.client.leagues() == []


def test_no_deletion_has_to_scan_a_table_for_rows_that_refer_to_it():
    for table in OWNED:
        indexes = [each for each in table.constraints if not hasattr(each, "elements")]
        leading = {next(iter(each.columns), None) for each in (*indexes, *table.indexes)}
        assert {key.parent.name for key in table.foreign_keys if key.parent not in leading} == set()
