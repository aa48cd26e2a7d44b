"""The base classes of every validated record, and their errors as sentences."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Annotated, Any, ClassVar, Literal, TypeVar

from pydantic import (
    AfterValidator,
    BaseModel,
    ConfigDict,
    Field,
    ValidationError,
    ValidationInfo,
    model_validator,
)
from pydantic_core import core_schema

from selfplay_league.core.errors import BadInput
from selfplay_league.core.names import check_name, unknown

# The context in which a server's answer is validated. A later server may know more settings.
ANSWER = "answer"


@dataclass(frozen=True)
class OneOf:
    """Annotates a `str` as `Literal` would, where the words come from a registry."""

    words: tuple[str, ...]

    def __get_pydantic_core_schema__(self, *_: object) -> core_schema.CoreSchema:
        return core_schema.literal_schema(list(self.words))


class Record(BaseModel):
    """Immutable. Passes over fields that it does not know, so a newer server may add some."""

    model_config = ConfigDict(frozen=True, allow_inf_nan=False, use_attribute_docstrings=True)


class Form(Record):
    """A record that a person fills in, so an unknown field is a typing error."""

    model_config = ConfigDict(extra="forbid")

    @model_validator(mode="before")
    @classmethod
    def _suggest_nearest(cls, fields: Any, info: ValidationInfo) -> Any:
        if isinstance(fields, dict):
            if info.context == ANSWER:
                return cls.known(fields)
            for key in fields:
                if key not in cls.model_fields:
                    raise ValueError(
                        cls._misplaced(key) or unknown("setting", key, cls.model_fields)
                    )
        return fields

    @classmethod
    def known(cls, fields: Mapping[str, Any]) -> dict[str, Any]:
        return {key: value for key, value in fields.items() if key in cls.model_fields}

    @classmethod
    def _misplaced(cls, key: str) -> str | None:
        for name, field in cls.model_fields.items():
            if key in getattr(field.annotation, "model_fields", ()):
                return f"the setting {key!r} belongs under [{name}]"
        return None


class Stored(Record):
    """The record inside a file that outlives this release.

    A field that older releases cannot pass over needs a new format. Any new field must be left out
    while it has its default, or the same weights would no longer have the same digest.
    """

    newest_format: ClassVar[int] = 1
    format: Literal[1] = 1

    @model_validator(mode="before")
    @classmethod
    def _is_not_newer(cls, fields: Any) -> Any:
        match fields:
            case {"format": int(format)} if format > cls.newest_format:
                raise ValueError(
                    f"it is in format {format}, which a newer release wrote; this one reads "
                    f"format {cls.newest_format}, so upgrade selfplay-league"
                )
        return fields


def _valid_name(name: str) -> str:
    try:
        return check_name(name)
    except BadInput as error:
        raise ValueError(str(error)) from None


Name = Annotated[str, AfterValidator(_valid_name)]
Digest = Annotated[str, Field(pattern="^[0-9a-f]{64}$")]

Id = Annotated[int, Field(ge=1, lt=2**63)]
Natural = Annotated[int, Field(ge=0, lt=2**53)]
Count = Annotated[int, Field(ge=1, le=10**15)]
Share = Annotated[float, Field(ge=0, le=1)]

R = TypeVar("R", bound=Record)


def explain(errors: Iterable[Mapping[str, Any]]) -> str:
    """Turn pydantic's list of errors into one line."""
    lines = []
    for error in errors:
        where = ".".join(str(part) for part in error["loc"])
        message = error["msg"].removeprefix("Value error, ")
        if error["type"] == "union_tag_not_found":
            message = "it needs a `kind`"
        if error["type"] != "value_error" and isinstance(error["input"], str | int | float):
            message += f", not {error['input']!r:.60}"
        lines.append(f"{where}: {message}" if where else message)
    return "; ".join(lines[:5])


def parse(record: type[R], fields: object, source: str) -> R:
    """Validate `fields`, or raise `BadInput` that names their `source`."""
    try:
        return record.model_validate(fields)
    except ValidationError as error:
        raise BadInput(f"{source}: {explain(error.errors())}") from None
