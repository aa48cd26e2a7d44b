"""Tensors and one JSON record in a safetensors file."""

import hashlib
import json
from collections.abc import Mapping
from typing import Any

import safetensors
import safetensors.torch
from torch import Tensor

from selfplay_league.core.errors import BadInput
from selfplay_league.core.records import Record

# With a second metadata key, safetensors' bytes would differ from one run to the next.
KEY = "selfplay"
_LENGTH_BYTES = 8


def write(tensors: Mapping[str, Tensor], record: Record) -> bytes:
    """The one place where weights become bytes, so nothing saved can alias a live network."""
    copies = {name: tensor.detach().cpu().contiguous().clone() for name, tensor in tensors.items()}
    text = json.dumps(record.model_dump(mode="json"), sort_keys=True, separators=(",", ":"))
    return safetensors.torch.save(copies, {KEY: text})


def read(data: bytes) -> tuple[dict[str, Tensor], object]:
    """The tensors, and the record as yet unvalidated. Nothing in the file is executed."""
    tensors = read_tensors(data)
    record = read_record(data)
    if record is None:
        raise BadInput(
            f"the safetensors file has no manifest (metadata key {KEY!r}), so it is not one of "
            "our checkpoints; post it to a league, or try `selfplay inspect`"
        )
    return tensors, record


def read_tensors(data: bytes) -> dict[str, Tensor]:
    header = _header(data)
    try:
        return safetensors.torch.load(data)
    except (safetensors.SafetensorError, KeyError, ValueError, RuntimeError, TypeError) as error:
        raise BadInput(_cut_off(data, header) or f"the file is damaged: {error}") from None


def read_record(data: bytes) -> object:
    """None in a plain safetensors file."""
    match _header(data):
        case {"__metadata__": {**metadata}} if isinstance(text := metadata.get(KEY), str):
            return _json(text, "manifest")
    return None


def weights_digest(data: bytes) -> str | None:
    """Of the tensors' numbers, without their names or the record. None if there are none."""
    numbers = memoryview(data)[_header_end(data) :]
    return hashlib.sha256(numbers).hexdigest() if numbers else None


def _header(data: bytes) -> dict[str, Any]:
    if not data:
        raise BadInput("the file is empty")
    if len(data) <= _LENGTH_BYTES:
        raise BadInput(f"the file is cut off, or is no checkpoint: it has only {len(data)} bytes")
    if data[_LENGTH_BYTES : _LENGTH_BYTES + 1] != b"{":
        raise BadInput(f"the file is not a safetensors checkpoint: it starts with {data[:16]!r}")
    if len(data) < _header_end(data):
        raise BadInput(f"the file is cut off inside its header, after {len(data):,} bytes")
    header: dict[str, Any] = _json(data[_LENGTH_BYTES : _header_end(data)], "header")
    return header


def _header_end(data: bytes) -> int:
    return _LENGTH_BYTES + int.from_bytes(data[:_LENGTH_BYTES], "little")


def _json(text: str | bytes, what: str) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        raise BadInput(f"the file is damaged: its {what} is not JSON") from None


def _cut_off(data: bytes, header: dict[str, Any]) -> str | None:
    try:
        ends = [entry["data_offsets"][1] for key, entry in header.items() if key != "__metadata__"]
        size = _header_end(data) + max(ends)
    except (LookupError, TypeError, ValueError):
        return None
    if len(data) < size:
        return f"the file is cut off: it has {len(data):,} of {size:,} bytes"
    return None
