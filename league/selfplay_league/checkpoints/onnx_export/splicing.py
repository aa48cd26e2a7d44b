"""An uploaded ONNX graph, between what the league does before it and after it."""

from collections.abc import Mapping, Sequence

import numpy as np
import onnx
import onnx.compose
import onnx.inliner
import onnx.version_converter
import torch

from selfplay_league.checkpoints.onnx_export import tracing
from selfplay_league.checkpoints.onnx_export.tracing import Tensors
from selfplay_league.core.foreign import Graph
from selfplay_league.networks.foreign.exported import LEGAL
from selfplay_league.networks.foreign.graph import GraphNetwork
from selfplay_league.networks.foreign.outputs import width_of
from selfplay_league.networks.foreign.runtime import parse_model

_SCORES = "scores"


def spliced_network(
    network: GraphNetwork, graph: Graph, example: Tensors, names: Sequence[str]
) -> onnx.ModelProto:
    actions = network.architecture.actions
    width = width_of(graph.meaning, actions)
    assert width is not None  # or the upload would have been rejected
    feeds = [f"feed_{place}" for place in range(len(graph.ports))]

    def before(given: Tensors) -> Tensors:
        legal, _ = tracing.legal_and_memory(given)
        return dict(zip(feeds, network.port_values(given, legal), strict=True))

    def after(given: Tensors) -> Tensors:
        output = network.output_of(given[_SCORES], *tracing.legal_and_memory(given))
        return tracing.named_outputs(actions, output)

    rows = len(next(iter(example.values())))
    masks = {LEGAL: example[LEGAL]} if LEGAL in example else {}
    uploaded = parse_model(network.graph.numpy().tobytes())
    stages = {
        "before/": tracing.traced(network, before, example, feeds),
        "uploaded/": onnx.inliner.inline_local_functions(uploaded),
        "after/": tracing.traced(
            network, after, {_SCORES: torch.ones(rows, width), **masks}, names
        ),
    }

    node = onnx.helper.make_node
    links = {
        "before/": [node("Identity", [name], [f"before/{name}"]) for name in example],
        "uploaded/": [
            node("Cast", [f"before/{feed}"], [f"uploaded/{port.name}"], to=element_type(port.dtype))
            for feed, port in zip(feeds, graph.ports, strict=True)
        ],
        "after/": [
            node("Constant", [], ["score_rows"], value_ints=[-1, width]),
            node("Reshape", [f"uploaded/{graph.output}", "score_rows"], [_SCORES]),
            node("Cast", [_SCORES], [f"after/{_SCORES}"], to=onnx.TensorProto.FLOAT),
            *(node("Identity", [name], [f"after/{name}"]) for name in masks),
        ],
    }
    model = _chained(stages, links)
    model.graph.node.extend(node("Identity", [f"after/{name}"], [name]) for name in names)
    return model


def element_type(dtype: str) -> int:
    return int(onnx.helper.np_dtype_to_tensor_dtype(np.dtype(dtype)))


def _chained(
    stages: Mapping[str, onnx.ModelProto], links: Mapping[str, Sequence[onnx.NodeProto]]
) -> onnx.ModelProto:
    """Each stage's names get its key as a prefix, and its `links` come before it."""
    opset = max(map(_opset, stages.values()))
    model = onnx.ModelProto(ir_version=max(stage.ir_version for stage in stages.values()))
    model.opset_import.add(domain="", version=opset)
    for prefix, stage in stages.items():
        if _opset(stage) < opset:
            stage = onnx.version_converter.convert_version(stage, opset)
        graph = onnx.compose.add_prefix_graph(stage.graph, prefix)
        model.graph.node.extend([*links[prefix], *graph.node])
        model.graph.initializer.extend(graph.initializer)
    return model


def _opset(model: onnx.ModelProto) -> int:
    return int(max(each.version for each in model.opset_import if each.domain in ("", "ai.onnx")))
