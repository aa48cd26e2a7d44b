"""What release 0.1.0 knows of an order, and a league as its client and its worker leave one."""

from selfplay_league.core.presets import overlaid
from selfplay_league.wire.leagues import LeagueRequest
from tests.released.freeze import document_of
from tests.support.service import SMALL


def fields_of(schema, definitions, path="", enclosing=()):
    """Paths like `order.settings.ppo.clip`, and the values of choices, like `order.mode=pve`."""
    if reference := schema.get("$ref"):
        name = reference.rpartition("/")[2]
        if name not in enclosing:
            yield from fields_of(definitions[name], definitions, path, (*enclosing, name))
        return
    values = [schema["const"]] if "const" in schema else schema.get("enum", ())
    yield from (f"{path}={value}" for value in values)
    for name, field in schema.get("properties", {}).items():
        own = f"{path}.{name}".removeprefix(".")
        yield own
        yield from fields_of(field, definitions, own, enclosing)
    held = [schema.get("items"), schema.get("additionalProperties")]
    held += schema.get("patternProperties", {}).values()
    for key in ("anyOf", "oneOf", "prefixItems"):
        held += schema.get(key, ())
    for each in held:
        if isinstance(each, dict):
            yield from fields_of(each, definitions, path, enclosing)


_SCHEMAS = document_of("0.1.0")["components"]["schemas"]
CLAIM_FIELDS = set(fields_of(_SCHEMAS["Claim"], _SCHEMAS))
_REQUEST_FIELDS = set(fields_of(_SCHEMAS["LeagueRequest"], _SCHEMAS))
_SPEC_FIELDS = _SCHEMAS["GameSpec"]["properties"].keys()


def create(service, name="ttt", newer=None, **fields):
    """As its client sends a league, and then with the `newer` settings laid over that."""
    filled = LeagueRequest(name=name, **SMALL | fields).model_dump(mode="json")
    sent = {key: value for key, value in filled.items() if key in _REQUEST_FIELDS}
    for table in sent.keys() - {"options", "learners"}:
        if isinstance(sent[table], dict):
            own = sent[table].items()
            sent[table] = {key: value for key, value in own if f"{table}.{key}" in _REQUEST_FIELDS}
    service.http.post("/v1/leagues", json=overlaid(sent, newer or {})).raise_for_status()
    return service.client.jobs(name)[0].id


def league(service, name="ttt", **fields):
    """One that its worker has described, and that is quiet."""
    job = create(service, name, **fields)
    finish = service.perform(service.api.claim(job, "hand")).model_dump(mode="json")
    spec = finish["outcome"]["spec"]
    finish["outcome"]["spec"] = {key: spec[key] for key in _SPEC_FIELDS}
    service.http.post(f"/v1/jobs/{job}/finish", json=finish).raise_for_status()
    service.drain()


def worker_gets(service, job):
    """It claims as 0.1.0 does, and hands back what it gets."""
    answer = service.http.post(f"/v1/jobs/{job}/claim", json={"worker": "old"})
    if answer.status_code == 200:
        finish = {"attempt": answer.json()["attempt"], "outcome": {"kind": "handed back"}}
        service.http.post(f"/v1/jobs/{job}/finish", json=finish).raise_for_status()
        return True
    assert answer.status_code == 409
    return False
