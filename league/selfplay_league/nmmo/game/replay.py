"""A match in nmmo's own replay format, which its web client and `FileReplayHelper.load` read."""

import json
import lzma
from typing import IO, Any

from nmmo.render.render_utils import np_encoder
from nmmo.render.replay_helper import FileReplayHelper


class ReplayWriter:
    """Compresses each tick as it comes. nmmo's own keeps them all, a gigabyte for a long match."""

    def __init__(self, realm: Any, file: IO[bytes]) -> None:
        self._helper = FileReplayHelper(realm)
        self._file = file
        self._compressor = lzma.LZMACompressor(lzma.FORMAT_ALONE, preset=1)
        first = self._helper._packet()
        self._write('{"map": ', self._helper.map)
        self._write(', "packets": [', first)

    def add_tick(self) -> None:
        self._write(", ", self._helper._packet())

    def finish(self) -> None:
        self._file.write(self._compressor.compress(b"]}") + self._compressor.flush())

    def _write(self, before: str, value: object) -> None:
        text = before + json.dumps(value, default=np_encoder)
        self._file.write(self._compressor.compress(text.encode()))
