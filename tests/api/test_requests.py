import json
import threading

from prometheus_client.parser import text_string_to_metric_families

from selfplay_api.routes import health

GAME = {"name": "c4", "game": "openspiel:connect_four"}


def body(**fields):
    return json.dumps(GAME | fields)


BAD_BODIES = [
    (body(name="a/b"), 422, "a slash"),
    (body(game="openspil:go"), 422, "did you mean 'openspiel'"),
    (body(game="plugin:mine"), 422, "`plugin` must name that"),
    (body(plugin="os.path:join"), 422, "':' at position 8"),
    (body(ppo={"clp": 1}), 422, "did you mean 'clip'"),
    (body(ppo={"clip": "wide"}), 422, "ppo.clip: Input should be a valid number"),
    (body(options={"x": float("nan")}), 422, "not valid JSON"),
    (body(options={"x": "\0"}), 422, "NUL"),
    (body(options={"x": "\ud800"}), 422, "not valid JSON"),
    (body(options={"x": 1}).replace("1}", "1e999}"), 422, "finite"),
    (body(options={"x": json.loads("[" * 40 + "]" * 40)}), 422, "nested more than 32 deep"),
    ("[" * 100_000, 422, "recursion limit"),
    (body(options={"x": "y" * 2**20}), 413, "limit is 1,048,576 bytes"),
    ('{"name": ', 422, "not valid JSON"),
    ("", 422, "body: Field required"),
    ("[]", 422, "valid dictionary"),
]


def test_a_bad_body_is_a_problem_that_names_its_cause(lite):
    for content, status, cause in BAD_BODIES:
        answer = lite.http.post("/v1/leagues", content=content)
        assert answer.headers["content-type"] == "application/problem+json", cause
        assert (answer.status_code, answer.json()["status"]) == (status, status), cause
        assert cause in answer.json()["detail"]
    assert lite.client.leagues() == []


def test_json_is_read_as_curl_and_windows_send_it(lite):
    headers = {"Content-Type": "application/x-www-form-urlencoded"}
    answer = lite.http.post("/v1/leagues", content=body().encode("utf-8-sig"), headers=headers)
    assert answer.status_code == 201


def test_bad_paths_and_queries_are_problems_too(service):
    causes = {
        "/v1/jobs?limit=1001": (422, "less than or equal to 1000"),
        "/v1/jobs?cursor=x": (422, "cursor"),
        f"/v1/jobs/{2**70}": (422, "id"),
        f"/v1/jobs/{2**62}": (404, "there is no job"),
        "/v1/leagues/a%00b": (422, "league name"),
        "/v1/leagues/a%2Fb/jobs": (404, "no name may have a slash"),
        "/v1/nothing": (404, "Not Found: GET /v1/nothing"),
    }
    for path, (status, cause) in causes.items():
        answer = service.http.get(path)
        assert (answer.status_code, cause in answer.json()["detail"]) == (status, True), path


def test_metrics_count_jobs_snapshots_and_requests(service):
    service.league()
    service.create("waiting")
    families = text_string_to_metric_families(service.http.get("/metrics").text)
    samples = {(s.name, *s.labels.values()): s.value for f in families for s in f.samples}
    assert samples["selfplay_jobs", "describe", "queued"] == 1
    assert samples["selfplay_snapshots", "ttt", "active"] == 2
    assert samples["selfplay_longest_wait_seconds", "describe.openspiel"] > 0
    assert samples["selfplay_request_seconds_count", "create_league", "201"] >= 2


def test_a_server_without_its_file_store_is_alive_but_not_ready(lite):
    lite.storage.blobs.spool.drafts.rmdir()
    assert lite.http.get("/healthz").status_code == 200
    answer = lite.http.get("/readyz")
    assert (answer.status_code, answer.json()["detail"]) == (503, "the file store is not available")


def test_a_store_that_never_answers_is_not_ready_either(lite, monkeypatch):
    monkeypatch.setattr(health, "_PATIENCE_SECONDS", 0.05)
    thawed = threading.Event()
    monkeypatch.setattr(lite.storage.blobs, "check", thawed.wait)
    answer = lite.http.get("/readyz", timeout=60)
    thawed.set()
    assert (answer.status_code, "does not answer" in answer.text) == (503, True)


def test_a_job_without_a_kind_is_told_so(lite):
    assert "it needs a `kind`" in lite.http.post("/v1/leagues/ttt/jobs", json={"steps": 5}).text
