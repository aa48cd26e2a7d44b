"""The network in a file that `selfplay download` wrote. Nothing in the file is executed."""

from selfplay_league.checkpoints.checkpoint import restore_described
from selfplay_league.checkpoints.manifest import Manifest
from selfplay_league.checkpoints.submission import is_submission
from selfplay_league.checkpoints.uploads.contents import open_contents
from selfplay_league.checkpoints.uploads.formats import container_of
from selfplay_league.checkpoints.uploads.weights import find_weights
from selfplay_league.core.errors import BadInput
from selfplay_league.core.plugins import Plugin
from selfplay_league.core.records import parse
from selfplay_league.networks.network import Network

_NOT_OURS = (
    "it does not say which game it plays, or how; post it to a league, and download its snapshot"
)


def read_download(data: bytes, plugin: Plugin) -> tuple[Network, Manifest]:
    """From a checkpoint, a state dict or an ONNX export."""
    if is_submission(data):
        raise BadInput(
            "it is source, which runs only confined; play it in a league, or with "
            "`selfplay rank --allow-source`"
        )
    if container_of(data) == "onnx":
        return _read_export(data)
    weights = find_weights(open_contents(data), key=None, ignore=None, notes=[])
    if weights.manifest is None:
        raise BadInput(_NOT_OURS)
    manifest = parse(Manifest, weights.manifest, "the checkpoint's manifest")
    if (module := manifest.architecture.module) and not plugin.names("network"):
        raise BadInput(f"its network {module!r} is in a plugin; say which with `plugin`")
    return restore_described(manifest, weights.tensors, plugin), manifest


def _read_export(data: bytes) -> tuple[Network, Manifest]:
    from selfplay_league.checkpoints.onnx_export.reading import read_export  # slow to import
    from selfplay_league.networks.foreign.runtime import parse_model

    found = read_export(parse_model(data))
    if found is None:
        raise BadInput(_NOT_OURS)
    return found
