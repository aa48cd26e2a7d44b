import asyncio
import json
import threading
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pytest

from selfplay_api.config import Config
from selfplay_api.http import heavy_reads
from selfplay_api.http.answer_cache import AnswerCache
from selfplay_api.services.leagues import extent, leagues
from selfplay_api.services.rating import exports, ratings
from selfplay_league.results.writing import write_matches
from selfplay_league.wire.leagues import LeagueRequest
from tests.support.servers import on_one_database
from tests.support.service import Service
from tests.support.waiting import until

ANSWERS = [
    "/v1/leagues/club/leaderboard?limit=1000",
    "/v1/leagues/club/leaderboard.csv",
    "/v1/leagues/club/analysis",
    "/leagues/club?heat=200",
    "/leagues/club/snapshots/1",
    "/leagues/club/matches",
]
PATHS = [*ANSWERS, "/v1/leagues/club/matches.csv", "/v1/leagues/club/matches.json"]


def play(service, winner, loser, matches):
    service.client.import_results(
        "club", b"winner,loser" + f"\n{winner},{loser}".encode() * matches
    )
    service.client.analysis("club")  # so that the refitter is idle


def open_club(service, matches=5):
    service.client.create_league(LeagueRequest(name="club", public=True))
    play(service, "ada", "bob", matches)


@pytest.fixture
def made(service, monkeypatch):
    """Every league is large, a thread stands in for the processes, and this lists their work."""
    calls = []

    def submit(work, *arguments):
        calls.append(arguments)
        return thread.submit(work, service.database, *arguments)

    reads = service.app.state.heavy_reads
    monkeypatch.setattr(extent, "SLOW_SNAPSHOTS", 0)
    monkeypatch.setattr(heavy_reads, "_KEPT_SECONDS", 3600)
    monkeypatch.setattr(reads.answer_process, "submit", submit)
    monkeypatch.setattr(reads.export_process, "submit", submit)
    with ThreadPoolExecutor(1) as thread:
        yield calls


def waiting(service):
    return sum(lane.waiting for lane in list(service.app.state.heavy_reads._queues.values()))


def test_other_processes_give_a_large_league_the_same_answers_even_after_a_kill(lite, monkeypatch):
    def read_all():
        answers = [lite.http.get(path, timeout=60).raise_for_status() for path in PATHS]
        return [(answer.headers["content-type"], answer.content) for answer in answers]

    open_club(lite)
    reads = lite.app.state.heavy_reads
    monkeypatch.setattr(reads, "_pieces", AnswerCache(0))
    in_threads = read_all()
    monkeypatch.setattr(extent, "SLOW_SNAPSHOTS", 0)
    monkeypatch.setattr(ratings, "leaderboard", None)  # in this process
    monkeypatch.setattr(exports, "exported", None)
    assert read_all() == in_threads
    assert lite.http.get("/leagues/club/snapshots/99").status_code == 404

    for process in reads.answer_process._pool._processes.values():
        process.kill()
    statuses = [lite.http.get(ANSWERS[0], timeout=60).status_code for _ in range(2)]
    assert statuses in ([503, 200], [200, 200])


def test_a_large_leagues_pages_keep_their_links_under_the_path_prefix(tmp_path, monkeypatch):
    with Service(Config(tmp_path, path_prefix="/arena")) as service:
        open_club(service)
        in_thread = service.http.get("/arena/leagues/club").text
        monkeypatch.setattr(extent, "SLOW_SNAPSHOTS", 0)
        assert service.http.get("/arena/leagues/club", timeout=60).text == in_thread
        assert 'href="/arena/leagues/club/snapshots/1"' in in_thread


def test_a_league_is_slow_to_read_by_its_snapshots_or_by_its_matches(service, monkeypatch):
    def is_slow(snapshots, seats):
        monkeypatch.setattr(extent, "SLOW_SNAPSHOTS", snapshots)
        monkeypatch.setattr(extent, "SLOW_SEATS", seats)
        with service.database.read() as session:
            return extent.is_slow_to_read(session, leagues.find(session, "club"))

    open_club(service, matches=5)
    assert (is_slow(2, 10), is_slow(1, 10), is_slow(2, 8)) == (False, True, True)


def test_strangers_share_an_answer_until_the_league_changes(service, made):
    def read_all():
        return [stranger.get(path).raise_for_status().text for path in PATHS]

    open_club(service)
    stranger = service.http_as(None)
    made.clear()
    assert read_all() == read_all()
    assert len(made) == len(PATHS)
    play(service, "cyd", "ada", 3)
    assert all("cyd" in text for text in read_all())
    service.client.retire(service.named("cyd", "club").id)
    assert "cyd" not in stranger.get("/v1/leagues/club/leaderboard.csv").text


@on_one_database
def test_a_kept_answer_runs_out(service, made, monkeypatch):
    open_club(service)
    made.clear()
    monkeypatch.setattr(heavy_reads, "_KEPT_SECONDS", 0)
    for _ in range(2):
        service.http_as(None).get("/leagues/club").raise_for_status()
    assert len(made) == 2


@on_one_database
def test_a_tokens_page_is_its_own_and_is_always_made_anew(service, made):
    open_club(service)
    made.clear()
    viewers = [service.http, service.http_as(None)] * 2
    signed_in = ["Sign out" in viewer.get("/leagues/club").text for viewer in viewers]
    assert signed_in == [True, False, True, False]
    assert len(made) == 3


@on_one_database
def test_nothing_that_was_kept_is_shown_once_a_league_is_private(service, made):
    open_club(service)
    service.create("other")
    stranger = service.http_as(None)
    outsider = service.http_as(service.token("submit", league="other", player="eve"))
    assert {each.get(path).status_code for path in PATHS for each in (stranger, outsider)} == {200}
    service.client.publish("club", False)
    assert {stranger.get(path).status_code for path in PATHS} == {303, 401}
    assert {outsider.get(path).status_code for path in PATHS} == {403}


def test_a_deleted_leagues_namesake_gets_none_of_its_answers(service, made):
    open_club(service)
    stranger = service.http_as(None)
    assert all("ada" in stranger.get(path).text for path in PATHS)
    service.http.delete("/v1/leagues/club").raise_for_status()
    assert {stranger.get(path).status_code for path in PATHS} == {303, 401}
    service.client.create_league(LeagueRequest(name="club", public=True))
    play(service, "cyd", "dan", 5)
    assert not any("ada" in stranger.get(path).text for path in PATHS)


@pytest.mark.parametrize(("public", "status", "makings"), [(True, 200, 2), (False, 401, 4)])
@on_one_database
def test_readers_who_queue_share_one_answer_that_has_what_happened_meanwhile(
    service, made, monkeypatch, public, status, makings
):
    open_club(service)
    process = service.app.state.heavy_reads.answer_process
    submit = process.submit
    go_on = threading.Event()

    def after_a_hold_up(work, *arguments):
        return submit(lambda *given: go_on.wait() and work(*given), *arguments)

    monkeypatch.setattr(process, "submit", after_a_hold_up)
    made.clear()
    stranger = service.http_as(None)
    with ThreadPoolExecutor(4) as readers:
        readers.submit(stranger.get, "/v1/leagues/club/leaderboard.json", timeout=60)
        try:
            until(lambda: made, "the first reader")
            path = "/v1/leagues/club/leaderboard.csv"
            answers = [readers.submit(stranger.get, path, timeout=60) for _ in range(3)]
            until(lambda: waiting(service) == 3, "the other readers")
            service.client.publish("club", public)
            service.client.import_results("club", b"winner,loser\ncyd,ada")
            service.client.disagreement("club")  # which waits for the fit
        finally:
            go_on.set()
    for answer in answers:
        assert (answer.result().status_code, "cyd" in answer.result().text) == (status, public)
    assert len(made) == makings


@pytest.mark.parametrize("format", ["csv", "json"])
def test_an_export_in_pieces_is_the_whole_file_and_only_its_end_is_written_again(
    service, made, monkeypatch, format
):
    def whole():
        with service.database.read() as session:
            export = exports.Export(leagues.find(session, "club").id, 0, None, format)
            return b"".join(write_matches(exports.exported(session, export, 0, 2**62), format))

    monkeypatch.setattr(exports, "_PIECE_SEATS", 6)
    service.client.create_league(LeagueRequest(name="club"))
    assert service.client.export("club", "matches", format) == whole()
    # Three matches fill a piece, and a piece that is not full ends the file.
    for rival, matches, pieces in [("bob", 6, 3), ("cyd", 1, 1), ("dan", 4, 2)]:
        play(service, "ada", rival, matches)
        made.clear()
        assert service.client.export("club", "matches", format) == whole()
        assert len(made) == pieces


def test_a_stalled_export_holds_nobody_up_and_ends_where_it_would_have(lite, monkeypatch):
    async def read():
        reads = heavy_reads.HeavyReads(lite.database)
        export = exports.Export(1, 0, None, "json")
        stalled = reads.export(export, 4, is_large=False)
        begun = await anext(stalled)
        later = [piece async for piece in reads.export(export, 10, is_large=False)]
        return [begun, *[piece async for piece in stalled]], later

    monkeypatch.setattr(exports, "_PIECE_SEATS", 6)
    open_club(lite, matches=10)
    files = [json.loads(b"".join(pieces)) for pieces in asyncio.run(read())]
    numbers = [[each["match"] for each in file] for file in files]
    assert numbers == [[1, 2, 3, 4], list(range(1, 11))]


def test_the_cache_drops_what_was_used_longest_ago_to_stay_within_its_bytes():
    def kept():
        return [key for key in "abcd" if cache.get(key)]

    cache = AnswerCache(2_500_000)
    for key in "aab":
        cache.put(key, SimpleNamespace(body=bytes(1_000_000)))
    cache.get("a")
    cache.put("c", SimpleNamespace(body=bytes(1_000_000)))
    assert kept() == ["a", "c"]
    cache.put("d", SimpleNamespace(body=bytes(3_000_000)))
    assert kept() == []
