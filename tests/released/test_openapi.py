import json
from functools import cache

import pytest

from tests.released.breaking import breaking_changes
from tests.released.freeze import RELEASES, document_of
from tests.released.openapi import DOCUMENT, todays

JOB = "paths /v1/jobs/{id} get"
STRING, GONE = {"type": "string"}, object()
REACHED = (
    "/healthz",
    "/v1/jobs/{id}",
    "/v1/jobs/{id}/claim",
    "/v1/jobs/{id}/heartbeat",
    "/v1/leagues/{league}/analysis",
    "/v1/leagues/{league}/jobs",
    "/v1/leagues/{league}/leaderboard",
    "/v1/tokens",
)


def committed():
    return json.loads(DOCUMENT.read_text())


@cache
def excerpt():
    """The routes that the changes below reach. Comparing all would only take longer."""
    document = committed()
    return document | {"paths": {path: document["paths"][path] for path in REACHED}}


def changes_after(where, value):
    """`where` is a path of keys, from the document's root or from a schema's name."""
    document = committed()
    *keys, last = (int(key) if key.lstrip("-").isdigit() else key for key in where.split())
    holder = document if keys[0] == "paths" else document["components"]["schemas"]
    for key in keys:
        holder = holder[key] if isinstance(holder, list) else holder[str(key)]
    if last == "+":
        holder.append(value)
    elif value is GONE:
        del holder[last if isinstance(holder, list) else str(last)]
    else:
        holder[last] = value
    return list(breaking_changes(excerpt(), document))


def query(name, required):
    return {"in": "query", "name": name, "required": required, "schema": STRING}


def test_nothing_that_the_committed_document_or_a_release_promises_is_broken():
    today = todays()
    for document in (committed(), *map(document_of, RELEASES)):
        assert list(breaking_changes(document, today)) == []


@pytest.mark.parametrize(
    ("where", "value", "said"),
    [
        (JOB, GONE, "GET /v1/jobs/{id} is gone"),
        (f"{JOB} responses 200", GONE, "no longer answers 200"),
        (f"{JOB} responses 200 content", {"text/csv": {}}, "no longer application/json"),
        (f"{JOB} parameters -1", GONE, "query.wait is gone"),
        (f"{JOB} parameters +", query("league", True), "now needs query.league"),
        (f"{JOB} requestBody", {"required": True}, "now needs a body"),
        ("paths /healthz get security", [{"HTTPBearer": []}], "now needs a token"),
        ("Standing properties elo", GONE, "leaderboard 200.items[].elo is gone"),
        ("Standing properties rank", STRING, "rank may now be string"),
        ("Standing properties rank", {"type": "number"}, "rank may now be number"),
        ("Job properties id", {"anyOf": [{"type": "integer"}, {"type": "null"}]}, "be null"),
        ("Job required", [], "may now lack id"),
        ("Job properties state enum 0", "waiting", "state has lost some of its values"),
        ("Job properties created_at format", "date", "another format"),
        ("GateResult properties kind const", "test", "is never kind gate now"),
        ("Fixture prefixItems +", STRING, "has another length"),
        ("Analysis properties nash additionalProperties", STRING, "nash[] may now be string"),
        ("TokenRequest required +", "label", "POST /v1/tokens body now needs label"),
        ("TokenRequest properties label", GONE, "body.label is gone"),
        ("TokenRequest properties label maxLength", 10, "tighter maxLength"),
        ("TokenRequest properties label minLength", 1, "tighter minLength"),
        ("TokenRequest properties label pattern", "^a", "another pattern"),
        ("TokenRequest properties label enum", ["a"], "takes fewer values"),
        ("TokenRequest properties scope enum 0", GONE, "takes fewer values"),
        ("TokenRequest properties league", STRING, "no longer takes null"),
        ("Heartbeat additionalProperties", False, "now refuses unknown fields"),
        ("TrainRequest properties kind const", "learn", "no longer takes kind train"),
    ],
)
def test_a_breaking_change_is_named(where, value, said):
    assert said in "\n".join(changes_after(where, value))


@pytest.mark.parametrize(
    ("where", "value"),
    [
        ("paths /v1/new", {"get": {"responses": {}}}),
        (f"{JOB} parameters +", query("league", False)),
        (f"{JOB} description", "Other words."),
        ("Job properties priority", STRING),
        ("Job required +", "priority"),
        ("Job properties state enum +", "paused"),
        ("Job properties error", STRING),
        ("TokenRequest properties expires", STRING),
        ("TokenRequest properties scope enum +", "audit"),
        ("TokenRequest properties label maxLength", 1000),
        ("EvaluateRequest properties matches type", "number"),
    ],
)
def test_an_addition_is_no_breaking_change(where, value):
    assert changes_after(where, value) == []
