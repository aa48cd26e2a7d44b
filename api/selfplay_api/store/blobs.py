"""Where files' bytes live: a local folder, or an S3 store."""

import hashlib
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from pathlib import Path
from typing import Protocol
from urllib.parse import unquote, urlsplit

from obstore.exceptions import BaseError
from obstore.store import S3Store

from selfplay_league.checkpoints.folder import DigestFolder, Draft
from selfplay_league.core.errors import BadInput, NotFound, Unavailable

_CHUNK = 2**20


class Damaged(NotFound):
    """The store works, but does not hold the bytes that belong to one digest."""

    def __init__(self, digest: str, damage: str) -> None:
        super().__init__(f"the stored file {digest} {damage}")
        self.damage = damage  # like "is missing"


class Blobs(Protocol):
    spool: DigestFolder
    """Where drafts are written before they are put."""

    def put(self, draft: Draft) -> None: ...

    def read(self, digest: str) -> Iterator[bytes]:
        """Raises `NotFound` at once, not at the first chunk."""

    def delete(self, digest: str) -> None: ...

    def check(self) -> None:
        """Raise `Unavailable` if the store cannot be reached."""


def open_blobs(url: str | None, data_dir: Path) -> Blobs:
    parts = urlsplit(url or "")
    with store_errors():
        if parts.scheme == "s3":
            return S3Blobs(parts.geturl(), DigestFolder(data_dir / "files"))
        if parts.scheme == "file":
            return FolderBlobs(DigestFolder(Path(unquote(parts.path))))
        if parts.scheme:
            raise BadInput(
                f"the file store is a folder or s3://bucket/prefix, not {parts.scheme}://"
            )
        return FolderBlobs(DigestFolder(Path(url) if url else data_dir / "files"))


def read_checked(blobs: Blobs, digest: str, size: int | None) -> Iterator[bytes]:
    """The last chunk is held back until all are known to be right, so no reader gets a whole
    wrong file. Raises `Damaged`, or `Unavailable` if the whole store is out of order."""
    found = hashlib.sha256()
    length = 0
    held = b""
    try:
        for chunk in blobs.read(digest):
            length += len(chunk)
            if size is not None and length > size:
                raise Damaged(digest, f"has more than its {size:,} bytes")
            if held:
                yield held
            found.update(chunk)
            held = chunk
    except NotFound as error:
        blobs.check()
        raise error if isinstance(error, Damaged) else Damaged(digest, "is missing") from None
    if size is not None and length < size:
        raise Damaged(digest, f"is cut off at {length:,} of {size:,} bytes")
    if found.hexdigest() != digest:
        raise Damaged(digest, f"has changed: its SHA-256 is now {found.hexdigest()}")
    yield held


@contextmanager
def store_errors() -> Iterator[None]:
    try:
        yield
    except (OSError, BaseError) as error:
        cause = getattr(error, "strerror", None) or str(error).partition("\n")[0]
        raise Unavailable(f"the file store is not available: {cause}") from error


@contextmanager
def _reading(digest: str) -> Iterator[None]:
    with store_errors():
        try:
            yield
        except FileNotFoundError:
            raise NotFound(f"the file store has no file {digest}") from None


class FolderBlobs:
    def __init__(self, folder: DigestFolder) -> None:
        self.spool = folder

    def put(self, draft: Draft) -> None:
        with store_errors():
            self.spool.keep(draft)

    def read(self, digest: str) -> Iterator[bytes]:
        path = self.spool.path(digest)
        with _reading(digest):
            path.stat()

        def chunks() -> Iterator[bytes]:
            try:
                with path.open("rb") as file:
                    while chunk := file.read(_CHUNK):
                        yield chunk
            except OSError as error:  # a bad sector, say, or another owner
                raise Damaged(digest, f"cannot be read: {error.strerror}") from None

        return chunks()

    def delete(self, digest: str) -> None:
        try:
            self.spool.path(digest).unlink(missing_ok=True)
        except OSError as error:
            self.check()
            raise Damaged(digest, f"cannot be deleted: {error.strerror}") from None

    def check(self) -> None:
        with store_errors():
            self.spool.drafts.stat()


class S3Blobs:
    """Keys, region and endpoint come from the usual `AWS_*` variables."""

    def __init__(self, url: str, spool: DigestFolder) -> None:
        self.spool = spool
        # Callers try again themselves, so a request should hear of an outage soon.
        retries = {"max_retries": 2, "retry_timeout": timedelta(seconds=10)}
        self._store = S3Store.from_url(url, retry_config=retries)  # type: ignore[arg-type]

    def put(self, draft: Draft) -> None:
        with store_errors():
            draft.sync()
            self._store.put(draft.digest, draft.path, max_concurrency=2)

    def read(self, digest: str) -> Iterator[bytes]:
        with _reading(digest):
            size = self._store.head(digest)["size"]

        def chunks() -> Iterator[bytes]:
            # A request per range: one long request would time out on a slow reader.
            for start in range(0, size, 8 * _CHUNK):
                with _reading(digest):
                    end = min(size, start + 8 * _CHUNK)
                    yield bytes(self._store.get_range(digest, start=start, end=end))

        return chunks()

    def delete(self, digest: str) -> None:
        with store_errors():
            self._store.delete(digest)

    def check(self) -> None:
        with store_errors():
            next(iter(self._store.list(chunk_size=1)), None)
