"""Running the submitted source, and saying where it went wrong."""

import linecache
import random
import sys
import traceback
import zlib
from collections.abc import Callable
from types import ModuleType
from typing import Any

import numpy as np

from selfplay_league.policies.confined.child import modules
from selfplay_league.policies.confined.reasons import FILE_NAME, REASON_CHARACTERS

_FRAMES = 6


class Unfit(Exception):
    """The submission broke a rule of its form."""


def run_source(source: str) -> ModuleType:
    if "torch" in sys.modules:
        _prepare_torch()
    seed(b"")
    linecache.cache[FILE_NAME] = (len(source), None, source.split("\n"), FILE_NAME)
    return modules.run(source)


def find_maker(source: str) -> Callable[..., Any]:
    """Run the source, and return its `make_policy`."""
    maker = getattr(run_source(source), "make_policy", None)
    if not callable(maker):
        raise Unfit("the source defines no function `make_policy`")
    return maker  # type: ignore[no-any-return]


def _prepare_torch() -> None:
    torch: Any = sys.modules["torch"]
    torch.set_grad_enabled(False)
    # There can be no second thread, and torch does not survive being refused one.
    torch.set_num_threads = torch.set_num_interop_threads = lambda _: None


def seed(noise: bytes) -> None:
    """The global generators, which is where most policies get their chance."""
    number = zlib.crc32(noise)
    random.seed(number)
    np.random.seed(number)  # noqa: NPY002
    if torch := sys.modules.get("torch"):
        torch.default_generator.manual_seed(number)


def describe(error: BaseException) -> str:
    """The end of the traceback, through the submission's own lines alone."""
    if isinstance(error, Unfit):
        return str(error)[:REASON_CHARACTERS]
    places = [
        f'File "{FILE_NAME}", line {line}, in {frame.f_code.co_name:.60}\n'
        f"  {linecache.getline(FILE_NAME, line).strip():.160}"
        for frame, line in traceback.walk_tb(error.__traceback__)
        if frame.f_code.co_filename == FILE_NAME
    ]
    message = "".join(traceback.format_exception_only(error)).strip()[: REASON_CHARACTERS // 2]
    if isinstance(error, ModuleNotFoundError):
        message += "; a submission can import installed libraries, and its files by relative import"
    elif isinstance(error, MemoryError) or "can't allocate memory" in message:
        message += " (it reached the league's submissions.memory_mb)"
    elif isinstance(error, PermissionError):
        message += " (a submission has no network, no other process and no files but its own)"
    return "\n".join([*places[-_FRAMES:], message])
