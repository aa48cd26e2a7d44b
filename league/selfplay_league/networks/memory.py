"""A GRU or an LSTM, whose state goes in and comes out as one flat row."""

import torch
from torch import Tensor, nn


class Memory(nn.Module):
    def __init__(self, kind: str, inputs: int, width: int) -> None:
        super().__init__()
        self.cell = (nn.LSTM if kind == "lstm" else nn.GRU)(inputs, width, batch_first=True)
        self.size = 2 * width if kind == "lstm" else width

    def forward(
        self, features: Tensor, state: Tensor, present: Tensor | None
    ) -> tuple[Tensor, Tensor]:
        """An output for each row of `features`, and the last state of each sequence.

        Each row is a sequence of one step, unless `present[sequence, step]` lays the rows out in
        longer ones. `state` has a row for the start of each sequence.
        """
        if present is None:
            outputs, last = self._unrolled(features.unsqueeze(1), state)
            return outputs[:, 0], last
        # Told how many there are, this need not wait for the device, as a mask would.
        places = torch.nonzero_static(present.flatten(), size=len(features))[:, 0]
        steps = features.new_zeros(present.numel(), features.shape[1])
        steps.index_copy_(0, places, features)
        outputs, last = self._unrolled(steps.view(*present.shape, -1), state)
        return outputs.flatten(0, 1).index_select(0, places), last

    def _unrolled(self, steps: Tensor, state: Tensor) -> tuple[Tensor, Tensor]:
        if isinstance(self.cell, nn.LSTM):
            halves = tuple(half.contiguous() for half in state.unsqueeze(0).chunk(2, dim=2))
            outputs, halves = self.cell(steps, halves)
            last = torch.cat(halves, dim=2)
        else:
            outputs, last = self.cell(steps, state.unsqueeze(0).contiguous())
        return outputs, last[0]
