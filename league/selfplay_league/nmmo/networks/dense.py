"""What `rows` finds on the host, computed instead for every row, so that it can be exported."""

from collections.abc import Callable, Mapping, Sequence

import torch
from torch import Tensor
from torch.nn import functional

from selfplay_league.core.spec import Actions
from selfplay_league.nmmo.columns import table_of


def widened(observation: Mapping[str, Tensor]) -> dict[str, Tensor]:
    """onnxruntime has few kernels for 16 bits."""
    return {
        name: leaf.float() if leaf.is_floating_point() else leaf.long()
        for name, leaf in observation.items()
    }


def filled(table: Tensor) -> Tensor:
    """`[decisions, places, 1]`"""
    return table[:, :, :1] != 0


def head_logits(
    actions: Actions,
    heads: Sequence[Callable[[Tensor], Tensor]],
    hidden: Tensor,
    vectors: Mapping[str, Tensor],
) -> Tensor:
    """As `rows.head_logits`, from each table's `vectors[decisions, places, width]`."""
    logits = []
    for label, head, options in zip(actions.labels, heads, actions.choices, strict=True):
        output = head(hidden)
        if table := table_of(label):
            scores = (vectors[table] @ output[:, :, None])[:, :, 0]
            output = functional.pad(scores, (0, 1))[:, :options]
        logits.append(output)
    return torch.cat(logits, dim=1)
