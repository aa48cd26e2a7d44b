"""From an architecture to a network with fresh weights."""

from pkgutil import resolve_name

from selfplay_league.core.architecture import Architecture
from selfplay_league.core.foreign import Exported, Graph, Layers
from selfplay_league.core.libraries import NETWORK_KINDS
from selfplay_league.core.plugins import NO_PLUGIN, Plugin
from selfplay_league.networks.foreign.exported import ExportedNetwork
from selfplay_league.networks.foreign.graph import GraphNetwork
from selfplay_league.networks.foreign.layers import LayersNetwork
from selfplay_league.networks.masks import Masks
from selfplay_league.networks.network import Network
from selfplay_league.networks.standard import StandardNetwork


def build_network(architecture: Architecture, plugin: Plugin = NO_PLUGIN) -> Network:
    network = _of_family(architecture, plugin)
    if architecture.masks:
        network.masks = Masks(architecture, plugin)
    return network.eval()


def _of_family(architecture: Architecture, plugin: Plugin) -> Network:
    match architecture.family:
        case "standard":
            return StandardNetwork(architecture, plugin)
        case family if family in NETWORK_KINDS:
            network: Network = resolve_name(NETWORK_KINDS[family].networks[family])(architecture)
            return network
        case "foreign" if isinstance(architecture.foreign, Layers):
            return LayersNetwork(architecture, architecture.foreign)
        case "foreign" if isinstance(architecture.foreign, Graph):
            return GraphNetwork(architecture, architecture.foreign)
        case "foreign" if isinstance(architecture.foreign, Exported):
            return ExportedNetwork(architecture, architecture.foreign)
    raise ValueError("a foreign network needs its description")
