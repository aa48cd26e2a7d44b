"""State dicts of our standard network, with no manifest."""

import re
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from typing import Any

from torch import Tensor

from selfplay_league.checkpoints.checkpoint import restore
from selfplay_league.checkpoints.uploads.recognised import Recognised, shapes_of
from selfplay_league.checkpoints.uploads.target import Target
from selfplay_league.core.architecture import Architecture
from selfplay_league.core.errors import BadInput
from selfplay_league.core.records import parse
from selfplay_league.core.spec import SEAT, describe_leaves
from selfplay_league.networks.body import halvings
from selfplay_league.networks.inputs import prepared_shape
from selfplay_league.networks.network import Network


def recognise(tensors: dict[str, Tensor]) -> Recognised | None:
    if not {"body.trunk.0.weight", "actor.weight"} <= tensors.keys():
        return None
    return Recognised("our standard network", shapes_of(tensors), partial(_standard, tensors))


def _standard(tensors: dict[str, Tensor], target: Target) -> Network:
    """Tries the encoding that a learner here has, and then each other that the role offers."""
    role = target.role
    called = f"our standard network in {target}"
    named = target.named_leaves()
    encodings = [named] if named else list(_encodings(target))
    target.note_lost_masks()
    fault = None
    for encoding in encodings:
        try:
            network = restore(_shaped(tensors, encoding, target), tensors, target.plugin, called)
        except BadInput as error:
            fault = fault or error
            continue
        if not named and len(role.leaves.keys() - {SEAT}) > 1:
            target.notes.append(
                f"it is shown {describe_leaves(network.architecture.inputs):.300}, which fits; "
                "set `observation` to change that"
            )
        return network
    raise fault or BadInput(f"{target} has nothing to observe")


def _encodings(target: Target) -> Iterator[tuple[str, ...]]:
    yield target.role.encoding
    for name in target.role.leaves:
        if name != SEAT:
            yield from [(name, SEAT), (name,)] if SEAT in target.role.leaves else [(name,)]


def _shaped(tensors: dict[str, Tensor], encoding: tuple[str, ...], target: Target) -> Architecture:
    inputs = {name: target.role.leaves[name] for name in encoding}
    places = {name: place for place, name in enumerate(sorted(inputs))}
    channels: list[int] = []
    for name, leaf in inputs.items():
        widths = layer_widths(tensors, rf"body\.encoders\.{places[name]}\.(\d+)\.weight")
        shorter_side = min(prepared_shape(leaf)[1:], default=0)
        channels = channels or widths[halvings(shorter_side) :]
    fields = {
        "inputs": inputs,
        "normalised": [name for name in inputs if f"inputs.{places[name]}.mean" in tensors],
        "actions": target.role.actions,
        "hidden": layer_widths(tensors, r"body\.trunk\.(\d+)\.weight"),
        "channels": channels,
        "layer_norm": "body.trunk.1.0.weight" in tensors,
    }
    return parse(Architecture, fields | memory_settings(tensors), "the state dict's network")


def layer_widths(tensors: dict[str, Tensor], pattern: str) -> list[int]:
    """The outputs of each layer whose weight matches, in the order of the number in its name."""
    layers = [
        (found[1].zfill(20), len(tensor))
        for name, tensor in tensors.items()
        if (found := re.fullmatch(pattern, name)) and tensor.ndim
    ]
    return [width for _, width in sorted(layers)]


def memory_settings(tensors: dict[str, Tensor]) -> dict[str, Any]:
    """The settings of the GRU or LSTM among these tensors, if there is one."""
    with suppress(KeyError, ValueError):
        gates, width = tensors["memory.cell.weight_hh_l0"].shape
        return {"memory": "lstm" if gates == 4 * width else "gru", "memory_width": width}
    return {}
