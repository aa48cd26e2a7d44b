"""Opening a file of any format into plain data, tensors and inert records."""

import base64
import io
import json
import re
from contextlib import suppress
from dataclasses import dataclass, field
from tokenize import TokenError
from typing import Any, Literal

import numpy as np

from selfplay_league.checkpoints import tensor_file
from selfplay_league.checkpoints.pickles.reading import LEGACY_MAGIC, Reading
from selfplay_league.checkpoints.uploads.archive import Archive
from selfplay_league.checkpoints.uploads.formats import (
    ACCEPTED,
    NotAPolicy,
    SourceSubmission,
    container_of,
)
from selfplay_league.checkpoints.uploads.screening import SAVE_A_STATE_DICT, screen, screen_names
from selfplay_league.core.errors import BadInput
from selfplay_league.core.libraries import SOURCE_FORMS

Format = Literal[
    "selfplay checkpoint",
    "safetensors",
    "torch zip",
    "torch legacy",
    "pickle",
    "numpy archive",
    "Stable-Baselines3 zip",
    "ONNX",
    "source submission",
]

_SB3_FIELDS = ("policy_class", "policy_kwargs", "observation_space", "action_space")
_TORCH_MEMBER = re.compile(r"data\.pkl|\.?data/.*|version|byteorder|\.\w+")
_SB3_MEMBER = re.compile(r"data|policy\.pth|.*optimizer\.pth")
_MOST_PICKLES = 100


@dataclass(frozen=True)
class Contents:
    format: Format
    value: object  # of an ONNX file, its bytes
    settings: dict[str, Any] = field(default_factory=dict)
    """What a Stable-Baselines3 zip says of its policy."""
    manifest: object = None
    beside: dict[str, object] = field(default_factory=dict)
    """What else it holds: a zip's other members, or the pickles that follow the first."""


def open_contents(data: bytes) -> Contents:
    match container_of(data):
        case "safetensors":
            record = tensor_file.read_record(data)
            if isinstance(record, dict) and "source" in record:
                raise SourceSubmission
            tensors = tensor_file.read_tensors(data)
            if record is None:
                return Contents("safetensors", tensors)
            return Contents("selfplay checkpoint", tensors, manifest=record)
        case "onnx":
            return Contents("ONNX", data)
        case "zip":
            return _from_archive(Archive(data))
        case "pickle":
            return _from_pickle(data)


def _from_pickle(data: bytes) -> Contents:
    reading = Reading(len(data))
    is_legacy = LEGACY_MAGIC.to_bytes(10, "little") in data[:32]
    value = _screened(reading.load(data), reading)
    later = _pickles(data[reading.end :])
    beside = {f"pickle {number}": each for number, each in enumerate(later, start=2)}
    return Contents("torch legacy" if is_legacy else "pickle", value, beside=beside)


def _pickles(data: bytes) -> list[object]:
    """As many as can be read. A script may call `pickle.dump` several times on one file."""
    reading = Reading(len(data))
    values: list[object] = []
    with suppress(BadInput):
        while data and len(values) < _MOST_PICKLES:
            values.append(reading.load(data))
            data = data[reading.end :]
    return values


def _screened(value: object, reading: Reading) -> object:
    screen(reading)
    if isinstance(value, dict) and any(form.source_key in value for form in SOURCE_FORMS.values()):
        raise SourceSubmission
    return value


def _from_archive(archive: Archive) -> Contents:
    names = archive.members
    if "data.pkl" in names:
        beside = _other_members(archive, _TORCH_MEMBER)
        return Contents("torch zip", _torch_zip(archive), beside=beside)
    if "policy.pth" in names and "data" in names:
        policy = archive.read("policy.pth")
        is_zip = container_of(policy) == "zip"
        value = _torch_zip(Archive(policy)) if is_zip else _from_pickle(policy).value
        attributes, settings = _sb3_data(archive.read("data"))
        beside = {"data": attributes} | _other_members(archive, _SB3_MEMBER)
        return Contents("Stable-Baselines3 zip", value, settings, beside=beside)
    if names and all(name.endswith(".npy") for name in names):
        return Contents("numpy archive", {name[:-4]: _array(archive, name) for name in names})
    if "parameter_list" in names or "model.weights.h5" in names or "archive_format" in names:
        raise BadInput(
            "the zip file is from TensorFlow's Stable Baselines, Keras or torch.export; "
            "export the policy to ONNX"
        )
    raise NotAPolicy(
        f"the zip file is no checkpoint: it holds {list(names)[:5]!r:.300}; "
        f"unpack it, and send {ACCEPTED}"
    )


def _torch_zip(archive: Archive) -> object:
    if "constants.pkl" in archive.members:
        raise BadInput(
            f"the file is TorchScript, which is a program; {SAVE_A_STATE_DICT}, or export to ONNX"
        )
    reading = Reading(archive.size)
    return _screened(archive.unpickled(reading), reading)


def _other_members(archive: Archive, usual: re.Pattern[str]) -> dict[str, object]:
    """Those that are in a format that holds arrays. Notes, logs and pictures are not."""
    members = {}
    for name in archive.members:
        if not usual.fullmatch(name):
            with suppress(BadInput):
                members[name] = _member(archive, name)
    return members


def _member(archive: Archive, name: str) -> object:
    data = archive.read(name)
    with suppress(ValueError, RecursionError):
        return json.loads(data)
    if name.endswith(".npy"):
        return _array(archive, name)
    match container_of(data):
        case "safetensors":
            return tensor_file.read_tensors(data)
        case "zip":
            inner = Archive(data)
            if "data.pkl" in inner.members:
                return inner.unpickled(Reading(inner.size))
            return {each.removesuffix(".npy"): _array(inner, each) for each in inner.members}
        case _:
            return Reading(len(data)).load(data)


def _sb3_data(text: bytes) -> tuple[object, dict[str, Any]]:
    """The model's attributes, and what they say of its policy."""
    try:
        fields = json.loads(text)
        for name, value in fields.items():
            if isinstance(value, dict) and ":serialized:" in value:
                data = base64.b64decode(value[":serialized:"])
                reading = Reading(len(data))
                fields[name] = reading.load(data)
                screen_names(reading)  # and no more, since honest schedules are pickled code
        found = {name: fields.get(name) for name in _SB3_FIELDS}
        return fields, {
            "activation_fn": None,  # the library's default, which is then certain
            **(found.pop("policy_kwargs") or {}),
            **found,
            # Off-policy algorithms, which have a buffer, fill this in with or without one.
            "vec_normalize": fields.get("_last_original_obs") is not None
            and "buffer_size" not in fields,
        }
    except (ValueError, TypeError, AttributeError, RecursionError):
        raise BadInput("the Stable-Baselines3 zip is damaged: its `data` cannot be read") from None


def _array(archive: Archive, name: str) -> object:
    try:
        return np.load(io.BytesIO(archive.read(name)), allow_pickle=False)
    except (ValueError, TypeError, EOFError, MemoryError, OverflowError, TokenError) as error:
        raise BadInput(f"the array {name!r:.80} cannot be read: {error!s:.200}") from None
