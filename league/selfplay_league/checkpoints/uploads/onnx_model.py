"""An ONNX model as one of our networks. What it does not declare is found by trying it."""

import re
from typing import Any

import numpy as np
import onnx
import torch
from numpy.typing import NDArray

from selfplay_league.checkpoints.checkpoint import restore
from selfplay_league.checkpoints.manifest import Manifest
from selfplay_league.checkpoints.onnx_export.reading import read_export
from selfplay_league.checkpoints.uploads.listing import listed
from selfplay_league.checkpoints.uploads.onnx_parts import arrays_outside, playable_part
from selfplay_league.checkpoints.uploads.onnx_ports import ValueInfo, connect
from selfplay_league.checkpoints.uploads.options import UploadOptions
from selfplay_league.checkpoints.uploads.probe import dummy_inputs
from selfplay_league.checkpoints.uploads.recognised import Recognised
from selfplay_league.checkpoints.uploads.remainder import Remainder
from selfplay_league.checkpoints.uploads.target import Target
from selfplay_league.checkpoints.uploads.weights import not_ignored
from selfplay_league.core.errors import BadInput
from selfplay_league.core.foreign import Graph, Meaning
from selfplay_league.core.names import unknown
from selfplay_league.core.records import parse
from selfplay_league.core.spec import Actions
from selfplay_league.networks.foreign.graph import GraphNetwork
from selfplay_league.networks.foreign.outputs import width_of
from selfplay_league.networks.foreign.runtime import Session, bare_bytes, parse_model
from selfplay_league.networks.network import Network

_Q_VALUES = re.compile(r"(^|[^a-z])q(s|_?val(ue)?s?|_?net)?([^a-z]|$)", re.IGNORECASE)
_NO_POLICY = re.compile(r"value|critic|(^|_)vf|log_?p(rob)?$|state|entropy|std", re.IGNORECASE)


def recognise(
    data: bytes, options: UploadOptions, notes: list[str]
) -> tuple[Recognised, Remainder]:
    """The network, and what else the file holds."""
    model = parse_model(data)
    spare = not_ignored(arrays_outside(model), options.ignore, notes)
    if export := read_export(model):
        return _exported(model, *export), Remainder(spare)
    model = playable_part(model, options.onnx_output, notes)
    stored = {each.name for each in model.graph.initializer}
    inputs = [ValueInfo.of(each) for each in model.graph.input if each.name not in stored]
    outputs = [ValueInfo.of(each) for each in model.graph.output]
    recognised = Recognised(
        f"an ONNX graph from {listed(inputs)} to {listed(outputs)}",
        _shapes(model),
        lambda target: _build(model, inputs, [each.name for each in outputs], target),
    )
    return recognised, Remainder(spare, declared_inputs=[each.shape for each in inputs])


def _exported(model: onnx.ModelProto, network: Network, manifest: Manifest) -> Recognised:
    name = f"our own ONNX export, for {manifest.game}"
    return Recognised(name, _shapes(model), lambda _: network, manifest)


def _shapes(model: onnx.ModelProto) -> dict[str, tuple[int, ...]]:
    return {str(each.name): tuple(each.dims) for each in model.graph.initializer}


def _build(
    model: onnx.ModelProto, inputs: list[ValueInfo], names: list[str], target: Target
) -> Network:
    data = bare_bytes(model)
    ports = connect(inputs, target)
    feeds, tensors = target.normalised([feed for port in ports for feed in port.feeds])
    tensors["graph"] = torch.frombuffer(bytearray(data), dtype=torch.uint8)
    rest = iter(feeds)
    ports = [
        port.model_copy(update={"feeds": tuple(next(rest) for _ in port.feeds)}) for port in ports
    ]
    sizes = [each.shape[0] if port.batched else 1 for each, port in zip(inputs, ports, strict=True)]
    fields = {"size": len(data), "ports": ports, "batch": max(sizes) or None}
    graph = parse(Graph, fields | {"output": "", "meaning": "logits"}, "the ONNX model")

    draft = restore(target.architecture(graph, feeds), tensors, target.plugin)
    assert isinstance(draft, GraphNetwork)
    arrays = draft.arrays(*dummy_inputs(draft.architecture))
    session = Session(data)
    graph = graph.model_copy(update={"batch": graph.batch or 1})
    found = dict(zip(names, session.rows(graph, arrays, names), strict=True))
    output, meaning = _choose(found, target)
    if max(sizes):
        target.notes.append(f"its batch size is fixed at {graph.batch}, so it is run in such parts")
    elif _batches(session, graph, arrays, output, found[output]):
        graph = graph.model_copy(update={"batch": None})
    else:
        target.notes.append("it gives other answers for a batch, so it is run a row at a time")

    unit_actions = target.unit_actions(usually=meaning == "gaussian")
    if target.role.actions.ranges and not target.options.action_range:
        scale = (
            "to run from -1 to 1, as RLlib's do" if unit_actions else "to be in the game's units"
        )
        target.notes.append(f"its actions are taken {scale}; set `action_range` to change that")
    chosen = {"output": output, "meaning": meaning, "unit_actions": unit_actions}
    architecture = target.architecture(graph.model_copy(update=chosen), feeds)
    return restore(architecture, tensors, target.plugin)


def _batches(
    session: Session, graph: Graph, arrays: list[NDArray[Any]], output: str, singly: Any
) -> bool:
    """An exporter may declare any batch size, and still have traced the one that it was shown."""
    try:
        [together] = session.rows(graph.model_copy(update={"batch": None}), arrays, [output])
    except BadInput:
        return False
    if together is None or together.shape != singly.shape:
        return False
    with np.errstate(all="ignore"):
        return np.allclose(together, singly, rtol=1e-4, atol=1e-5, equal_nan=True)


def _choose(found: dict[str, NDArray[Any] | None], target: Target) -> tuple[str, Meaning]:
    actions = target.role.actions
    named = target.option("onnx_output")
    stated = target.option("meaning")
    if named and named not in found:
        raise BadInput(unknown("`onnx_output`", named, found))
    offered = {name: each for name, each in found.items() if name == named or not named}
    fitting: dict[str, Meaning] = {}
    for name, values in offered.items():
        if values is not None:
            meaning = stated or _meaning(name, values, actions)
            if values.shape[1] == width_of(meaning, actions):
                fitting[name] = meaning
    if not fitting:
        gives = [
            f"{name} [{'?' if values is None else values.shape[1]}]"
            for name, values in offered.items()
        ]
        hint = f"which as {stated} do not fit" if stated else "but"
        raise BadInput(f"the ONNX model gives {listed(gives)}, {hint} {target} has {actions}")
    likely = [name for name in fitting if _Q_VALUES.search(name) or not _NO_POLICY.search(name)]
    likely = likely or list(fitting)
    if len(likely) > 1:
        raise BadInput(f"the ONNX outputs {listed(likely)} each fit; set `onnx_output` to one")
    [output] = likely
    if not stated:
        target.notes.append(
            f"its output {output!r:.80} is taken for {fitting[output]}; "
            "set `meaning` to change that"
        )
    return output, fitting[output]


def _meaning(name: str, values: NDArray[Any], actions: Actions) -> Meaning:
    if values.dtype.kind != "f" or (actions.ranges and values.shape[1] == actions.width):
        return "actions"
    if actions.ranges:
        return "logits" if actions.choices else "gaussian"
    if _Q_VALUES.search(name):
        return "q_values"
    with np.errstate(all="ignore"):
        sums_up = np.allclose(values.sum(axis=1), len(actions.choices), atol=1e-2)
    return "probabilities" if sums_up and (values >= 0).all() else "logits"
