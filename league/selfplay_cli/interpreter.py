"""Settings of the interpreter, for a program of ours to make before its heavy imports."""

import atexit
import gc
import os


def tune() -> None:
    # NumPy's threads wait by spinning, which on busy cores doubles the time of a refit.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Imports make many objects and no garbage. Searching them costs a fifth of a short command.
    gc.set_threshold(20_000)
    atexit.register(gc.freeze)
