"""From an architecture to a network with fresh weights."""

from selfplay_league.core.architecture import Architecture
from selfplay_league.core.foreign import Graph, Layers
from selfplay_league.core.plugins import NO_PLUGIN, Plugin
from selfplay_league.networks.foreign.graph import GraphNetwork
from selfplay_league.networks.foreign.layers import LayersNetwork
from selfplay_league.networks.network import Network
from selfplay_league.networks.standard import StandardNetwork
from selfplay_league.nmmo.networks.lean import LeanNetwork
from selfplay_league.nmmo.networks.starter_kit import StarterKit


def build_network(architecture: Architecture, plugin: Plugin = NO_PLUGIN) -> Network:
    match architecture.family:
        case "standard":
            return StandardNetwork(architecture, plugin).eval()
        case "nmmo":
            return LeanNetwork(architecture).eval()
        case "starter_kit":
            return StarterKit(architecture).eval()
        case "foreign" if isinstance(architecture.foreign, Layers):
            return LayersNetwork(architecture, architecture.foreign).eval()
        case "foreign" if isinstance(architecture.foreign, Graph):
            return GraphNetwork(architecture, architecture.foreign).eval()
    raise ValueError("a foreign network needs its description")
