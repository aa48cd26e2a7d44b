"""Opening a file of any format into plain data, tensors and inert records."""

import base64
import io
import json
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


@dataclass(frozen=True)
class Contents:
    format: Format
    value: object  # of an ONNX file, its bytes
    settings: dict[str, Any] = field(default_factory=dict)
    """What a Stable-Baselines3 zip says of its policy."""
    manifest: object = None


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
    return Contents(
        "torch legacy" if is_legacy else "pickle", _screened(reading.load(data), reading)
    )


def _screened(value: object, reading: Reading) -> object:
    screen(reading)
    if isinstance(value, dict) and any(form.source_key in value for form in SOURCE_FORMS.values()):
        raise SourceSubmission
    return value


def _from_archive(archive: Archive) -> Contents:
    names = archive.members
    if "data.pkl" in names:
        return Contents("torch zip", _torch_zip(archive))
    if "policy.pth" in names and "data" in names:
        policy = archive.read("policy.pth")
        is_zip = container_of(policy) == "zip"
        value = _torch_zip(Archive(policy)) if is_zip else _from_pickle(policy).value
        return Contents("Stable-Baselines3 zip", value, _sb3_settings(archive.read("data")))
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


def _sb3_settings(text: bytes) -> dict[str, Any]:
    try:
        fields = json.loads(text)
        for name, value in fields.items():
            if isinstance(value, dict) and ":serialized:" in value:
                data = base64.b64decode(value[":serialized:"])
                reading = Reading(len(data))
                fields[name] = reading.load(data)
                screen_names(reading)  # and no more, since honest schedules are pickled code
        found = {name: fields.get(name) for name in _SB3_FIELDS}
        return {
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
