"""Neural MMO's tables are mostly padding. These find the little that has to be computed.

They search the host's copy of the observation, since a search on a GPU would wait for it.
"""

from collections.abc import Callable, Mapping, Sequence
from itertools import accumulate
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from selfplay_league.core.spec import Actions
from selfplay_league.networks.network import HostInputs
from selfplay_league.networks.transfers import upload
from selfplay_league.nmmo.columns import table_of


class Rows(NamedTuple):
    """Some rows of a table `[decisions, places, columns]`."""

    decisions: Tensor  # [rows]
    places: Tensor  # [rows]
    values: Tensor  # [rows, columns]
    counts: NDArray[np.intp]  # [decisions]; how many of the rows each has


def rows_where(table: Tensor, wanted: NDArray[np.bool_]) -> Rows:
    cells = np.stack(np.divmod(np.flatnonzero(wanted), wanted.shape[1]))
    decisions, places = upload(cells, table.device)
    counts = np.bincount(cells[0], minlength=len(wanted))
    return Rows(decisions, places, table[decisions, places], counts)


def filled(host: HostInputs, table: str) -> NDArray[np.bool_]:
    """`[decisions, places]`. An entity or item has an id in its first column, and padding none."""
    return np.asarray(host.observation[table][host.rows, :, 0] != 0)


def summed(rows: Rows, vectors: Tensor, decisions: int) -> Tensor:
    """The sum of each decision's vectors."""
    return vectors.new_zeros(decisions, vectors.shape[1]).index_add(0, rows.decisions, vectors)


def own_row(entities: Tensor, ids: Tensor) -> Tensor:
    """The seat's own entity, or row 0 if it is not among them."""
    first = ((entities[:, :, 0] == ids[:, None]) & (entities[:, :, 0] != 0)).int().argmax(dim=1)
    return entities[torch.arange(entities.shape[0], device=ids.device), first]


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
    host: HostInputs,
    tables: Mapping[str, Tensor],
    encode: Callable[[str, Rows], Tensor],
) -> Tensor:
    """`[decisions, all options]`, computed only where an option is legal.

    A head that points at a table scores each row by the dot product of its own output with the
    row's vector, which `encode` gives. Doing nothing scores 0.
    """
    starts = [0, *accumulate(actions.choices)]
    logits = [
        hidden.new_zeros(len(hidden), options) if table_of(label) else head(hidden)
        for label, head, options in zip(actions.labels, heads, actions.choices, strict=True)
    ]
    for name, table in tables.items():
        pointing = [index for index, label in enumerate(actions.labels) if table_of(label) == name]
        wanted = np.zeros(table.shape[:2], np.bool_)
        for index in pointing:
            wanted |= host.legal[host.rows, starts[index] : starts[index] + table.shape[1]]
        if not wanted.any():
            continue
        rows = rows_where(table, wanted)
        vectors = encode(name, rows)
        deciding = np.flatnonzero(rows.counts)
        asking = hidden.index_select(0, upload(deciding, hidden.device))
        which = upload(np.arange(len(deciding)).repeat(rows.counts[deciding]), hidden.device)
        for index in pointing:
            scores = (heads[index](asking).index_select(0, which) * vectors).sum(dim=1)
            logits[index] = logits[index].index_put((rows.decisions, rows.places), scores)
    return torch.cat(logits, dim=1)
