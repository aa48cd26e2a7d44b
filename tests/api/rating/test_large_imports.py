"""An import that takes many transactions is all or nothing, and lets other writes through."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from threading import Event

import pytest
from sqlalchemy import func, select

from selfplay_api.services.rating import imported_rows, imports, staging
from selfplay_api.services.rating.fits import Key
from selfplay_api.services.rating.ledger import Ledger
from selfplay_api.store.tables import ImportRow, MatchRow
from selfplay_league.core.errors import NotFound, Unavailable
from selfplay_league.results.meanings import ColumnMeanings
from selfplay_league.wire.leagues import LeagueRequest
from selfplay_league.wire.work import Heartbeat

FIRST = b"ada,bob\n1,0\n0,1"
# Its second round goes on over three batches, and it has players that the league has not.
LARGE = b"round,ADA,cy,dee\n" + b"a,1,0,\n" + b"b,,1,0\nb,1,,0\n" * 2 + b"c,0,1,\nd,,0,1\n"


class Killed(BaseException):
    """Nothing cleans up after it."""


@pytest.fixture
def club(service, monkeypatch):
    service.client.create_league(LeagueRequest(name="club"))
    service.client.import_results("club", FIRST)
    monkeypatch.setattr(imported_rows, "SEATS_AT_ONCE", 4)
    return imports.id_if_any(service.database, "club")


@pytest.fixture
def import_large(service, club, tmp_path):
    def run(before_write):
        """`before_write` is called with the number of batches that have been committed."""
        write = staging.write
        counts = iter(range(100))

        @contextmanager
        def watched(*arguments):
            before_write(next(counts))
            with write(*arguments) as session:
                yield session

        (tmp_path / "large.csv").write_bytes(LARGE)
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(staging, "write", watched)
            return imports.add(
                service.database, club, tmp_path / "large.csv", ColumnMeanings(), False
            )

    return run


def all_that_shows(service, club):
    client = service.client
    ledger = Ledger(Key(club, ""), since=0)
    ledger.catch_up(service.database)
    pages = [service.http.get(f"/leagues/club/{page}").text for page in ("matches", "snapshots/1")]
    return (
        client.matches("club"),
        client.snapshots("club"),
        client.leaderboard("club"),
        client.export("club", "matches"),
        client.preview_import("club", LARGE).new,
        len(ledger.entries),
        [page.count("/leagues/club/matches/") for page in pages],
        service.http.get("/v1/matches/3").status_code,
    )


def stored_matches(service):
    with service.database.read() as session:
        return session.scalar(select(func.count()).select_from(MatchRow))


def without_ids(client, league):
    names = {each.id: each.name for each in client.snapshots(league)}
    matches = client.matches(league)
    rounds = sorted({match.round for match in matches})
    return (
        [
            (rounds.index(each.round), [names[id] for id in each.lineup], each.scores)
            for each in matches
        ],
        [(row.name, row.mu, row.matches, round(row.elo)) for row in client.leaderboard(league)],
    )


def test_no_reader_sees_any_of_it_until_all_is_there_and_heartbeats_get_through(
    service, client, club, import_large, monkeypatch
):
    service.create()
    [job] = service.claimable()
    beat = Heartbeat(attempt=service.api.claim(job, "hand").attempt)
    before = all_that_shows(service, club)
    written = []

    def look(_):
        service.api.heartbeat(job, beat, timeout=60)
        assert all_that_shows(service, club) == before
        written.append(stored_matches(service))

    assert import_large(look).new
    assert written == [2, 4, 6, 8, 9]

    monkeypatch.setattr(imported_rows, "SEATS_AT_ONCE", 1000)
    client.create_league(LeagueRequest(name="at_once"))
    for file in (FIRST, LARGE):
        client.import_results("at_once", file)
    assert without_ids(client, "club") == without_ids(client, "at_once")


@pytest.mark.parametrize("cleaner", ["janitor", "next import"])
def test_one_that_is_killed_leaves_nothing_and_can_be_sent_again(
    service, client, club, import_large, cleaner
):
    def die(batches):
        if batches == 2:
            raise Killed

    before = all_that_shows(service, club)
    with pytest.raises(Killed):
        import_large(die)
    assert stored_matches(service) == 6
    assert all_that_shows(service, club) == before
    service.age(ImportRow.staged_until, 1000)
    if cleaner == "janitor":
        service.app.state.janitor.sweep()
        assert stored_matches(service) == 2
    assert client.import_results("club", LARGE).new
    assert len(client.matches("club")) == stored_matches(service) == 9


def test_one_that_stalls_until_it_is_discarded_writes_no_more(service, club, import_large):
    def stall(batches):
        if batches == 2:
            service.age(ImportRow.staged_until, 1000)
            service.app.state.janitor.sweep()

    with pytest.raises(Unavailable, match="none of it was kept"):
        import_large(stall)
    assert stored_matches(service) == 2


def test_its_league_may_be_deleted_meanwhile(service, client, import_large):
    def delete(batches):
        if batches == 2:
            client.delete_league("club")
            client.create_league(LeagueRequest(name="club"))

    with pytest.raises(NotFound, match="deleted"):
        import_large(delete)
    service.app.state.janitor.sweep()
    assert stored_matches(service) == 0


def test_a_second_import_waits_for_its_turn(service, client, import_large, monkeypatch):
    turned_away = Event()
    refuse_if_staged = staging.refuse_if_staged

    def watched(*arguments):
        try:
            refuse_if_staged(*arguments)
        except staging.ImportUnderWay:
            turned_away.set()
            raise

    monkeypatch.setattr(staging, "refuse_if_staged", watched)
    with ThreadPoolExecutor(1) as pool:
        second = []

        def send_another(batches):
            if batches == 1:
                second.append(pool.submit(client.import_results, "club", b"cy,eve\n1,0"))
                assert turned_away.wait(60)

        import_large(send_another)
        assert second[0].result().new
    played = {row.name: row.matches for row in client.leaderboard("club")}
    assert played == {"ada": 6, "bob": 2, "cy": 6, "dee": 5, "eve": 1}
