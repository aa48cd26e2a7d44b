"""A tree of arrays as one row of bytes. A call into JAX costs time for each array that it moves."""

import math
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from numpy.typing import NDArray


class Packing:
    def __init__(self, shapes: Any) -> None:
        """`shapes` is the tree with a `ShapeDtypeStruct` for each array."""
        leaves, self._tree = jax.tree.flatten(shapes)
        self._parts: list[tuple[Any, slice]] = []
        self.width = 0
        for leaf in leaves:
            size = math.prod(leaf.shape) * leaf.dtype.itemsize
            self._parts.append((leaf, slice(self.width, self.width + size)))
            self.width += size

    def pack(self, tree: Any) -> Any:
        """Inside a compiled function."""
        pieces = []
        for array, (leaf, _) in zip(jax.tree.leaves(tree), self._parts, strict=True):
            stored = jnp.asarray(array, leaf.dtype).astype(_stored_type(leaf))
            pieces.append(jax.lax.bitcast_convert_type(stored, jnp.uint8).reshape(-1))
        return jnp.concatenate(pieces)

    def unpack(self, row: Any) -> Any:
        """Inside a compiled function."""
        arrays = []
        for leaf, place in self._parts:
            size = leaf.dtype.itemsize
            raw = row[place].reshape((*leaf.shape, size) if size > 1 else leaf.shape)
            arrays.append(jax.lax.bitcast_convert_type(raw, _stored_type(leaf)).astype(leaf.dtype))
        return self._tree.unflatten(arrays)

    def view(self, rows: NDArray[np.uint8]) -> Any:
        """On the host: the tree with the rows first in each array, which copies nothing."""
        return self._tree.unflatten(
            rows[:, place].view(leaf.dtype).reshape(len(rows), *leaf.shape)
            for leaf, place in self._parts
        )


def _stored_type(leaf: Any) -> Any:
    """XLA will not take a bool for its bits."""
    return jnp.uint8 if leaf.dtype == jnp.bool_ else leaf.dtype
