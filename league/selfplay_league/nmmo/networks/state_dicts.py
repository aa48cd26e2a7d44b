"""Recognising the state dicts of our Neural MMO network and of the starter kit's."""

from functools import partial
from typing import Any

from torch import Tensor

from selfplay_league.checkpoints.checkpoint import restore
from selfplay_league.checkpoints.uploads.own import layer_widths, memory_settings
from selfplay_league.checkpoints.uploads.recognised import Recognised, shapes_of
from selfplay_league.checkpoints.uploads.target import Target
from selfplay_league.core.architecture import Architecture
from selfplay_league.core.errors import BadInput
from selfplay_league.core.libraries import entry_of
from selfplay_league.core.records import parse
from selfplay_league.core.settings import NetworkSettings
from selfplay_league.networks.network import Network
from selfplay_league.nmmo.library import LIBRARY
from selfplay_league.nmmo.networks.starter_kit import KIT_CONSTANTS

_KIT = "the Neural MMO starter kit's network"
_KIT_MARK = "tile_encoder.tile_conv_1.weight"
_KIT_MARKET = 1024
_LEAN = "our Neural MMO network"
_LEAN_MARKS = {"tiles.weight", "trunk.0.weight", "heads.0.weight"}


def recognise(tensors: dict[str, Tensor]) -> Recognised | None:
    for name in tensors:
        if name.endswith(_KIT_MARK):
            unwrapped = _unwrapped(tensors, name.removesuffix(_KIT_MARK))
            build = partial(_starter_kit, unwrapped)
            return Recognised(_KIT, shapes_of(tensors), build, constants=KIT_CONSTANTS)
    if tensors.keys() >= _LEAN_MARKS:
        return Recognised(_LEAN, shapes_of(tensors), partial(_lean, tensors))
    return None


def _unwrapped(found: dict[str, Tensor], prefix: str) -> dict[str, Tensor]:
    """The kit's wrappers add a `policy.` each, and the recurrent one an LSTM beside the last."""
    cell = prefix.removesuffix("policy.") + "recurrent."
    tensors = {}
    for name, tensor in found.items():
        if name.startswith(cell):
            name = "memory.cell." + name.removeprefix(cell)
        elif name.startswith(prefix) and not name.startswith("memory."):
            name = "policy." + name.removeprefix(prefix)
        tensors[name] = tensor
    return tensors


def _starter_kit(tensors: dict[str, Tensor], target: Target) -> Network:
    memory = memory_settings(tensors).get("memory", "none")
    architecture = _architecture(target, _KIT, kind="starter_kit", memory=memory)
    leaves = architecture.inputs
    task = tensors.get("policy.task_encoder.fc.weight")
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
        return restore(architecture, tensors, target.plugin, _KIT)
    except BadInput as error:
        if not all(each.isfinite().all() for each in tensors.values()):
            raise  # source would not help weights that have diverged
        raise BadInput(f"{error}; send a changed network with its source") from None


def _lean(tensors: dict[str, Tensor], target: Target) -> Network:
    hidden = layer_widths(tensors, r"trunk\.(\d+)\.weight")
    options: dict[str, Any] = {}
    if blocks := layer_widths(tensors, r"tile_blocks\.(\d+)\.first\.weight"):
        options["tile_blocks"] = len(blocks)
        options["tile_channels"] = blocks[0]
    architecture = _architecture(
        target,
        _LEAN,
        kind="nmmo",
        hidden=hidden,
        layer_norm="trunk.1.0.weight" in tensors,
        options=options,
        **memory_settings(tensors),
    )
    return restore(architecture, tensors, target.plugin, f"{_LEAN} in {target}")


def _architecture(target: Target, called: str, **settings: Any) -> Architecture:
    if entry_of(target.game.name) is not LIBRARY:
        raise BadInput(f"the file holds {called}, but {target} is another game")
    target.note_lost_masks()
    chosen = Architecture.choose(target.game, target.role, parse(NetworkSettings, settings, called))
    # A state dict does not say what made the task vectors that it learned from.
    return chosen.model_copy(update={"embedding": None})
