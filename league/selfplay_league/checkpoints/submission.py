"""A policy's source and weights as bytes, and back. Nothing here runs the source."""

import pickle
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Annotated, Literal

import torch
from pydantic import Field
from torch import Tensor

from selfplay_league.checkpoints import tensor_file
from selfplay_league.checkpoints.pickles import Reading, read_pickle
from selfplay_league.checkpoints.uploads.archive import Archive
from selfplay_league.checkpoints.uploads.formats import container_of
from selfplay_league.core.errors import BadInput
from selfplay_league.core.libraries import LIBRARIES, SOURCE_FORMS, entry_of
from selfplay_league.core.records import OneOf, Stored, parse

GENERAL = "general"  # the form of source that serves any game

_SOURCE_CHARACTERS = 1_000_000

_FLOATS = (torch.float16, torch.bfloat16, torch.float32, torch.float64)
_WHOLE = (torch.bool, torch.uint8, torch.int8, torch.int16, torch.int32, torch.int64)


class _SourceRecord(Stored):
    newest_format = 2

    format: Literal[1, 2] = 1  # type: ignore[assignment]
    form: Annotated[str, OneOf((GENERAL, *SOURCE_FORMS))]
    source: Annotated[str, Field(min_length=1, max_length=_SOURCE_CHARACTERS)]


@dataclass(frozen=True)
class Submission:
    form: str
    source: str
    tensors: Mapping[str, Tensor]

    def __post_init__(self) -> None:
        parse(_SourceRecord, {"form": self.form, "source": self.source}, "the submission")
        for name, tensor in self.tensors.items():
            if not (isinstance(name, str) and name.isprintable() and name != "__metadata__"):
                raise BadInput(f"the submission's weights cannot be named {name!r:.100}")
            if not isinstance(tensor, Tensor) or tensor.dtype not in _FLOATS + _WHOLE:
                kind = tensor.dtype if isinstance(tensor, Tensor) else type(tensor).__name__
                raise BadInput(f"{name:.100} should be a tensor of real numbers, but is {kind}")

    @property
    def format(self) -> Literal[1, 2]:
        """Release 0.1.0 reads format 1 alone, and would give a newer source the wrong player."""
        form = SOURCE_FORMS.get(self.form)
        return 2 if form and form.newer_mark in self.source else 1


def write_submission(submission: Submission) -> bytes:
    """The canonical form. The same source and weights always give the same bytes."""
    manifest = _SourceRecord(
        format=submission.format, form=submission.form, source=submission.source
    )
    return tensor_file.write(submission.tensors, manifest)


def is_submission(data: bytes) -> bool:
    """Whether the file is for `read_submission`, judged without reading its weights."""
    try:
        if container_of(data) != "safetensors":
            keys = [form.source_key for form in SOURCE_FORMS.values()]
            return any(spelling in data for key in keys for spelling in _pickled(key))
        record = tensor_file.read_record(data)
    except BadInput:
        return False
    return isinstance(record, dict) and "source" in record


def read_submission(data: bytes) -> Submission:
    """From the canonical form, or a competition's dict as `pickle` or `torch.save` wrote it."""
    container = container_of(data)
    if container == "safetensors":
        tensors, fields = tensor_file.read(data)
        manifest = parse(_SourceRecord, fields, "the submission's manifest")
        return Submission(manifest.form, manifest.source, tensors)
    entry = _unzipped(Archive(data)) if container == "zip" else read_pickle(data)
    for form in SOURCE_FORMS.values():
        match entry:
            case {form.source_key: str(source), form.weights_key: dict(tensors)}:
                return Submission(form.name, source, tensors)
    contents = [
        f"`{form.source_key}` (the source, as text) and `{form.weights_key}` (its tensors by name)"
        for form in SOURCE_FORMS.values()
    ]
    raise BadInput(f"a pickled submission is a dict of {', or of '.join(contents)}")


def check_form(submission: Submission, game: str) -> None:
    """A competition's form serves only the games of its own library."""
    if submission.form == GENERAL:
        return
    form = SOURCE_FORMS[submission.form]
    [owner] = [library for library in LIBRARIES.values() if library.source_form is form]
    if owner is not entry_of(game):
        raise BadInput(
            f"the submission is in the {owner.title} competition's form, and this is another "
            "game; write `make_policy(role, weights)` for it"
        )


def _pickled(key: str) -> list[bytes]:
    """A short string, as pickle's protocols 4 and 5, 1 to 3, and 0 write it."""
    text = key.encode()
    return [
        pickle.SHORT_BINUNICODE + len(text).to_bytes(1, "little") + text,
        pickle.BINUNICODE + len(text).to_bytes(4, "little") + text,
        pickle.UNICODE + text + b"\n",
    ]


def _unzipped(archive: Archive) -> object:
    if "data.pkl" not in archive.members:
        return None
    return archive.unpickled(Reading(archive.size))
