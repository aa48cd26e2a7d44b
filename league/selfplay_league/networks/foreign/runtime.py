"""Running an ONNX model that nobody vouches for: arithmetic only, in bounded memory and time."""

import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cache
from typing import Any

import numpy as np
import onnx
import onnxruntime
from numpy.typing import NDArray

from selfplay_league.core.errors import BadInput
from selfplay_league.core.foreign import Graph, Port

_MEMORY = 4 << 30  # for the intermediate values of all the models in one process
_SECONDS = 30
_MOST_ROWS = 256
_FATAL_ONLY = 4
_RANDOM = ("Random", "Multinomial", "Bernoulli")
_UNBOUNDED = ("Loop", "Scan", "SequenceMap", "RegexFullMatch", "ImageDecoder")
_REMARKS = ("doc_string", "metadata_props", "producer_name", "producer_version", "model_version")

Arrays = Mapping[str, NDArray[Any]]


def parse_model(data: bytes) -> onnx.ModelProto:
    """As yet unchecked."""
    try:
        model = onnx.load_model_from_string(data)
    except Exception:  # protobuf's error, which onnx does not export
        raise BadInput("the ONNX file is cut off or damaged") from None
    if not model.graph.output or not model.opset_import:
        raise BadInput("the ONNX file is cut off or damaged: it has no outputs or no opset")
    return model


def check_model(model: onnx.ModelProto) -> None:
    """Refuse one that holds anything that we would not run."""
    own = {(function.domain, function.name) for function in model.functions}
    for part in parts_of(model):
        if isinstance(part, onnx.TensorProto) and (part.external_data or part.data_location):
            raise BadInput(
                f"the ONNX file keeps {part.name!r:.80} in another file; export it as one file "
                "(in torch.onnx.export, external_data=False)"
            )
        if isinstance(part, onnx.NodeProto):
            _check_operator(part, own)


def bare_bytes(model: onnx.ModelProto) -> bytes:
    """Without its remarks, which hold the exporter's version and its user's paths."""
    bare = onnx.ModelProto()
    bare.CopyFrom(model)
    for part in list(parts_of(bare)):
        for field in _REMARKS:
            if hasattr(part, field):
                part.ClearField(field)
    data: bytes = bare.SerializeToString(deterministic=True)
    return data


def parts_of(message: Any) -> Iterator[Any]:
    """Every message inside this one, so that nothing hides in a branch or an attribute."""
    yield message
    for field in message.DESCRIPTOR.fields:
        if field.message_type:
            value = getattr(message, field.name)
            if not hasattr(value, "DESCRIPTOR"):
                for each in value:
                    yield from parts_of(each)
            elif message.HasField(field.name):
                yield from parts_of(value)


def _check_operator(node: onnx.NodeProto, own: set[tuple[str, str]]) -> None:
    name = str(node.op_type)
    is_standard = node.domain in ("", "ai.onnx") and onnx.defs.has(name)
    if not is_standard and (node.domain, name) not in own:
        raise BadInput(
            f"the ONNX file uses the custom operator {node.domain!s:.80}::{name:.80}; "
            "export it with standard operators only"
        )
    if name.startswith(_RANDOM):
        raise BadInput(
            f"the ONNX file draws random numbers ({name}), so its matches could not be replayed; "
            "export the logits, or the deterministic action"
        )
    if name in _UNBOUNDED:
        raise BadInput(f"the ONNX file uses {name}, whose running time has no bound")


class Session:
    def __init__(self, data: bytes) -> None:
        check_model(parse_model(data))
        _set_up()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        options.log_severity_level = _FATAL_ONLY
        options.add_session_config_entry("session.use_env_allocators", "1")
        options.add_session_config_entry("session.load_model_format", "ONNX")
        try:
            self._session = onnxruntime.InferenceSession(
                data, options, ["CPUExecutionProvider"], enable_fallback=False
            )
        except Exception as error:  # onnxruntime's errors have no base of their own
            raise BadInput(f"the ONNX model cannot be loaded: {error!s:.400}") from None

    def rows(
        self, graph: Graph, arrays: Sequence[NDArray[Any]], names: Sequence[str]
    ) -> list[NDArray[Any] | None]:
        """Each output as `[rows, width]`, or None if it does not have numbers for every row."""

        def inputs_at(places: NDArray[Any]) -> Arrays:
            pairs = zip(graph.ports, arrays, strict=True)
            return {port.name: _port_input(port, array, places) for port, array in pairs}

        return self._run(inputs_at, len(arrays[0]), graph.batch, names)

    def named_rows(self, given: Arrays, names: Sequence[str]) -> list[NDArray[Any] | None]:
        """The same for a model that takes any batch, and these arrays as they are."""

        def inputs_at(places: NDArray[Any]) -> Arrays:
            return {name: array[places] for name, array in given.items()}

        return self._run(inputs_at, len(next(iter(given.values()))), None, names)

    def _run(
        self,
        inputs_at: Callable[[NDArray[Any]], Arrays],
        rows: int,
        batch: int | None,
        names: Sequence[str],
    ) -> list[NDArray[Any] | None]:
        size = batch or _MOST_ROWS
        run = onnxruntime.RunOptions()
        run.log_severity_level = _FATAL_ONLY
        alarm = threading.Timer(_SECONDS, setattr, (run, "terminate", True))
        alarm.start()
        chunks = []
        try:
            for start in range(0, rows, size):
                # A fixed batch is filled up with copies of the last row.
                stop = start + size if batch else min(rows, start + size)
                places = np.arange(start, stop)
                found = self._session.run(list(names), inputs_at(places), run)
                chunks.append([_by_row(output, len(places)) for output in found])
        except Exception as error:
            cause = f"it takes more than {_SECONDS} seconds" if run.terminate else str(error)
            raise BadInput(f"the ONNX model cannot be run: {cause:.400}") from None
        finally:
            alarm.cancel()
        return [_joined(parts, rows) for parts in zip(*chunks, strict=True)]


def _port_input(port: Port, array: NDArray[Any], places: NDArray[Any]) -> NDArray[Any]:
    if port.batched:
        return array.take(places, 0, mode="clip").reshape(-1, *port.shape)
    return array.take(places[:1], 0, mode="clip").reshape(port.shape)


def _by_row(output: object, rows: int) -> NDArray[Any] | None:
    if not isinstance(output, np.ndarray) or output.dtype.kind not in "biuf" or not output.size:
        return None
    return output.reshape(rows, -1) if rows == 1 or output.shape[:1] == (rows,) else None


def _joined(parts: Sequence[NDArray[Any] | None], rows: int) -> NDArray[Any] | None:
    whole = [part for part in parts if part is not None]
    if len(whole) < len(parts) or len({part.shape[1] for part in whole}) > 1:
        return None
    return np.concatenate(whole)[:rows]


@cache
def _set_up() -> None:
    onnxruntime.disable_telemetry_events()
    where = onnxruntime.OrtMemoryInfo(
        "Cpu", onnxruntime.OrtAllocatorType.ORT_ARENA_ALLOCATOR, 0, onnxruntime.OrtMemType.DEFAULT
    )
    onnxruntime.create_and_register_allocator(where, onnxruntime.OrtArenaCfg({"max_mem": _MEMORY}))
