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
            steps = features.unsqueeze(1)
        else:
            steps = features.new_zeros(*present.shape, features.shape[1])
            steps[present] = features
        if isinstance(self.cell, nn.LSTM):
            halves = tuple(half.contiguous() for half in state.unsqueeze(0).chunk(2, dim=2))
            outputs, halves = self.cell(steps, halves)
            last = torch.cat(halves, dim=2)
        else:
            outputs, last = self.cell(steps, state.unsqueeze(0).contiguous())
        return outputs[:, 0] if present is None else outputs[present], last[0]
