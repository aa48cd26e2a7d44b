"""A worker's own copies of checkpoints: bounded in size, and checked before each use."""

import hashlib
import itertools
import shutil
from collections.abc import Callable, Collection
from contextlib import suppress
from pathlib import Path

from filelock import FileLock, Timeout

from selfplay_league.checkpoints.folder import DigestFolder


class Cache:
    def __init__(self, root: Path, most_bytes: int) -> None:
        """Take a folder under `root` that no other runner has, so none evicts another's files."""
        self._most_bytes = most_bytes
        for number in itertools.count():
            self._lock = FileLock(root / f"{number}.lock", blocking=False, thread_local=False)
            try:
                self._lock.acquire()
            except Timeout:
                continue
            break
        shutil.rmtree(root / str(number) / "drafts", ignore_errors=True)
        self.folder = DigestFolder(root / str(number))

    def fetch(
        self, digests: Collection[str], download: Callable[[str, DigestFolder], None]
    ) -> None:
        self.folder.drafts.mkdir(parents=True, exist_ok=True)  # people clear their caches
        for digest in digests:
            if self._intact(digest) or self._borrow(digest):
                self.folder.path(digest).touch()
            else:
                download(digest, self.folder)

    def _borrow(self, digest: str) -> bool:
        """Link to another runner's copy, so that replicas need not wait for their leader's file."""
        own = self.folder.path(digest)
        own.unlink(missing_ok=True)
        for other in self.folder.root.parent.glob(f"*/{digest}"):
            with suppress(OSError):  # it has just been trimmed, or the file system has no links
                own.hardlink_to(other)
                return self._intact(digest)
        return False

    def _intact(self, digest: str) -> bool:
        try:
            with self.folder.path(digest).open("rb") as file:
                return hashlib.file_digest(file, "sha256").hexdigest() == digest
        except FileNotFoundError:
            return False

    def trim(self) -> None:
        """Drop the files used longest ago. Call between jobs: one job may need more than fits."""
        files = [(path.stat(), path) for path in self.folder.root.iterdir() if path.is_file()]
        size = sum(stat.st_size for stat, _ in files)
        for stat, path in sorted(files, key=lambda file: file[0].st_mtime_ns):
            if size <= self._most_bytes:
                break
            path.unlink()
            size -= stat.st_size

    def close(self) -> None:
        self._lock.release()
