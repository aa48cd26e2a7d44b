"""What one replica can ask of the others."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import torch
import torch.distributed as dist
from numpy.typing import ArrayLike, NDArray
from torch import Tensor

log = logging.getLogger(__name__)


@dataclass
class Replicas:
    """Every replica must make the same calls in the same order. The default is a learner alone.

    Once a call has failed, the group is `broken`, and all calls answer as if the replica were
    alone. So no caller handles errors, and the leader can still save what it has learned.
    """

    rank: int = 0
    count: int = 1
    broken: bool = False
    absent: Sequence[int] = ()  # the places of those that were invited and did not come

    @property
    def connected(self) -> bool:
        return self.count > 1 and not self.broken

    def sum(self, values: ArrayLike) -> NDArray[np.float64]:
        """Element by element, over the replicas."""
        return self.sum_on_device(torch.tensor(np.asarray(values, np.float64))).numpy()

    def sum_on_device(self, values: Tensor) -> Tensor:
        total = values.clone()
        # A plain call only queues NCCL's work. It is in `wait` that a lost peer is given up on.
        succeeded = self._succeeds(lambda: dist.all_reduce(total, async_op=True).wait())
        return total if succeeded else values

    def gather(self, data: bytes) -> list[bytes]:
        """Each replica's bytes, by rank. Never send a pickle: the group has no authentication."""
        own_size = np.zeros(self.count)
        own_size[self.rank] = len(data)
        sizes = self.sum(own_size).astype(int)
        own = np.zeros(max(1, sizes.max()), np.uint8)
        own[: len(data)] = np.frombuffer(data, np.uint8)
        padded = [torch.empty(len(own), dtype=torch.uint8) for _ in sizes]
        if not self._succeeds(lambda: dist.all_gather(padded, torch.from_numpy(own))):
            return [data]
        return [each.numpy()[:size].tobytes() for each, size in zip(padded, sizes, strict=True)]

    def _succeeds(self, collective: Callable[[], object]) -> bool:
        if self.connected:
            try:
                collective()
            except RuntimeError as error:  # gloo has no class of its own for a lost peer
                log.warning("the other replicas are lost: %s", error)
                self.broken = True
        return self.connected
