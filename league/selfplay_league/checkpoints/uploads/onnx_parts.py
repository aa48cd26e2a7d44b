"""The part of an ONNX model that an output needs, and the arrays that no output does."""

import json
from contextlib import suppress

import numpy as np
import onnx

from selfplay_league.checkpoints.tensor_file import KEY
from selfplay_league.checkpoints.uploads.inventory import SavedArray, arrays_in
from selfplay_league.checkpoints.uploads.listing import listed
from selfplay_league.core.errors import BadInput
from selfplay_league.core.names import unknown
from selfplay_league.networks.foreign.runtime import check_model, parts_of

_MOST_OUTPUTS = 32
_FLOATS = (onnx.TensorProto.FLOAT, onnx.TensorProto.DOUBLE, onnx.TensorProto.FLOAT16)


def playable_part(model: onnx.ModelProto, output: str | None, notes: list[str]) -> onnx.ModelProto:
    """The whole model if we can run it, so that naming an output does not change the digest."""
    try:
        check_model(model)
    except BadInput as fault:
        names = [each.name for each in model.graph.output]
        if output and output not in names:
            raise BadInput(unknown("`onnx_output`", output, names)) from None
        if output and _is_playable(part := _part_for(model, output)):
            notes.append(f"kept only what its output {output!r:.80} needs")
            return part
        others = [name for name in names[:_MOST_OUTPUTS] if _is_playable(_part_for(model, name))]
        if others:
            remedy = f"or set `onnx_output` to one that does without: {listed(others)}"
            raise BadInput(f"{fault}, {remedy}") from None
        raise
    return model


def _is_playable(part: onnx.ModelProto) -> bool:
    """An output that reads no input, such as a version number, decides nothing."""
    try:
        check_model(part)
    except BadInput:
        return False
    stored = {each.name for each in part.graph.initializer}
    return any(each.name not in stored for each in part.graph.input)


def _part_for(model: onnx.ModelProto, output: str) -> onnx.ModelProto:
    graph = model.graph
    needed = {output}
    nodes = []
    for node in reversed(graph.node):  # ONNX lists each node after those that it reads
        if needed.intersection(node.output):
            nodes.append(node)
            needed |= _read_by(node)
    part = onnx.ModelProto(
        ir_version=model.ir_version, opset_import=model.opset_import, functions=model.functions
    )
    part.graph.name = "part"
    part.graph.node.extend(reversed(nodes))
    part.graph.input.extend(each for each in graph.input if each.name in needed)
    part.graph.initializer.extend(each for each in graph.initializer if each.name in needed)
    part.graph.output.extend(each for each in graph.output if each.name == output)
    return part


def _read_by(message: object) -> set[str]:
    """A branch of an `If` may read, or give back, any value of the graph around it."""
    names: set[str] = set()
    for part in parts_of(message):
        if isinstance(part, onnx.NodeProto):
            names.update(name for name in part.input if name)
        elif isinstance(part, onnx.GraphProto):
            names.update(each.name for each in part.output)
    return names


def arrays_outside(model: onnx.ModelProto) -> list[SavedArray]:
    """Numbers in the metadata, and stored tensors that nothing reads: both are for the caller."""
    read = _read_by(model.graph)
    found: dict[str, object] = {}
    for tensor in model.graph.initializer:
        is_inside = not (tensor.external_data or tensor.data_location)
        if tensor.name not in read and tensor.data_type in _FLOATS and is_inside:
            with suppress(ValueError, TypeError):
                values = onnx.numpy_helper.to_array(tensor)
                if values.size > 1:  # exporters leave single constants behind
                    found[str(tensor.name)] = np.array(values)
    for entry in model.metadata_props:
        if entry.key == KEY:  # our own exports' record, all of which is used
            continue
        with suppress(ValueError, RecursionError):  # JSON, or numbers with commas between
            values = json.loads(f"[{entry.value!s}]")
            found[str(entry.key)] = values[0] if len(values) == 1 else values
    return list(arrays_in(found))
