"""Processes that share no state with the tests, and need not each import torch."""

import multiprocessing
from concurrent.futures import ProcessPoolExecutor

_SLOW_IMPORTS = [
    "selfplay_league.training.part",
    "selfplay_league.wire.leagues",
    "selfplay_league.nmmo.game.adapter",
    "pyspiel",
    "pytest",
]


def preloaded_process(initializer=None):
    """A pool of one, forked from a server that has done nothing but those imports."""
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(_SLOW_IMPORTS)
    return ProcessPoolExecutor(1, context, initializer)
