"""The query parameters of an import."""

import difflib
from collections.abc import Iterable
from typing import Annotated, Any, Self

from fastapi import Query
from pydantic import ModelWrapValidatorHandler, model_validator

from selfplay_league.results.meanings import ColumnMeanings

# Those of `selfplay import` that the route takes in another form.
_COMMAND_OPTIONS = {
    "higher_is_better": "send lower_is_better=false",
    "preview": "post the file to this path with /preview added",
}


class _ImportQuery(ColumnMeanings):
    again: bool = False
    """Add a file that may be a repeat. One that surely is still counts once."""

    @model_validator(mode="wrap")
    @classmethod
    def _pass_over_strangers(cls, query: Any, validate: ModelWrapValidatorHandler[Self]) -> Self:
        """Release 0.1.0 took any parameter, so we refuse only what seems meant as an option."""
        for name in query.keys() - cls.model_fields.keys():
            if advice := _mistaken_option(name, cls.model_fields):
                raise ValueError(f"unknown parameter {name[:100]!r}; {advice}")
        return validate(cls.known(query))


def _mistaken_option(name: str, options: Iterable[str]) -> str | None:
    """What to send instead, if it is an option but for its case, its dashes or one slip."""
    spelt = name.lower().replace("-", "_").strip("_[]")
    if spelt in _COMMAND_OPTIONS:
        return _COMMAND_OPTIONS[spelt]
    letters = spelt.replace("_", "")
    for option in options:
        own = option.replace("_", "")
        is_alike = own[:1] == letters[:1] and abs(len(own) - len(letters)) <= 1
        if is_alike and difflib.SequenceMatcher(a=own, b=letters).ratio() >= 0.8:
            return f"did you mean {option!r}?"
    return None


ImportQuery = Annotated[_ImportQuery, Query()]
