"""What crosses the pipe: two lengths, a JSON header and raw bytes. Nothing is pickled."""

import json
import struct
from collections.abc import Mapping
from typing import IO, Any

LENGTHS = struct.Struct("<QQ")


def frame(header: Mapping[str, Any], body: bytes = b"") -> bytes:
    text = json.dumps(header).encode()
    return b"".join([LENGTHS.pack(len(text), len(body)), text, body])


def read_frame(pipe: IO[bytes]) -> tuple[Any, bytes] | None:
    """The parent's next request, or None once it has gone. Replies are read with more suspicion."""
    lengths = pipe.read(LENGTHS.size)
    if not lengths:
        return None
    header, body = LENGTHS.unpack(lengths)
    return json.loads(pipe.read(header)), pipe.read(body)
