"""Random numbers that depend on the match alone, not on the batch that it is played in."""

import numpy as np
from numpy.typing import NDArray

from selfplay_league.core.hashing import mix, uniform


def noise(
    seeds: NDArray[np.uint64], ticks: NDArray[np.int64], seats: NDArray[np.intp], width: int
) -> NDArray[np.float64]:
    """`width` uniform numbers in (0, 1) for each decision: hashes of its seed, tick and seat."""
    decisions = (
        mix(seeds)
        ^ (ticks.astype(np.uint64) << np.uint64(32))
        ^ (seats.astype(np.uint64) << np.uint64(16))
    )
    return uniform(mix(decisions[:, None] ^ np.arange(width, dtype=np.uint64)))
