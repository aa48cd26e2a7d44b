"""Which network a file's contents are."""

from collections.abc import Iterable
from dataclasses import replace
from pkgutil import resolve_name

from selfplay_league.checkpoints.checkpoint import restore
from selfplay_league.checkpoints.manifest import Manifest
from selfplay_league.checkpoints.uploads import cleanrl, own, plain, sb3
from selfplay_league.checkpoints.uploads.assembly import assemble
from selfplay_league.checkpoints.uploads.layout import Layout, check
from selfplay_league.checkpoints.uploads.screening import SAVE_A_STATE_DICT
from selfplay_league.checkpoints.uploads.target import Recognised, shapes_of
from selfplay_league.checkpoints.uploads.weights import Weights, listed
from selfplay_league.core.errors import BadInput
from selfplay_league.core.libraries import LIBRARIES
from selfplay_league.core.records import parse


def recognise(weights: Weights, notes: list[str]) -> Recognised:
    if weights.manifest is not None:
        return _described(weights)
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
    if not found:
        layout = plain.recognise(inner, notes)
        found = _laid_out(layout, inner) if layout else None
    if found:
        if prefix:
            notes.append(f"removed `{prefix}` from the names")
        return found
    shapes = listed(f"{name} {list(each.shape)}" for name, each in weights.tensors.items())
    advice = "export it to ONNX, or send it as source with `selfplay pack`"
    if weights.modules:
        advice += f", for which {SAVE_A_STATE_DICT} gives the state dict"
    raise BadInput(
        f"we do not know the network that has {shapes}; if that is several networks, "
        f"set `key` to the prefix of one, and otherwise {advice}"
    )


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
    layout = sb3.recognise(weights, notes) or cleanrl.recognise(weights, notes)
    return _laid_out(layout, weights) if layout else None


def _laid_out(layout: Layout, weights: Weights) -> Recognised:
    check(layout, weights.tensors)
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
