"""Drawing frozen opponents from the menagerie."""

import random
from collections.abc import Sequence
from typing import TypeVar

from selfplay_league.settings import OpponentSettings

T = TypeVar("T")


def draw_opponents(
    menagerie: Sequence[T], settings: OpponentSettings, rng: random.Random
) -> list[T]:
    """Distinct snapshots for one part of a train job. The menagerie is given oldest first."""
    newest = {"latest": 1, "window": settings.window, "uniform": len(menagerie)}[settings.sampler]
    candidates = menagerie[-newest:]
    return rng.sample(candidates, min(settings.at_once, len(candidates)))
