"""What would break a caller who was written against an earlier OpenAPI document.

A request that was accepted must still be, and an answer must still have what it had. An answer may
gain fields, and new values for its enumerations and kinds.
"""

import math

UPPER = ("maximum", "exclusiveMaximum", "maxLength", "maxItems", "maxProperties")
LOWER = ("minimum", "exclusiveMinimum", "minLength", "minItems", "minProperties")


def breaking_changes(old, new):
    comparison = _Comparison(old, new)
    for path, methods in old["paths"].items():
        for method, was in methods.items():
            where = f"{method.upper()} {path}"
            if now := new["paths"].get(path, {}).get(method):
                yield from comparison.of_route(was, now, where)
            else:
                yield f"{where} is gone"


class _Comparison:
    def __init__(self, old, new):
        self._old, self._new = old, new
        self._open = set()  # pairs that are being compared, since a schema may hold itself

    def of_route(self, was, now, where):
        if now.get("security") and not was.get("security"):
            yield f"{where} now needs a token"
        yield from self._of_schema(_parameters(was), _parameters(now), where, sent=True)
        body, new_body = was.get("requestBody", {}), now.get("requestBody", {})
        if new_body.get("required") and not body.get("required"):
            yield f"{where} now needs a body"
        yield from self._of_content(body, new_body, f"{where} body", sent=True)
        for status, answer in was["responses"].items():
            if new_answer := now["responses"].get(status):
                yield from self._of_content(answer, new_answer, f"{where} {status}", sent=False)
            else:
                yield f"{where} no longer answers {status}"

    def _of_content(self, was, now, where, sent):
        for media, content in was.get("content", {}).items():
            if new := now.get("content", {}).get(media):
                yield from self._of_schema(content["schema"], new["schema"], where, sent)
            else:
                yield f"{where} is no longer {media}"

    def _of_schema(self, was, now, where, sent):
        if (pair := (id(was), id(now), sent)) in self._open:
            return
        self._open.add(pair)
        old, new = _forms(was, self._old), _forms(now, self._new)
        if sent:
            for name, form in old.items():
                wider = "number" if name == "integer" else "any"
                if (successor := new.get(name, new.get(wider))) is not None:
                    yield from self._of_form(form, successor, where, sent)
                else:
                    yield f"{where} no longer takes {name}"
        elif "any" not in old:
            for name, form in new.items():
                if earlier := old.get(name) or (name == "integer" and old.get("number")):
                    yield from self._of_form(earlier, form, where, sent)
                elif not (name.startswith("kind ") and any(n.startswith("kind ") for n in old)):
                    yield f"{where} may now be {name}"
            lost = [name for name in old if name.startswith("kind ") and name not in new]
            yield from (f"{where} is never {name} now" for name in lost)
        self._open.remove(pair)

    def _of_form(self, was, now, where, sent):
        yield from (f"{where} {change}" for change in (_narrowed if sent else _altered)(was, now))
        for name, field in was.get("properties", {}).items():
            if name in now.get("properties", {}):
                yield from self._of_schema(field, now["properties"][name], f"{where}.{name}", sent)
            else:
                yield f"{where}.{name} is gone"
        for part, new_part in zip(_parts(was), _parts(now), strict=False):
            yield from self._of_schema(part, new_part, f"{where}[]", sent)


def _narrowed(was, now):
    for name in sorted({*now.get("required", ())} - {*was.get("required", ())}):
        yield f"now needs {name}"
    if _values(now) and not _values(now) >= (_values(was) or {...}):
        yield "takes fewer values"
    for limit in now.keys() & {*UPPER, *LOWER}:
        sign = 1 if limit in UPPER else -1
        if sign * now[limit] < sign * was.get(limit, sign * math.inf):
            yield f"has a tighter {limit}"
    for rule in ("pattern", "format", "propertyNames"):
        if rule in now and now[rule] != was.get(rule):
            yield f"has another {rule}"
    if now.get("additionalProperties") is False and was.get("additionalProperties") is not False:
        yield "now refuses unknown fields"


def _altered(was, now):
    optional = now.get("properties", {}).keys() - {*now.get("required", ())}
    for name in sorted(optional & {*was.get("required", ())}):
        yield f"may now lack {name}"
    if _values(was) and not _values(now) >= _values(was):
        yield "has lost some of its values"
    if len(was.get("prefixItems", ())) != len(now.get("prefixItems", ())):
        yield "has another length"
    if "format" in was and now.get("format") != was["format"]:
        yield "has another format"


def _forms(schema, document):
    """The alternatives of a schema, each by its type or its `kind`."""
    if reference := schema.get("$ref"):
        return _forms(document["components"]["schemas"][reference.rpartition("/")[2]], document)
    if options := schema.get("anyOf") or schema.get("oneOf"):
        return {name: form for each in options for name, form in _forms(each, document).items()}
    kind = schema.get("properties", {}).get("kind", {}).get("const")
    return {f"kind {kind}" if kind else schema.get("type", "any"): schema}


def _parts(form):
    """The schemas of what an array or a mapping holds."""
    held = [form.get("items"), form.get("additionalProperties"), *form.get("prefixItems", ())]
    held += form.get("patternProperties", {}).values()
    return [each for each in held if isinstance(each, dict)]


def _values(form):
    return {form["const"]} if "const" in form else set(form.get("enum", ()))


def _parameters(route):
    """As if they were an object's fields."""
    named = {f"{each['in']}.{each['name']}": each for each in route.get("parameters", ())}
    return {
        "type": "object",
        "properties": {name: each["schema"] for name, each in named.items()},
        "required": [name for name, each in named.items() if each["required"]],
    }
