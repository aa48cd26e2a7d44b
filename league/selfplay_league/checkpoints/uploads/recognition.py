"""Which network a file's contents are."""

import re
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from pkgutil import resolve_name

import numpy as np

from selfplay_league.checkpoints.checkpoint import restore
from selfplay_league.checkpoints.manifest import Manifest
from selfplay_league.checkpoints.uploads import cleanrl, own, plain, rllib, sb3
from selfplay_league.checkpoints.uploads.assembly import assemble
from selfplay_league.checkpoints.uploads.inventory import is_under
from selfplay_league.checkpoints.uploads.layout import Layout, check_layout
from selfplay_league.checkpoints.uploads.listing import listed
from selfplay_league.checkpoints.uploads.recognised import Recognised, shapes_of
from selfplay_league.checkpoints.uploads.remainder import Remainder
from selfplay_league.checkpoints.uploads.saved_statistics import statistics_among
from selfplay_league.checkpoints.uploads.screening import SAVE_A_STATE_DICT
from selfplay_league.checkpoints.uploads.weights import Weights
from selfplay_league.core.errors import BadInput
from selfplay_league.core.libraries import LIBRARIES
from selfplay_league.core.records import parse


def recognise(weights: Weights, notes: list[str]) -> tuple[Recognised, Remainder]:
    """The network, and what else the file holds."""
    if weights.manifest is not None:
        return _described(weights), weights.remainder
    statistics = [
        array for group in statistics_among(weights.remainder.network) for array in group.arrays
    ]
    if statistics:
        # Our own networks have a place for statistics. In the others' they go in front.
        with suppress(BadInput):
            return _with_remainder(weights, notes)
        weights = weights.without(statistics)
    return _with_remainder(weights, notes)


def _with_remainder(weights: Weights, notes: list[str]) -> tuple[Recognised, Remainder]:
    network = _network(weights, notes)
    rest = []
    for array in weights.remainder.arrays:
        built_in = network.constants.get(array.place[-1])
        if built_in is None or not is_under(array.place, weights.remainder.home):
            rest.append(array)
        elif array.shape != (len(built_in),) or not np.allclose(array.values.tolist(), built_in):
            raise BadInput(
                f"{array} has other values than in {network.name}; "
                "send a changed network with its source"
            )
    return network, replace(weights.remainder, arrays=rest)


def _network(weights: Weights, notes: list[str]) -> Recognised:
    inner = weights
    prefix = ""
    found = _by_names(inner, notes)
    while not found:
        start = _common_start(inner.tensors)
        if not start:
            break
        inner = _without(start, inner)
        prefix += start
        found = _by_names(inner, notes)
    if not found and not _has_twins(weights):
        layout = plain.recognise(inner, notes)
        found = _laid_out(layout, inner) if layout else None
    if found:
        if prefix:
            notes.append(f"removed `{prefix}` from the names")
        return found
    if _has_twins(weights):
        raise BadInput(
            f"the file holds several networks: {listed(_parts(weights), 8)}; "
            "set `key` to the one that plays"
        )
    shapes = listed(f"{name} {list(each.shape)}" for name, each in weights.tensors.items())
    advice = "export it to ONNX, or send it as source with `selfplay pack`"
    if weights.modules:
        advice += f", for which {SAVE_A_STATE_DICT} gives the state dict"
    remedies = []
    if len(parts := _parts(weights)) > 1:
        remedies.append(f"if that is several networks, set `key` to one of {listed(parts, 8)}")
    if loose := [each.name for each in weights.remainder.network if not each.is_of_a_layer]:
        remedies.append(f"if {listed(loose)} play no part, list them in `ignore`")
    remedies.append(f"otherwise {advice}" if remedies else advice)
    raise BadInput(f"we do not know the network that has {shapes}; {'; '.join(remedies)}")


def _parts(weights: Weights) -> dict[str, list[tuple[int, ...]]]:
    """The shapes of the weight matrices under each prefix, by the `key` that picks it."""
    names = {
        weights.names[name]: tuple(tensor.shape)
        for name, tensor in weights.tensors.items()
        if tensor.ndim > 1 and name.endswith(".weight")
    }
    start = f"{weights.path}/" if weights.path else ""
    while prefix := _common_start(names):
        names = {name.removeprefix(prefix): shape for name, shape in names.items()}
        start += prefix
    parts = defaultdict(list)
    for name, shape in names.items():
        parts[start + name.partition(".")[0]].append(shape)
    return parts


def _has_twins(weights: Weights) -> bool:
    """Two copies of a network would pass for one, if it has as many outputs as inputs."""
    parts = {key: sorted(shapes) for key, shapes in _parts(weights).items()}
    if len(parts) < 2:
        return False
    first, *others = parts.values()
    has_a_target = any(re.search(r"target|[./_]old$", key) for key in parts)
    has_a_critic = any(re.search(r"critic|value|(^|[./_])vf?([._]|$)", key) for key in parts)
    is_alike = all(shapes == first for shapes in others)
    return is_alike and (has_a_target or (len(first) > 1 and not has_a_critic))


def _described(weights: Weights) -> Recognised:
    manifest = parse(Manifest, weights.manifest, "the checkpoint's manifest")
    architecture = manifest.architecture
    kind = architecture.foreign.kind if architecture.foreign else architecture.module
    family = f"{architecture.family} ({kind})" if kind else architecture.family
    return Recognised(
        f"{family}, for {manifest.game}",
        shapes_of(weights.tensors),
        lambda target: restore(architecture, weights.tensors, target.plugin),
        manifest,
    )


def _by_names(weights: Weights, notes: list[str]) -> Recognised | None:
    for library in LIBRARIES.values():
        if library.recognise:
            found: Recognised | None = resolve_name(library.recognise)(weights.tensors)
            if found:
                return found
    if found := own.recognise(weights.tensors):
        return found
    layout = (
        sb3.recognise(weights, notes)
        or cleanrl.recognise(weights, notes)
        or rllib.recognise(weights)
    )
    return _laid_out(layout, weights) if layout else None


def _laid_out(layout: Layout, weights: Weights) -> Recognised:
    check_layout(layout, weights.tensors)
    return Recognised(
        layout.name, shapes_of(weights.tensors), lambda target: assemble(layout, weights, target)
    )


def _common_start(names: Iterable[str]) -> str:
    starts = {name[: name.find(".") + 1] for name in names}
    return starts.pop() if len(starts) == 1 else ""


def _without(prefix: str, weights: Weights) -> Weights:
    return replace(
        weights,
        tensors={name.removeprefix(prefix): each for name, each in weights.tensors.items()},
        modules={
            name.removeprefix(prefix): module
            for name, module in weights.modules.items()
            if name.startswith(prefix)
        },
    )
