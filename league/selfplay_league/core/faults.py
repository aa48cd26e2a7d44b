"""Turning whatever other people's code raises, or its hanging, into one sentence."""

import signal
import threading
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from selfplay_league.core.errors import BadInput, GameFault


class _Hung(BaseException):
    """Not an `Exception`, so that a game which catches those cannot swallow it."""


@contextmanager
def blamed(where: str | Callable[[], str], seconds: float | None = None) -> Iterator[None]:
    """Raise any failure in the block as a `GameFault` that starts with `where`.

    A function is asked only on failure, so it can tell how far the block had come.
    """

    def fault(cause: object) -> GameFault:
        return GameFault(f"{where() if callable(where) else where}: {cause}")

    try:
        with _time_limit(seconds):
            yield
    except GameFault:
        raise
    except BadInput as error:
        raise fault(error) from None
    except MemoryError:
        raise
    except _Hung as error:
        advice = "if it is only slow, raise play.step_seconds"
        raise fault(f"no answer in {seconds:g} s{_place(error, -2)}; {advice}") from error
    except (Exception, SystemExit) as error:
        raise fault(describe_error(error)) from error


def describe_error(error: BaseException) -> str:
    """What was raised and where, after the missing module that lies behind it, if one does."""
    raised = f"{type(error).__name__}: {' '.join(str(error).split())}{_place(error, -1)}"
    module = missing_module(error)
    if module is None:
        return raised
    return f"it needs {module}, which is not installed; install the package that has it. {raised}"


def missing_module(error: BaseException) -> str | None:
    """Libraries wrap a failed import in advice of their own, which may name the wrong package."""
    link: BaseException | None = error
    while link is not None:
        if isinstance(link, ModuleNotFoundError) and link.name:
            return link.name
        # Any other error that follows a failed import may be a fallback's own.
        link = link.__cause__ or (link.__context__ if isinstance(link, ImportError) else None)
    return None


def _place(error: BaseException, depth: int) -> str:
    frame = traceback.extract_tb(error.__traceback__)[depth]
    return f" (in {frame.name}, {Path(frame.filename).name}:{frame.lineno})"


@contextmanager
def _time_limit(seconds: float | None) -> Iterator[None]:
    if seconds is None or threading.current_thread() is not threading.main_thread():
        yield
        return

    def interrupt(*_: object) -> None:
        raise _Hung

    usual = signal.signal(signal.SIGALRM, interrupt)
    # Native code never lets `interrupt` run. A worker's supervisor hears the alarm repeat.
    signal.setitimer(signal.ITIMER_REAL, seconds, 1)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, usual)
