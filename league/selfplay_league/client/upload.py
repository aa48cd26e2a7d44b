"""A file on its way to the server."""

import io
import shutil
import tempfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import IO

from selfplay_league.core.errors import BadInput


class UploadStream(ExitStack):
    """It tells how far it has been read, and can be read again, even if it came from a pipe."""

    def __init__(self, source: Path | bytes, on_progress: Callable[[int, int], object]) -> None:
        super().__init__()
        self._on_progress = on_progress
        self._file: IO[bytes]
        try:
            file = io.BytesIO(source) if isinstance(source, bytes) else source.open("rb")
            self._file = self.enter_context(file)
            if not file.seekable():
                self._file = self.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
                shutil.copyfileobj(file, self._file)
        except OSError as error:
            self.close()
            raise BadInput(f"cannot read {source!s}: {error.strerror}") from None
        self.seek = self._file.seek
        self.tell = self._file.tell
        self.size = self.seek(0, io.SEEK_END)

    def read(self, size: int = -1) -> bytes:
        chunk = self._file.read(size)
        self._on_progress(self.tell(), self.size)
        return chunk

    def chunks(self) -> Iterator[bytes]:
        return iter(lambda: self.read(2**20), b"")
