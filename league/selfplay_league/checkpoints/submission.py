"""A policy's source and weights as bytes, and back. Nothing here runs the source."""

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
from selfplay_league.core.records import Stored, parse

SubmissionForm = Literal["general", "neurips23"]

_SOURCE_CHARACTERS = 1_000_000

# The key `policy_src`, as pickle's protocols 4 and 5, 1 to 3, and 0 write it.
_PICKLED_KEYS = (b"\x8c\x0apolicy_src", b"X\x0a\x00\x00\x00policy_src", b"Vpolicy_src\n")
_FLOATS = (torch.float16, torch.bfloat16, torch.float32, torch.float64)
_WHOLE = (torch.bool, torch.uint8, torch.int8, torch.int16, torch.int32, torch.int64)


class _Manifest(Stored):
    form: SubmissionForm
    source: Annotated[str, Field(min_length=1, max_length=_SOURCE_CHARACTERS)]


@dataclass(frozen=True)
class Submission:
    form: SubmissionForm
    source: str
    tensors: Mapping[str, Tensor]

    def __post_init__(self) -> None:
        parse(_Manifest, {"form": self.form, "source": self.source}, "the submission")
        for name, tensor in self.tensors.items():
            if not (isinstance(name, str) and name.isprintable() and name != "__metadata__"):
                raise BadInput(f"the submission's weights cannot be named {name!r:.100}")
            if not isinstance(tensor, Tensor) or tensor.dtype not in _FLOATS + _WHOLE:
                kind = tensor.dtype if isinstance(tensor, Tensor) else type(tensor).__name__
                raise BadInput(f"{name:.100} should be a tensor of real numbers, but is {kind}")


def write_submission(submission: Submission) -> bytes:
    """The canonical form. The same source and weights always give the same bytes."""
    manifest = _Manifest(form=submission.form, source=submission.source)
    return tensor_file.write(submission.tensors, manifest)


def is_submission(data: bytes) -> bool:
    """Whether the file is for `read_submission`, judged without reading its weights."""
    try:
        if container_of(data) != "safetensors":
            return any(key in data for key in _PICKLED_KEYS)
        record = tensor_file.read_record(data)
    except BadInput:
        return False
    return isinstance(record, dict) and "source" in record


def read_submission(data: bytes) -> Submission:
    """From the canonical form, or the competition's dict as `pickle` or `torch.save` wrote it."""
    container = container_of(data)
    if container == "safetensors":
        tensors, fields = tensor_file.read(data)
        manifest = parse(_Manifest, fields, "the submission's manifest")
        return Submission(manifest.form, manifest.source, tensors)
    match _unzipped(Archive(data)) if container == "zip" else read_pickle(data):
        case {"policy_src": str(source), "state_dict": dict(tensors)}:
            return Submission("neurips23", source, tensors)
    raise BadInput(
        "a pickled submission is a dict of `policy_src` (the source, as text) and "
        "`state_dict` (its tensors by name)"
    )


def _unzipped(archive: Archive) -> object:
    if "data.pkl" not in archive.members:
        return None
    return archive.unpickled(Reading(archive.size))
