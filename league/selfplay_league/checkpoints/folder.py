"""A folder of files named by their SHA-256."""

import hashlib
import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

_PIECE_BYTES = 2**20


def digest_of(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


class Draft:
    """A file being written, whose digest is known as soon as its last byte is."""

    def __init__(self, file: IO[bytes], path: Path) -> None:
        self._file = file
        self._hash = hashlib.sha256()
        self.path = path
        self.size = 0

    def write(self, chunk: bytes) -> None:
        self._file.write(chunk)
        self._hash.update(chunk)
        self.size += len(chunk)

    @property
    def digest(self) -> str:
        return self._hash.hexdigest()

    def start(self, size: int) -> bytes:
        """Its first bytes."""
        self._file.flush()
        with self.path.open("rb") as file:
            return file.read(size)

    def holds(self, text: bytes) -> bool:
        """It reads a piece at a time, since an upload may be gigabytes long."""
        self._file.flush()
        window = b""
        with self.path.open("rb") as file:
            while piece := file.read(_PIECE_BYTES):
                window = window[-len(text) :] + piece
                if text in window:
                    return True
        return False

    def sync(self) -> None:
        self._file.flush()
        os.fsync(self._file.fileno())


class DigestFolder:
    """A file appears whole or not at all, and once it has appeared it survives a power cut."""

    def __init__(self, root: Path) -> None:
        self.root = root
        self.drafts = root / "drafts"
        self.drafts.mkdir(parents=True, exist_ok=True)

    def path(self, digest: str) -> Path:
        return self.root / digest

    @contextmanager
    def draft(self) -> Iterator[Draft]:
        """A file that vanishes at the end of the block, unless it is kept."""
        descriptor, name = tempfile.mkstemp(dir=self.drafts)
        try:
            with os.fdopen(descriptor, "wb") as file:
                yield Draft(file, Path(name))
        finally:
            Path(name).unlink(missing_ok=True)

    def keep(self, draft: Draft) -> None:
        draft.sync()
        draft.path.replace(self.path(draft.digest))
        descriptor = os.open(self.root, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)

    def write(self, data: bytes) -> str:
        with self.draft() as draft:
            draft.write(data)
            self.keep(draft)
            return draft.digest

    def read(self, digest: str) -> bytes:
        data = self.path(digest).read_bytes()
        if digest_of(data) != digest:
            raise OSError(f"the file {digest} no longer has that digest")
        return data
