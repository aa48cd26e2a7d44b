"""Handing a league's options to a plugin's game: as keywords, or as one dict."""

import inspect
import re
from collections.abc import Callable, Mapping
from typing import Any

_ALWAYS_ONE_DICT = ("config", "env_config")  # as in RLlib
_NAMED_LIKE_ONE_DICT = re.compile(
    r"(\w+_)?(cfg|conf|configs?|configuration|context|kwargs|options|params|parameters|settings)"
    r"(_dict)?"
)


def call_with_options(make: Callable[..., Any], options: Mapping[str, Any]) -> Any:
    parameter = _one_dict(inspect.signature(make), options)
    if parameter is None:
        return make(**options)
    if parameter.kind == parameter.KEYWORD_ONLY:
        return make(**{parameter.name: dict(options)})
    return make(dict(options))


def _one_dict(signature: inspect.Signature, options: Mapping[str, Any]) -> inspect.Parameter | None:
    """The parameter that takes them all. Options that can go in as keywords do."""
    first = next(iter(signature.parameters.values()), None)
    if first is None or first.kind == first.VAR_KEYWORD:
        return None
    if first.name in _ALWAYS_ONE_DICT:
        return first
    if not _NAMED_LIKE_ONE_DICT.fullmatch(first.name) or options.keys() & signature.parameters:
        return None
    try:
        signature.bind(**options)
    except TypeError:
        return first
    return None
