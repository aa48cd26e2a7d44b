"""From an architecture to a network with fresh weights."""

from selfplay_league.checkpoints.foreign import Graph, Layers
from selfplay_league.checkpoints.manifest import Architecture
from selfplay_league.plugins import NO_PLUGIN, Plugin
from selfplay_league.policies.foreign.graph import GraphNetwork
from selfplay_league.policies.foreign.layers import LayersNetwork
from selfplay_league.policies.network import Network
from selfplay_league.policies.nmmo.lean import LeanNetwork
from selfplay_league.policies.nmmo.starter_kit import StarterKit
from selfplay_league.policies.standard import StandardNetwork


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
