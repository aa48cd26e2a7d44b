"""For the refitter's process, which imports this file, and so should find little in it."""

import multiprocessing
import os
import signal


def killed_in_the_first_league(database, key, analysing):
    if key.league_id == 1:
        assert multiprocessing.parent_process()
        os.kill(os.getpid(), signal.SIGKILL)  # as the kernel does when memory runs out
    from selfplay_api import refitter

    return refitter._refit_in_pool(database, key, analysing)
