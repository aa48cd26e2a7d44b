"""A network as an ONNX model, which is tried against the network before anyone gets it."""

from collections.abc import Iterable

import numpy as np
import onnx
import torch
from torch import Tensor

from selfplay_league.checkpoints.onnx_export import tracing
from selfplay_league.checkpoints.onnx_export.description import (
    ExportPort,
    ExportRecord,
    describe,
    input_ports,
    output_ports,
)
from selfplay_league.checkpoints.onnx_export.splicing import element_type, spliced_network
from selfplay_league.checkpoints.tensor_file import KEY
from selfplay_league.checkpoints.uploads.probe import dummy_inputs
from selfplay_league.core.errors import BadInput
from selfplay_league.core.foreign import EXPORTER, Graph
from selfplay_league.core.plays import simulations_of
from selfplay_league.networks.foreign import exported
from selfplay_league.networks.foreign.exported import ExportedNetwork
from selfplay_league.networks.foreign.graph import GraphNetwork
from selfplay_league.networks.foreign.runtime import Session, bare_bytes, parse_model
from selfplay_league.networks.network import Network

_INSTEAD = "download it without --onnx, and play it with `load_policy`"
_TRACED_ROWS = 3
_CHECKED_ROWS = (1, 7)


def write_onnx(network: Network, game: str) -> bytes:
    """Or `BadInput` that says why no model can play as the network does, and what to do."""
    _check_exportable(network)
    inputs = input_ports(network)
    outputs = output_ports(network)
    try:
        model = parse_model(bare_bytes(_graph_of(network, inputs, outputs)))
        _check_agrees(Session(model.SerializeToString()), network, outputs)
    except Exception as error:  # torch, onnx and a plugin's network may each raise anything
        hint = ""
        if network.architecture.module:
            hint = (
                "a plugin's `forward` must use operators that ONNX has, take no branch by a "
                "tensor's values, and use `x.shape[0]` for `len(x)`. Otherwise, "
            )
        reason = " ".join(str(error).split())
        raise BadInput(
            f"its network cannot be exported ({reason:.400}); {hint}{_INSTEAD}"
        ) from None
    model.producer_name = EXPORTER
    model.doc_string = describe(network, game)
    declared = [*model.graph.input, *model.graph.output]
    for value, port in zip(declared, inputs + outputs, strict=True):
        value.doc_string = port.meaning
    record = ExportRecord.of(network, game).model_dump_json()
    onnx.helper.set_model_props(model, {KEY: record, "description": model.doc_string})
    data: bytes = model.SerializeToString(deterministic=True)
    return data


def _check_exportable(network: Network) -> None:
    if simulations_of(network.plays):
        raise BadInput(
            f"it plays by `{network.plays}`, and a search needs the game's rules, which no ONNX "
            f"model holds; {_INSTEAD}, or enter its network alone with `selfplay variant LEAGUE "
            "SNAPSHOT greedy`, and export that"
        )
    if masks := network.masks and network.masks.of_plugin:
        raise BadInput(
            f"its plugin's masks ({', '.join(masks)}) are Python functions, which no ONNX model "
            f"holds, and it would play otherwise without them; {_INSTEAD}"
        )
    graph = network.architecture.foreign
    if isinstance(graph, Graph) and graph.batch:
        raise BadInput(
            f"it was uploaded as an ONNX model whose batch size is fixed at {graph.batch}, and an "
            f"export takes any; use the file that was uploaded, or {_INSTEAD}"
        )


def _graph_of(
    network: Network, inputs: list[ExportPort], outputs: list[ExportPort]
) -> onnx.ModelProto:
    example = _made_up_inputs(network, _TRACED_ROWS)
    names = [port.name for port in outputs]
    foreign = network.architecture.foreign
    if isinstance(network, ExportedNetwork):
        model = parse_model(network.graph.numpy().tobytes())
    elif isinstance(network, GraphNetwork) and isinstance(foreign, Graph):
        model = spliced_network(network, foreign, example, names)
    else:
        model = tracing.traced_network(network, example, names)
    # The tracer drops inputs that are not read, and leaves the sizes of some outputs open.
    graph = model.graph
    graph.name = "policy"
    for field in ("input", "output", "value_info"):
        graph.ClearField(field)
    graph.input.extend(_declared(inputs))
    graph.output.extend(_declared(outputs))
    return model


def _declared(ports: Iterable[ExportPort]) -> list[onnx.ValueInfoProto]:
    return [
        onnx.helper.make_tensor_value_info(name, element_type(dtype), ["batch", *shape])
        for name, dtype, shape, _ in ports
    ]


def _made_up_inputs(network: Network, rows: int) -> dict[str, Tensor]:
    architecture = network.architecture
    observation, legal = dummy_inputs(architecture, rows)
    given = {
        name: torch.from_numpy(observation[name].numpy().astype(leaf.dtype))
        for name, leaf in architecture.inputs.items()
    }
    generator = torch.Generator().manual_seed(0)
    if choices := architecture.actions.choices:
        legal = torch.rand(legal.shape, generator=generator) < 0.7
        legal[:, np.cumsum(choices) - 1] = True  # so that every choice has an option
        given[exported.LEGAL] = legal
    if network.memory_size:
        given[exported.MEMORY] = torch.rand(rows, network.memory_size, generator=generator) - 0.5
    return given


@torch.no_grad()
def _check_agrees(session: Session, network: Network, outputs: list[ExportPort]) -> None:
    """A trace keeps to the batch size and the branches that it was shown, and says nothing."""
    # Rounding alone may tip a tie, so `action` is not compared. It follows from the others.
    names = [port.name for port in outputs if port.name != exported.ACTION]
    for rows in _CHECKED_ROWS:
        given = _made_up_inputs(network, rows)
        arrays = {name: tensor.numpy().copy() for name, tensor in given.items()}
        legal, memory = tracing.legal_and_memory(given)
        if network.masks:
            legal = torch.from_numpy(network.masks(arrays, legal.numpy()))
        output = network(given, legal, memory)
        expected = tracing.named_outputs(network.architecture.actions, output)
        for name, found in zip(names, session.named_rows(arrays, names), strict=True):
            wanted = expected[name].reshape(rows, -1).numpy()
            fits = found is not None and found.shape == wanted.shape
            if not (fits and np.allclose(np.asarray(found), wanted, rtol=1e-2, atol=1e-3)):
                raise BadInput(f"in a batch of {rows}, the model gives another `{name}`")
