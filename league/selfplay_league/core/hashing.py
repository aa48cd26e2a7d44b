"""Random numbers as hashes, which depend on their keys alone and not on any batch."""

import numpy as np
from numpy.typing import NDArray


def mix(bits: NDArray[np.uint64]) -> NDArray[np.uint64]:
    """SplitMix64's finaliser."""
    bits = bits + np.uint64(0x9E3779B97F4A7C15)
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return bits ^ (bits >> np.uint64(31))


def uniform(bits: NDArray[np.uint64]) -> NDArray[np.float64]:
    """Mixed bits as numbers in (0, 1)."""
    return ((bits >> np.uint64(12)) + 0.5) * 2.0**-52
