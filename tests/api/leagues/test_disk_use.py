import json

from selfplay_league.core.sizes import in_bytes
from selfplay_league.wire.leagues import LeagueRequest
from tests.support.networks import new_checkpoint


def test_each_league_is_shown_with_its_files_and_its_records(service, client, tic_tac_toe):
    shared, own = new_checkpoint(tic_tac_toe), new_checkpoint(tic_tac_toe, 1)
    client.submit(service.league("small", play={"bots": []}), "ada", shared)
    client.submit(service.league(play={"bots": []}), "ada", shared)
    client.submit("ttt", "bob", own)
    service.drain()
    client.create_league(LeagueRequest(name="club"))
    client.import_results("club", b"ada,bob\n1,0\n0,1")

    for league in ("ttt", "small", "club"):  # the refitter would otherwise write between readings
        client.leaderboard(league)
        client.analysis(league)
    ttt, small, club = client.disk_use()
    assert [ttt.league, small.league, club.league] == ["ttt", "small", "club"]
    assert (ttt.files, ttt.file_bytes, ttt.shared_bytes) == (2, len(shared + own), len(shared))
    assert ttt.matches.count == len(client.matches("ttt"))
    assert ttt.jobs.count == len(client.jobs("ttt"))
    assert (club.file_bytes, club.matches.count, club.jobs.bytes) == (0, 2, 0)
    assert club.bytes == club.matches.bytes + club.other.bytes > club.other.bytes > 0
    assert in_bytes(ttt.bytes) in service.command("disk")
    assert json.loads(service.command("disk", "--json"))[0]["bytes"] == ttt.bytes
    assert f"{in_bytes(len(shared))} shared" in service.http.get("/disk").text


def test_sizes_have_three_figures():
    sizes = [0, 999, 48_240, 999_600, 1_070_000_000]
    assert list(map(in_bytes, sizes)) == ["0 B", "999 B", "48.2 kB", "1 MB", "1.07 GB"]
