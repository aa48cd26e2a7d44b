"""A downloaded checkpoint, in the formats that other programs read."""

from selfplay_league.checkpoints import tensor_file
from selfplay_league.checkpoints.checkpoint import read_checkpoint, write_state_dict
from selfplay_league.checkpoints.submission import is_submission
from selfplay_league.core.errors import BadInput
from selfplay_league.core.plugins import NO_PLUGIN, load_plugin
from selfplay_league.networks.network import Network


def as_state_dict(checkpoint: bytes, plugin: str | None) -> bytes:
    network, game = _network_and_game(checkpoint, plugin)
    return write_state_dict(network, game)


def as_onnx(checkpoint: bytes, plugin: str | None) -> tuple[bytes, str]:
    """The model, and what it says of its inputs and outputs."""
    from selfplay_league.checkpoints.onnx_export.description import describe
    from selfplay_league.checkpoints.onnx_export.writing import write_onnx

    network, game = _network_and_game(checkpoint, plugin)
    return write_onnx(network, game), describe(network, game)


def _network_and_game(checkpoint: bytes, plugin: str | None) -> tuple[Network, str]:
    if is_submission(checkpoint):
        raise BadInput(
            "it is source and weights, which only our format holds; download it as it is"
        )
    match tensor_file.read_record(checkpoint):
        case {"architecture": {"module": str(module)}} if not plugin:
            raise BadInput(f"its network {module!r} is in a plugin; say which with --plugin")
    network, manifest = read_checkpoint(checkpoint, load_plugin(plugin) if plugin else NO_PLUGIN)
    return network, manifest.game
