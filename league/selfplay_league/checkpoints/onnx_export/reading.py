"""An export as a network. Its graph is what plays, so one that was edited plays as edited."""

import json

import onnx
import torch

from selfplay_league.checkpoints.checkpoint import restore_described
from selfplay_league.checkpoints.manifest import Manifest
from selfplay_league.checkpoints.onnx_export.description import ExportRecord
from selfplay_league.checkpoints.tensor_file import KEY
from selfplay_league.core.errors import BadInput
from selfplay_league.core.plugins import NO_PLUGIN
from selfplay_league.core.records import parse
from selfplay_league.networks.foreign.runtime import bare_bytes, check_model
from selfplay_league.networks.network import Network


def read_export(model: onnx.ModelProto) -> tuple[Network, Manifest] | None:
    """None if the model is not one of our exports."""
    text = next((entry.value for entry in model.metadata_props if entry.key == KEY), None)
    if text is None:
        return None
    try:
        fields = json.loads(text)
    except (ValueError, RecursionError):
        raise BadInput(f"the ONNX model's metadata {KEY!r} is not JSON") from None
    record = parse(ExportRecord, fields, "the ONNX model's metadata")
    check_model(model)
    data = bare_bytes(model)
    manifest = record.manifest(len(data))
    graph = torch.frombuffer(bytearray(data), dtype=torch.uint8)
    return restore_described(manifest, {"graph": graph}, NO_PLUGIN), manifest
