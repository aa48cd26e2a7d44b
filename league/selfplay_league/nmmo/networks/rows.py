"""Neural MMO's tables are mostly padding. These find the little that has to be computed."""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from selfplay_league.core.spec import Actions
from selfplay_league.nmmo.columns import table_of


class Rows(NamedTuple):
    """Some rows of a table `[decisions, places, columns]`."""

    decisions: Tensor  # [rows]
    places: Tensor  # [rows]
    values: Tensor  # [rows, columns]


def rows_where(table: Tensor, wanted: Tensor) -> Rows:
    decisions, places = wanted.nonzero(as_tuple=True)
    return Rows(decisions, places, table[decisions, places])


def filled(table: Tensor) -> Rows:
    """Every entity and item has an id in its first column, and padding has none."""
    return rows_where(table, table[:, :, 0] != 0)


def summed(rows: Rows, vectors: Tensor, decisions: int) -> Tensor:
    """The sum of each decision's vectors."""
    return vectors.new_zeros(decisions, vectors.shape[1]).index_add(0, rows.decisions, vectors)


def own_row(entities: Tensor, ids: Tensor) -> Tensor:
    """The seat's own entity, or row 0 if it is not among them."""
    first = ((entities[:, :, 0] == ids[:, None]) & (entities[:, :, 0] != 0)).byte().argmax(dim=1)
    return entities[torch.arange(len(entities), device=ids.device), first]


def encode_distinct(encode: Callable[[Tensor], Tensor], tasks: Tensor) -> Tensor:
    """Encode each distinct task vector once. A GPU is quicker at encoding than at comparing."""
    if tasks.device.type != "cpu":
        return encode(tasks.float())
    whole = tasks.contiguous().numpy().view(f"V{tasks.shape[1] * tasks.element_size()}")[:, 0]
    _, firsts, which = np.unique(whole, return_index=True, return_inverse=True)
    return encode(tasks[torch.from_numpy(firsts)].float()).index_select(0, torch.from_numpy(which))


def head_logits(
    actions: Actions,
    heads: Sequence[Callable[[Tensor], Tensor]],
    hidden: Tensor,
    legal: Tensor,
    tables: Mapping[str, Tensor],
    encode: Callable[[str, Rows], Tensor],
) -> Tensor:
    """`[decisions, all options]`, computed only where an option is legal.

    A head that points at a table scores each row by the dot product of its own output with the
    row's vector, which `encode` gives. Doing nothing scores 0.
    """
    masks = torch.split(legal, list(actions.choices), dim=1)
    logits = [
        hidden.new_zeros(mask.shape) if table_of(label) else head(hidden)
        for label, head, mask in zip(actions.labels, heads, masks, strict=True)
    ]
    for name, table in tables.items():
        pointing = [index for index, label in enumerate(actions.labels) if table_of(label) == name]
        wanted = torch.zeros(table.shape[:2], dtype=torch.bool, device=table.device)
        for index in pointing:
            wanted |= masks[index][:, : table.shape[1]]
        rows = rows_where(table, wanted)
        if not len(rows.decisions):
            continue
        vectors = encode(name, rows)
        deciding, which = torch.unique_consecutive(rows.decisions, return_inverse=True)
        asking = hidden.index_select(0, deciding)
        for index in pointing:
            scores = (heads[index](asking).index_select(0, which) * vectors).sum(dim=1)
            logits[index] = logits[index].index_put((rows.decisions, rows.places), scores)
    return torch.cat(logits, dim=1)
