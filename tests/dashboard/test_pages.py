"""What pages hold, and for whom. No browser is needed."""

import html
import json
import re

import pytest
from sqlalchemy import update

from selfplay_api.config import Config
from selfplay_api.dashboard.queries import encounters, learning, payoffs
from selfplay_api.services.jobs import jobs
from selfplay_api.services.leagues import snapshots
from selfplay_api.services.rating.matches import seated
from selfplay_api.store.tables import JobLogRow, MatchRow, MetricRow, SnapshotRow
from selfplay_league.core.leaderboard import Analysis, PayoffTable
from selfplay_league.play.forfeits import Forfeit
from selfplay_league.wire.jobs import ExploitRequest, GateRequest, TrainRequest
from selfplay_league.wire.leagues import LeagueRequest
from tests.api.test_access import declared
from tests.support.networks import new_checkpoint
from tests.support.service import Service


def crawl(http, *paths):
    """Each page that links lead to, with one of each kind of query, and two of the matches."""
    pages, waiting, kinds = {}, list(paths), set()
    for path in waiting:
        kind = re.sub(r"(?<=matches/)\d+(?=\d)|(?<=\?).*", "", path.partition("#")[0])
        kind = re.sub(r"(?<=matches/)\d", lambda last: str(int(last[0]) % 2), kind)
        kind += "".join(re.findall(r"role=\w+", path))
        if kind in kinds or path.startswith(("/static", "/v1")):
            continue
        kinds.add(kind)
        answer = http.get(path)
        assert answer.status_code == 200, (path, answer.text[-500:])
        assert "script-src 'self';" in answer.headers["content-security-policy"]
        pages[path] = answer.text
        waiting += map(html.unescape, re.findall(r'href="(/[^"]*)"', answer.text))
    return pages


def listed(http, path):
    table = http.get(path).text.partition('class="leaderboard"')[2].partition("</table>")[0]
    return re.findall(r'class="name"[^>]*>([^<]*)<', table)


@pytest.mark.parametrize("database", ["sqlite", "postgres"])
def test_every_link_works_and_outsiders_see_no_secrets(request, tmp_path, tic_tac_toe, database):
    url = None if database == "sqlite" else request.getfixturevalue("postgres").new_database()
    with Service(Config(tmp_path, url)) as service:
        client = service.client
        service.league(public=True, rating={"placement_matches": 2})
        service.create("hidden", game="openspiel:no_such_game")
        client.start("ttt", TrainRequest(steps=300))
        good = client.submit("ttt", "bob", new_checkpoint(tic_tac_toe)).id
        bad = client.submit("ttt", "bob", b"why-rejected").id
        service.drain()
        client.start("ttt", GateRequest(candidate="bob", against="random", max_pairs=10))
        client.start("ttt", ExploitRequest(snapshot="bob", steps=100, matches=4))
        match = next(each for each in client.matches("ttt") if good in each.lineup)
        path = f"/leagues/ttt/matches/{match.id}"
        service.http.post(f"{path}/replay")
        service.drain()
        service.http.post(f"{path}/replay")
        assert [job.kind for job in client.jobs()].count("replay") == 1
        job = client.start("ttt", TrainRequest()).id
        with service.database.write() as session:
            session.add(JobLogRow(job_id=job, attempt=1, worker="hand", text="<its-log>"))
            told = {"notes": ["its-note"], "forfeits": 1, "last_forfeit": "last-forfeit"}
            session.execute(update(SnapshotRow).filter_by(id=good).values(told))
            forfeit = Forfeit(seats=[match.lineup.index(good)], reason="why-forfeited")
            session.execute(update(MatchRow).filter_by(id=match.id).values(forfeits=[forfeit]))

        bobs = {"its-note", "last-forfeit", "why-forfeited", "why-rejected"}
        weights, inside = {f"/{good}/checkpoint"}, {"no_such_game", "/jobs/", "&lt;its-log&gt;"}
        everything = bobs | weights | inside | {"/cancel"}
        viewers = [
            (service.http_as(None), set()),
            (service.http_as(service.token("submit", league="ttt", player="ada")), set()),
            (service.http_as(service.token("submit", league="ttt", player="bob")), bobs | weights),
            (service.http_as(service.token("read")), bobs | inside),
            (service.http, everything),
        ]
        for http, allowed in viewers if database == "sqlite" else viewers[-1:]:
            text = "".join(crawl(http, path).values())
            assert {secret for secret in everything if secret in text} == allowed
            assert http.get(f"/leagues/ttt/snapshots/{bad}").is_success == bool(allowed)
            assert len(http.get(f"{path}/film").json()["frames"]) == match.steps + 1
            may_ask = weights <= allowed  # the admin, and bob, who played
            assert (http.post(f"{path}/replay").headers.get("location") == path) == may_ask


def test_a_private_league_shows_outsiders_no_page(service):
    service.league()
    service.league("open", public=True, game="openspiel:kuhn_poker")
    anonymous = service.http_as(None)
    outsider = service.http_as(service.token("submit", league="open", player="ada"))
    routes = list(declared(service.app, documented=False))
    assert len(routes) > 10
    for method, path, allows in routes:
        assert len(set(allows)) == 1, f"{method} {path} must declare its scopes once"
        if path not in ("/", "/join") and not path.startswith("/sign-"):
            url = path.format(league="ttt", id=1, key="a" * 22)
            assert anonymous.request(method, url).headers["location"].startswith("/sign-in"), url
            assert outsider.request(method, url).status_code == 403, url
    for theirs in ("snapshots/1", "matches/1", "matches/1/film"):
        assert anonymous.get(f"/leagues/open/{theirs}").status_code == 404
    assert "mcts-100" not in anonymous.get("/leagues/open/matches?snapshot=2").text


def test_each_role_has_its_own_standings_and_empty_pages_say_what_to_do(service):
    assert "selfplay create" in service.http.get("/").text
    service.create("talk", game="pettingzoo:mpe2/simple_speaker_listener_v4", network={})
    assert "selfplay worker" in crawl(service.http, "/leagues/talk")["/leagues/talk"]
    service.drain()
    assert "selfplay train talk --role speaker" in service.http.get("/leagues/talk/training").text
    service.client.start("talk", TrainRequest(steps=100, role="listener"))
    service.drain()
    crawl(service.http, "/leagues/talk")
    assert listed(service.http, "/leagues/talk") == ["random"]
    assert sorted(listed(service.http, "/leagues/talk?role=listener")) == ["main@1", "random"]
    for query in ("role=nobody", "page=0", "sort=mu"):
        answer = service.http.get(f"/leagues/talk?{query}")
        assert (answer.status_code, answer.headers["content-type"][:9]) == (422, "text/html")


def test_health_warnings_are_for_those_who_may_read_the_training(service):
    service.league(public=True, game="openspiel:kuhn_poker", network={"hidden": [8]})
    job = service.client.start("ttt", TrainRequest(steps=100))
    service.drain()
    with service.database.write() as session:
        whose = {"job_id": job.id, "player_id": jobs.find(session, job.id).player_id}
        session.add_all(
            MetricRow(**whose, steps=200 + n, values={"entropy": 0}) for n in range(1000)
        )
    findings = service.http.get("/v1/leagues/ttt/health").json()["items"]
    [finding] = [each for each in findings if each["kind"] == "collapse"]
    assert finding["remedy"] in html.unescape(service.http.get("/leagues/ttt").text)
    assert finding["remedy"] not in html.unescape(service.http_as(None).get("/leagues/ttt").text)
    with service.database.read() as session:
        charts = learning.charts(session, jobs.find(session, job.id).player)
    [entropy] = [chart.series[0].points for chart in charts if chart.title == "Entropy"]
    assert (len(entropy) <= 400, entropy[-1].x) == (True, 1199)


def test_every_snapshots_exploitability_is_on_its_curve_however_long_the_run(service):
    service.league(
        game="openspiel:kuhn_poker",
        training={"snapshot_every": 100},
        rating={"placement_matches": 2},
    )
    job = service.client.start("ttt", TrainRequest(steps=300))
    service.drain()
    measured = [each for each in service.client.metrics("ttt") if each.snapshot]
    with service.database.write() as session:
        player = jobs.find(session, job.id).player
        session.add_all(
            MetricRow(job_id=job.id, player_id=player.id, steps=400 + n, values={"entropy": 0})
            for n in range(4000)
        )
        first = learning.charts(session, player)[0]
    assert (first.title, len(measured)) == ("Exploitability", 3)
    assert [point.y for point in first.series[0].points] == pytest.approx(
        [each.values["exploitability"] for each in measured], rel=1e-4
    )


def test_the_leaderboard_is_the_apis_and_sorts_pages_and_finds(service):
    service.client.create_league(LeagueRequest(name="club"))
    assert "selfplay import club" in service.http.get("/leagues/club").text
    results = [
        {f"p{a:02}": a * 7 % 20, f"p{b:02}": b * 7 % 20} for a in range(20) for b in range(a)
    ]
    service.client.import_results("club", json.dumps(results).encode())
    ranked = [each.name for each in service.client.leaderboard("club")]

    def names(query):
        return listed(service.http, f"/leagues/club?{query}")

    assert names("page=1") + names("page=2") == ranked
    assert names("sort=elo&order=up") == ranked[::-1][:15]
    assert names("sort=name&order=down&page=9") == ["p04", "p03", "p02", "p01", "p00"]
    assert names("find=P19") == ["p19"]


def test_results_by_opponent_count_rivals_in_a_match_or_a_round_and_no_teammate(service):
    service.client.create_league(LeagueRequest(name="club"))
    rows = ["1,1,ada,2,red", "1,1,bob,2,red", "1,1,cy,1,blue", "2,2,ada,0,", "2,2,cy,0,"]
    rows += [f"3,3,filler{n},{n}," for n in range(12)]  # ids that have ada's in them
    rows += ["4,4,ada,5,", "4,5,bob,7,"]
    service.client.import_results(
        "club", "\n".join(["round,match,player,score,team", *rows]).encode()
    )
    with service.database.read() as session:
        ada = snapshots.find(session, service.named("ada", "club").id)
        tallies = {each.name: each[-3:] for each in encounters.by_opponent(session, ada)}
        assert tallies == {"cy": (1, 1, 0), "bob": (0, 0, 1)}
        assert len(encounters.latest(session, ada.league, 10, seated(ada.id))) == 3


def test_a_small_heat_map_keeps_the_mixture_and_both_ends():
    names, size = [str(n) for n in range(50)], range(50)
    rates = [[(50 + column - row) / 100 for column in size] for row in size]
    table = PayoffTable(names=names, snapshots=list(size), win_rates=rates, counts=rates)
    rows = payoffs.heat_map(Analysis(nash={"7": 0.5, "8": 0.5}, payoffs=table), 4)
    assert [row.name for row in rows] == ["0", "7", "8", "49"]
    assert [cell.win_rate for cell in rows[1].cells] == [0.43, 0.5, 0.51, 0.92]
