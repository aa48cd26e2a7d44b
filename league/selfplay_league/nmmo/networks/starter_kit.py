"""The function of the NeurIPS 2023 starter kit's network, under its own parameter names.

The kit embeds every tile, entity and market row for every decision. Most of its layers are linear
and most rows are empty, so the same outputs follow from far less arithmetic.
"""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn import functional

from selfplay_league.core.architecture import Architecture
from selfplay_league.core.errors import BadInput
from selfplay_league.networks.distribution import Distribution
from selfplay_league.networks.memory import Memory
from selfplay_league.networks.network import HostInputs, Network, NetworkOutput
from selfplay_league.networks.transfers import constant, upload
from selfplay_league.nmmo.columns import table_of
from selfplay_league.nmmo.networks import dense, rows
from selfplay_league.nmmo.networks.rows import Rows

HEADS = {
    "Attack.Style": "attack_style",
    "Attack.Target": "attack_target",
    "Buy.MarketItem": "market_buy",
    "Destroy.InventoryItem": "inventory_destroy",
    "Give.InventoryItem": "inventory_give_item",
    "Give.Target": "inventory_give_player",
    "GiveGold.Price": "gold_quantity",
    "GiveGold.Target": "gold_target",
    "Move.Direction": "move",
    "Sell.InventoryItem": "inventory_sell",
    "Sell.Price": "inventory_price",
    "Use.InventoryItem": "inventory_use",
}
_WIDTH = 256
_CODES = 256
_EMBEDDING = 32
_SIDE = 15
_CENTRE = _SIDE**2 // 2
_TABLES = ("Entity", "Inventory", "Market")
# The kit multiplies where it meant to divide, and its weights have learned to live with that.
_ITEM_SCALES = (10, 10, 10, 100, 100, 100, 40, 40, 40, 100, 100, 100)
# The kit's modules hold these as plain attributes, which a state dict leaves out.
KIT_CONSTANTS: dict[str, Sequence[float]] = {
    "tile_offset": range(0, 3 * _CODES, _CODES),
    "player_offset": range(0, 31 * _CODES, _CODES),
    "item_offset": range(0, 16 * _CODES, _CODES),
    "discrete_offset": (2, 0),
    "continuous_scale": [1 / scale for scale in _ITEM_SCALES],
}


def _codes(values: Tensor) -> Tensor:
    return values.long().clamp(0, _CODES - 1)


class _Tiles(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.embedding = nn.Embedding(3 * _CODES, _EMBEDDING)
        self.tile_conv_1 = nn.Conv2d(3 * _EMBEDDING, 32, 3)
        self.tile_conv_2 = nn.Conv2d(32, 8, 3)
        self.tile_fc = nn.Linear(8 * 11 * 11, _WIDTH)

    def forward(self, tiles: Tensor, host_tiles: NDArray[Any]) -> Tensor:
        """The first convolution is the sum of one over places and one over materials."""
        distinct = tiles[:1] if _same_places(host_tiles) else tiles
        places = distinct[:, :, :2] - distinct[:, _CENTRE, None, :2] + _SIDE // 2
        by_place, by_material = torch.split(self.tile_conv_1.weight, 2 * _EMBEDDING, dim=1)
        grid = self.embedding(_codes(places) + constant((0, _CODES), torch.long, tiles.device))
        first = functional.conv2d(_planes(grid), by_place, self.tile_conv_1.bias)

        # There are fewer materials than channels, so the embedding is folded into the kernel.
        materials = _codes(tiles[:, :, 2:3])
        highest = max(0, int(host_tiles[:, :, 2].max()))
        known = self.embedding.weight[2 * _CODES :][: highest + 1]
        kernel = torch.einsum("oerc,me->omrc", by_material, known)
        one_hot = known.new_zeros(*materials.shape[:2], len(known)).scatter_(2, materials, 1)
        first = functional.conv2d(_planes(one_hot), kernel).add_(first).relu_()
        return self._after(first)

    def traceable(self, tiles: Tensor) -> Tensor:
        places = tiles[:, :, :2] - tiles[:, _CENTRE, None, :2] + _SIDE // 2
        codes = _codes(torch.cat([places, tiles[:, :, 2:3]], dim=2))
        starts = constant((0, _CODES, 2 * _CODES), torch.long, tiles.device)
        return self._after(self.tile_conv_1(_planes(self.embedding(codes + starts))).relu())

    def _after(self, first: Tensor) -> Tensor:
        vector: Tensor = self.tile_fc(self.tile_conv_2(first).relu_().flatten(1))
        return vector.relu()


def _same_places(tiles: NDArray[Any]) -> bool:
    """Whether all see the same places around their own, as every living seat does."""
    for axis in (0, 1):
        offsets = tiles[:, :, axis] - tiles[:, _CENTRE, None, axis]
        if (offsets != offsets[0]).any():
            return False
    return True


def _planes(tiles: Tensor) -> Tensor:
    return tiles.reshape(tiles.shape[0], _SIDE, _SIDE, -1).permute(0, 3, 1, 2)


class _Entities(nn.Module):
    def __init__(self, columns: int) -> None:
        super().__init__()
        self.embedding = nn.Embedding(columns * _CODES, _EMBEDDING)
        self.agent_fc = nn.Linear(columns * _EMBEDDING, _WIDTH)
        self.my_agent_fc = nn.Linear(columns * _EMBEDDING, _WIDTH)

    def features(self, entities: Tensor) -> Tensor:
        starts = _CODES * torch.arange(entities.shape[1], device=entities.device)
        joined: Tensor = self.embedding(_codes(entities) + starts).flatten(1)
        return joined


class _Items(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.embedding = nn.Embedding(_CODES, _EMBEDDING)
        self.fc = nn.Linear(2 * _EMBEDDING + len(_ITEM_SCALES), _WIDTH)

    def features(self, items: Tensor) -> Tensor:
        kinds = self.embedding(_codes(torch.stack([items[:, 1] + 2, items[:, 14]], dim=1)))
        numbers = torch.cat([items[:, 3:14], items[:, 15:]], dim=1).float()
        scales = constant(_ITEM_SCALES, numbers.dtype, numbers.device)
        return torch.cat([kinds.flatten(1), numbers * scales], dim=1)


class _Layer(nn.Module):
    def __init__(self, inputs: int) -> None:
        super().__init__()
        self.fc = nn.Linear(inputs, _WIDTH)


class _KitModules(nn.Module):
    def __init__(self, architecture: Architecture) -> None:
        super().__init__()
        shapes = {name: leaf.shape for name, leaf in architecture.inputs.items()}
        self.tile_encoder = _Tiles()
        self.player_encoder = _Entities(shapes["Entity"][1])
        self.item_encoder = _Items()
        self.inventory_encoder = _Layer(shapes["Inventory"][0] * _WIDTH)
        self.market_encoder = _Layer(_WIDTH)
        self.task_encoder = _Layer(shapes["Task"][0])
        self.proj_fc = nn.Linear(5 * _WIDTH, _WIDTH)
        layers = {
            name: nn.Linear(_WIDTH, _WIDTH if table_of(label) else options)
            for (label, name), options in zip(
                HEADS.items(), architecture.actions.choices, strict=True
            )
        }
        self.heads = list(layers.values())
        self.action_decoder = nn.ModuleDict({"layers": nn.ModuleDict(layers)})
        self.value_head = nn.Linear(_WIDTH, 1)

    def forward(self, observation: Mapping[str, Tensor], host: HostInputs) -> Tensor:
        players = self.player_encoder
        own = players.features(rows.own_row(observation["Entity"], observation["AgentId"]))
        empty = self.item_encoder.features(torch.zeros_like(observation["Inventory"][0, :1]))
        parts = [
            self.tile_encoder(observation["Tile"], host.observation["Tile"][host.rows]),
            players.my_agent_fc(own).relu(),
            self._inventory(observation["Inventory"], rows.filled(host, "Inventory"), empty),
            self._market(observation["Market"], rows.filled(host, "Market"), empty),
            rows.encode_distinct(self.task_encoder.fc, observation["Task"]),
        ]
        hidden: Tensor = self.proj_fc(torch.cat(parts, dim=1))
        return hidden

    def _inventory(self, inventory: Tensor, filled: NDArray[np.bool_], empty: Tensor) -> Tensor:
        """What an empty inventory gives, plus what each item changes."""
        items = self.item_encoder
        layer = self.inventory_encoder.fc
        decisions, places, _ = inventory.shape
        vector: Tensor = layer(items.fc(empty).repeat(1, places)).expand(decisions, -1)
        held = rows.rows_where(inventory, filled)
        changes = functional.linear(items.features(held.values) - empty, items.fc.weight)
        by_place = torch.split(layer.weight, _WIDTH, dim=1)
        _, held_places = np.nonzero(filled)
        order = upload(np.argsort(held_places, kind="stable"), inventory.device)
        for place, there in enumerate(torch.split(order, filled.sum(axis=0).tolist())):
            if len(there):
                change = functional.linear(changes[there], by_place[place])
                vector = vector.index_add(0, held.decisions[there], change)
        return vector

    def _market(self, market: Tensor, filled: NDArray[np.bool_], empty: Tensor) -> Tensor:
        """Both layers are linear, so the mean can be taken before them."""
        items = self.item_encoder
        listed = rows.rows_where(market, filled)
        total = rows.summed(listed, items.features(listed.values) - empty, len(market))
        vector: Tensor = self.market_encoder.fc(items.fc(empty + total / market.shape[1]))
        return vector

    def traceable(self, observation: Mapping[str, Tensor]) -> tuple[Tensor, dict[str, Tensor]]:
        """What `forward` gives, and the vectors of every table's rows, as the kit computes them."""
        vectors = {}
        for name in _TABLES:
            table = observation[name]
            by_row = self._vectors(name, table.flatten(0, 1))
            vectors[name] = by_row.reshape(-1, table.shape[1], _WIDTH)
        empty = self._vectors("Inventory", torch.zeros_like(observation["Inventory"][0, :1]))
        inventory = torch.where(dense.filled(observation["Inventory"]), vectors["Inventory"], empty)
        market = torch.where(dense.filled(observation["Market"]), vectors["Market"], empty)
        players = self.player_encoder
        own = players.features(rows.own_row(observation["Entity"], observation["AgentId"]))
        parts = [
            self.tile_encoder.traceable(observation["Tile"]),
            players.my_agent_fc(own).relu(),
            self.inventory_encoder.fc(inventory.flatten(1)),
            self.market_encoder.fc(market.mean(dim=1)),
            self.task_encoder.fc(observation["Task"]),
        ]
        return self.proj_fc(torch.cat(parts, dim=1)), vectors

    def row_vectors(self, table: str, chosen: Rows) -> Tensor:
        return self._vectors(table, chosen.values)

    def _vectors(self, table: str, values: Tensor) -> Tensor:
        players = self.player_encoder
        items = self.item_encoder
        if table == "Entity":
            features = players.features(values)
            layer = players.agent_fc
        else:
            features = items.features(values)
            layer = items.fc
        vectors: Tensor = layer(features)
        return vectors


class StarterKit(Network):
    """Always in float32: its logits reach 10^4, where bfloat16 has no digits left."""

    def __init__(self, architecture: Architecture) -> None:
        super().__init__(architecture)
        if architecture.options:
            raise BadInput("the starter kit's network takes no network.options")
        tiles = architecture.inputs.get("Tile")
        if architecture.actions.labels != tuple(HEADS) or not tiles or tiles.shape != (225, 3):
            raise BadInput(
                "the starter kit's network needs the 2023 observation and actions: every system "
                "but communication, a vision radius of 7, and no view of the death fog"
            )
        self.policy = _KitModules(architecture)
        self.memory = None
        if architecture.memory != "none":
            self.memory = Memory(architecture.memory, _WIDTH, _WIDTH)
            self.memory_size = self.memory.size

    def forward(
        self,
        observation: Mapping[str, Tensor],
        legal: Tensor,
        memory: Tensor,
        present: Tensor | None = None,
        host: HostInputs | None = None,
    ) -> NetworkOutput:
        policy = self.policy
        actions = self.architecture.actions
        host = host or HostInputs.downloaded(observation, legal)
        hidden = policy(observation, host)
        if self.memory is not None:
            hidden, memory = self.memory(hidden, memory, present)
        tables = {name: observation[name] for name in _TABLES}
        logits = rows.head_logits(actions, policy.heads, hidden, host, tables, policy.row_vectors)
        distribution = Distribution(actions, logits, hidden.new_zeros(0), legal)
        return NetworkOutput(distribution, policy.value_head(hidden).squeeze(1), memory)

    def traceable(
        self, observation: Mapping[str, Tensor], legal: Tensor, memory: Tensor
    ) -> NetworkOutput:
        policy = self.policy
        actions = self.architecture.actions
        hidden, vectors = policy.traceable(dense.widened(observation))
        if self.memory is not None:
            hidden, memory = self.memory(hidden, memory, None)
        logits = dense.head_logits(actions, policy.heads, hidden, vectors)
        distribution = Distribution(actions, logits, hidden.new_zeros(0), legal)
        return NetworkOutput(distribution, policy.value_head(hidden).squeeze(1), memory)
