"""Random numbers that depend on the match alone, not on the batch that it is played in."""

import numpy as np
from numpy.typing import NDArray


def noise(
    seeds: NDArray[np.uint64], ticks: NDArray[np.int64], seats: NDArray[np.intp], width: int
) -> NDArray[np.float64]:
    """`width` uniform numbers in (0, 1) for each decision: hashes of its seed, tick and seat."""
    decisions = (
        _mix(seeds)
        ^ (ticks.astype(np.uint64) << np.uint64(32))
        ^ (seats.astype(np.uint64) << np.uint64(16))
    )
    bits = _mix(decisions[:, None] ^ np.arange(width, dtype=np.uint64))
    return ((bits >> np.uint64(12)) + 0.5) * 2.0**-52


def _mix(bits: NDArray[np.uint64]) -> NDArray[np.uint64]:
    """SplitMix64's finaliser."""
    bits = bits + np.uint64(0x9E3779B97F4A7C15)
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return bits ^ (bits >> np.uint64(31))
