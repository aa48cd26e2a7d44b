"""What a learning algorithm is given."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from selfplay_league.core.turns import Observation
from selfplay_league.networks.distribution import Distribution
from selfplay_league.networks.network import HostInputs, Network


class Minibatch(NamedTuple):
    """Some decisions as they were made, and what the network makes of them now."""

    distribution: Distribution
    values: Tensor
    actions: Tensor
    old_log_probs: Tensor
    advantages: Tensor  # with mean 0 and deviation 1 over the whole batch
    returns: Tensor


@dataclass(frozen=True)
class Batch:
    """The learner's decisions whose outcome is known, a row each."""

    observation: Observation  # [rows, ...]
    legal: NDArray[np.bool_]  # [rows, all choices' options]
    memory: NDArray[np.float32]  # [rows, memory size]; as it was before each decision
    actions: NDArray[np.float32]  # [rows, action width]
    log_probs: NDArray[np.float32]
    advantages: NDArray[np.float32]
    returns: NDArray[np.float32]
    sequences: NDArray[np.int64]  # [sequences, steps]; rows that follow each other, then -1

    def minibatches(
        self, network: Network, size: int, generator: torch.Generator
    ) -> Iterator[Minibatch]:
        """One shuffled pass, in which each minibatch is run through the network when it is due."""
        tensor = network.tensor
        observation = {leaf: tensor(self.observation[leaf]) for leaf in network.architecture.inputs}
        advantages = (self.advantages - self.advantages.mean()) / (self.advantages.std() + 1e-8)
        legal = tensor(self.legal)
        memory = tensor(self.memory)
        columns = [
            tensor(each) for each in (self.actions, self.log_probs, advantages, self.returns)
        ]

        # Rows are chosen on the host, so that no minibatch waits for the device.
        count = min(len(self.sequences), max(1, len(self.actions) // size))
        shuffled = torch.randperm(len(self.sequences), generator=generator).numpy()
        for sequences in np.array_split(self.sequences[shuffled], count):
            starts = tensor(sequences[:, 0])
            if network.memory_size:
                chosen = sequences[sequences >= 0]
                rows = tensor(chosen)
                present = tensor(sequences >= 0)
            else:
                chosen = sequences[:, 0]
                rows = starts
                present = None
            host = HostInputs(self.observation, self.legal, chosen)
            shown = {leaf: values.index_select(0, rows) for leaf, values in observation.items()}
            distribution, values, _ = network(
                shown, legal.index_select(0, rows), memory.index_select(0, starts), present, host
            )
            yield Minibatch(distribution, values, *(each.index_select(0, rows) for each in columns))
