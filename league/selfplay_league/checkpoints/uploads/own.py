"""State dicts of our own networks and of the Neural MMO starter kit's, with no manifest."""

import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from torch import Tensor

from selfplay_league.checkpoints.checkpoint import restore
from selfplay_league.checkpoints.uploads.target import Recognised, Target, shapes_of
from selfplay_league.core.architecture import Architecture
from selfplay_league.core.errors import BadInput
from selfplay_league.core.records import parse
from selfplay_league.core.settings import NetworkSettings
from selfplay_league.core.spec import SEAT, Leaf, describe_leaves
from selfplay_league.networks.inputs import prepared_shape
from selfplay_league.networks.network import Network

_KIT_MARK = "tile_encoder.tile_conv_1.weight"
_KIT_MARKET = 1024
_LARGEST_BOARD = 32


def recognise(tensors: dict[str, Tensor]) -> Recognised | None:
    for name in tensors:
        if name.endswith(_KIT_MARK):
            return _starter_kit(tensors, name.removesuffix(_KIT_MARK))
    if {"body.trunk.0.weight", "actor.weight"} <= tensors.keys():
        name, build = "our standard network", _standard
    elif {"tiles.weight", "trunk.0.weight", "heads.0.weight"} <= tensors.keys():
        name, build = "our Neural MMO network", _lean
    else:
        return None
    return Recognised(name, shapes_of(tensors), lambda target: build(tensors, target))


def _starter_kit(found: dict[str, Tensor], prefix: str) -> Recognised:
    """Its wrappers add a `policy.` each, and the recurrent one an LSTM beside the innermost."""
    tensors, cell = {}, prefix.removesuffix("policy.") + "recurrent."
    for name, tensor in found.items():
        if name.startswith(cell):
            name = "memory.cell." + name.removeprefix(cell)
        elif name.startswith(prefix) and not name.startswith("memory."):
            name = "policy." + name.removeprefix(prefix)
        tensors[name] = tensor
    called = "the Neural MMO starter kit's network"

    def build(target: Target) -> Network:
        memory = _memory(tensors).get("memory", "none")
        architecture = _for_nmmo(target, called, kind="starter_kit", memory=memory)
        leaves, task = architecture.inputs, tensors.get("policy.task_encoder.fc.weight")
        if task is not None and "Task" in leaves and task.shape[1:] != leaves["Task"].shape:
            raise BadInput(
                f"the network reads task vectors of {list(task.shape[1:])}, but those of {target} "
                f"are {leaves['Task']}; post it to a league that has its curriculum"
            )
        if "Market" in leaves and leaves["Market"].shape[0] != _KIT_MARKET:
            target.notes.append(
                f"the kit averages over {_KIT_MARKET} market rows, and this game has "
                f"{leaves['Market'].shape[0]}, so it may play otherwise than it was trained to"
            )
        try:
            return restore(architecture, tensors, target.plugin, called)
        except BadInput as error:
            if not all(each.isfinite().all() for each in tensors.values()):
                raise  # source would not help weights that have diverged
            raise BadInput(f"{error}; send a changed network with its source") from None

    return Recognised(called, shapes_of(found), build)


def _lean(tensors: dict[str, Tensor], target: Target) -> Network:
    called, hidden = "our Neural MMO network", _widths(tensors, r"trunk\.(\d+)\.weight")
    architecture = _for_nmmo(target, called, kind="nmmo", hidden=hidden, **_memory(tensors))
    return restore(architecture, tensors, target.plugin, f"{called} in {target}")


def _for_nmmo(target: Target, called: str, **settings: Any) -> Architecture:
    if not target.role.actions.is_nmmo:
        raise BadInput(f"the file holds {called}, but {target} is another game")
    return Architecture.choose(target.role, parse(NetworkSettings, settings, called))


def _standard(tensors: dict[str, Tensor], target: Target) -> Network:
    """Tries the encoding that a learner here has, and then each other that the role offers."""
    role, called = target.role, f"our standard network in {target}"
    encodings = [named] if (named := target.named_leaves()) else list(_encodings(target))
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
        widths = _widths(tensors, rf"body\.encoders\.{places[name]}\.(\d+)\.weight")
        channels = channels or widths[_halvings(leaf) :]
    fields = {
        "inputs": inputs,
        "normalised": [name for name in inputs if f"inputs.{places[name]}.mean" in tensors],
        "actions": target.role.actions,
        "hidden": _widths(tensors, r"body\.trunk\.(\d+)\.weight"),
        "channels": channels,
    }
    return parse(Architecture, fields | _memory(tensors), "the state dict's network")


def _halvings(leaf: Leaf) -> int:
    """How many layers shrink an image, before those that a manifest lists as `channels`."""
    side, count = min(prepared_shape(leaf)[1:], default=0), 0
    while side > _LARGEST_BOARD and side >> count > _LARGEST_BOARD // 2:
        count += 1
    return count


def _widths(tensors: dict[str, Tensor], pattern: str) -> list[int]:
    layers = [
        (found[1].zfill(20), len(tensor))
        for name, tensor in tensors.items()
        if (found := re.fullmatch(pattern, name)) and tensor.ndim
    ]
    return [width for _, width in sorted(layers)]


def _memory(tensors: dict[str, Tensor]) -> dict[str, Any]:
    with suppress(KeyError, ValueError):
        gates, width = tensors["memory.cell.weight_hh_l0"].shape
        return {"memory": "lstm" if gates == 4 * width else "gru", "memory_width": width}
    return {}
