"""The one folder that confined code may write to."""

import fcntl
import os
import shutil
import stat
import tempfile
import time
from contextlib import suppress
from itertools import islice
from pathlib import Path

FILE_BYTES = 16 * 2**20  # held by the kernel
# These two are held by the parent, which looks now and then.
FOLDER_BYTES = 64 * 2**20
FOLDER_FILES = 256

_PREFIX = "selfplay-confined-"
_SETTLED_SECONDS = 60


class Scratch:
    """Locked while in use, so that one left by a killed process can be told and swept away."""

    def __init__(self) -> None:
        _sweep()
        self.path = Path(tempfile.mkdtemp(prefix=_PREFIX)).resolve()
        self._lock = _locked(self.path)

    def overfull(self, process: int) -> bool:
        """A file that is deleted still takes room while the process has it open or mapped."""
        with os.scandir(self.path) as entries:
            files = [Path(entry.path) for entry in islice(entries, FOLDER_FILES + 1)]
        sizes: dict[int, int] = {}
        with suppress(OSError):  # the process has ended
            for line in Path(f"/proc/{process}/maps").read_bytes().splitlines():
                if line.endswith(b"(deleted)") and bytes(self.path) in line:
                    sizes[int(line.split()[4])] = FILE_BYTES  # its true size cannot be seen
            files += Path(f"/proc/{process}/fd").iterdir()
        for file in files:
            with suppress(OSError):
                status = file.stat()
                ours = file.parent == self.path or not status.st_nlink
                if ours and stat.S_ISREG(status.st_mode):
                    sizes[status.st_ino] = status.st_size
        return len(sizes) > FOLDER_FILES or sum(sizes.values()) > FOLDER_BYTES

    def remove(self) -> None:
        shutil.rmtree(self.path, ignore_errors=True)
        os.close(self._lock)


def _locked(folder: Path) -> int:
    descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except OSError:
        os.close(descriptor)
        raise
    return descriptor


def _sweep() -> None:
    for folder in Path(tempfile.gettempdir()).glob(f"{_PREFIX}*"):
        with suppress(OSError):
            status = folder.lstat()
            # A new folder may not have been locked yet.
            if status.st_uid == os.getuid() and time.time() - status.st_mtime > _SETTLED_SECONDS:
                os.close(_locked(folder))
                shutil.rmtree(folder)
