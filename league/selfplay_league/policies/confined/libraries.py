"""The only files that confined code may read."""

import site
import sys
import sysconfig
from functools import cache
from pathlib import Path

PACKAGE = Path(__file__).resolve().parents[2]

_SYSTEM = (
    "/lib",
    "/lib64",
    "/usr/lib",
    "/usr/lib64",
    "/usr/local/lib",
    "/etc/ld.so.cache",
    # torch picks its kernels by the next two.
    "/proc/cpuinfo",
    "/sys/devices/system/cpu",
    "/dev/urandom",
)


def site_folders() -> list[Path]:
    """Not `sys.path`, which may hold the working folder and the checkouts of editable installs."""
    own = [site.getusersitepackages()] if site.ENABLE_USER_SITE else []
    return [path.resolve() for path in map(Path, own + site.getsitepackages()) if path.is_dir()]


def readable() -> list[Path]:
    python = Path(sysconfig.get_path("stdlib")), Path(sys.base_prefix, "lib")
    paths = [*python, *site_folders(), PACKAGE, *map(Path, _SYSTEM)]
    return sorted({path.resolve() for path in paths if path.exists()})


@cache
def mapped_bytes() -> int:
    """The address space that torch's code takes. With CUDA it is gigabytes, and little is read."""
    return sum(
        library.stat().st_size
        for folder in site_folders()
        for pattern in ("torch/lib/*.so*", "nvidia/*/lib/*.so*")
        for library in folder.glob(pattern)
    )
