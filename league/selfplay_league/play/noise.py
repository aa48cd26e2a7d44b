"""Random numbers that depend on the match alone, not on the batch that it is played in."""

import numpy as np
from numpy.typing import NDArray


def noise(
    seeds: NDArray[np.uint64], steps: NDArray[np.int64], seats: NDArray[np.intp]
) -> NDArray[np.float64]:
    """A uniform number in [0, 1) for each decision: a hash of its seed, step and seat."""
    decisions = (steps.astype(np.uint64) << np.uint64(20)) | seats.astype(np.uint64)
    return (_mix(_mix(seeds) ^ decisions) >> np.uint64(11)) * 2.0**-53


def _mix(bits: NDArray[np.uint64]) -> NDArray[np.uint64]:
    """SplitMix64's finaliser."""
    bits = bits + np.uint64(0x9E3779B97F4A7C15)
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return bits ^ (bits >> np.uint64(31))
