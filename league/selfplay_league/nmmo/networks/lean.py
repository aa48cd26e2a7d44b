"""Our own network for Neural MMO: small, with every input about as large as 1."""

import math
from collections.abc import Mapping
from functools import cache
from typing import Annotated

import torch
from pydantic import Field
from torch import Tensor, nn
from torch.nn import functional

from selfplay_league.core.architecture import Architecture
from selfplay_league.core.records import Form, parse
from selfplay_league.core.settings import Width
from selfplay_league.networks.body import fully_connected, initialise
from selfplay_league.networks.distribution import Distribution
from selfplay_league.networks.memory import Memory
from selfplay_league.networks.network import HostInputs, Network, NetworkOutput
from selfplay_league.networks.transfers import constant
from selfplay_league.nmmo import columns
from selfplay_league.nmmo.columns import ENTITY, ITEM, TILE, table_of
from selfplay_league.nmmo.networks import dense, rows
from selfplay_league.nmmo.networks.residual import ResidualBlock
from selfplay_league.nmmo.networks.rows import Rows

_ROW = 32  # the width of an entity's, an item's or a task's vector
_MAP = 64
_PLANES = (
    columns.IMPASSABLE,
    columns.WATER,
    columns.FOOD,
    *((each,) for each in columns.RESOURCES),
)
_NEAR = 2  # tiles this close are given to the trunk as they are
_REACHES = (1.0, 2.5, 6.0)
_PLACE = slice(ENTITY["row"], ENTITY["col"] + 1)
_VITALS = slice(ENTITY["health"], ENTITY["water"] + 1)
_NAME_COLUMNS = (ENTITY["id"], ENTITY["attacker_id"])  # which are no amounts
_BIT_VALUES = (1, 2, 4, 8, 16, 32, 64)  # of a message
# How many numbers `_features` makes of a row.
_ADDED_TO_ENTITY = 2 + 2 + 3 + 4  # its offset, that offset's size, its vitals and its flags
_ITEM_FEATURES = columns.ITEM_TYPES + len(ITEM) - ITEM["level"]
_MESSAGE_FEATURES = 2 + 1 + len(_BIT_VALUES)


class LeanOptions(Form):
    """`network.options`"""

    tile_blocks: Annotated[int, Field(ge=0, le=16)] = 0
    """Residual blocks of convolutions over the tiles."""
    tile_channels: Width = 16
    """Inside each of those blocks."""


def _squashed(values: Tensor) -> Tensor:
    return values.float().clamp(min=0).log1p() / 3


@cache
@torch.inference_mode(False)
def _tile_filters(side: int, device: torch.device) -> tuple[Tensor, Tensor]:
    """`[materials, planes]`, and `[tiles, readings]` that each weigh the tiles of one plane.

    A reading is one near tile, or all that lies in one direction, fading with distance. A network
    could learn these, but not in the minutes that a laptop has.
    """
    planes = torch.tensor(
        [[each in plane for plane in _PLANES] for each in range(columns.MATERIALS)]
    )
    along_side = torch.arange(side) - side // 2
    offsets = torch.cartesian_prod(along_side, along_side).float()
    distance = offsets.abs().sum(dim=1, keepdim=True)
    near = torch.eye(side**2)[:, distance[:, 0] <= _NEAR]
    ahead = (offsets @ torch.tensor(columns.MOVES[:4]).float().T / distance.clamp(min=1)).relu()
    fields = [ahead * (-distance / reach).exp() for reach in _REACHES]
    readings = torch.cat([near, *(4 * field / field.sum(dim=0) for field in fields)], dim=1)
    return planes.float().to(device), readings.to(device)


class LeanNetwork(Network):
    def __init__(self, architecture: Architecture) -> None:
        super().__init__(architecture)
        own = parse(LeanOptions, architecture.options, "network.options")
        shapes = {name: leaf.shape for name, leaf in architecture.inputs.items()}
        tiles, tile_columns = shapes["Tile"]
        self._side = math.isqrt(tiles)
        steps = [abs(place - self._side // 2) for place in range(self._side)]
        near = sum(down + across <= _NEAR for down in steps for across in steps)
        readings = near + 4 * len(_REACHES)
        entity = shapes["Entity"][1] + _ADDED_TO_ENTITY
        self.tiles = nn.Linear(len(_PLANES) * tiles, _MAP)
        self.task = nn.Linear(shapes["Task"][0], _ROW)
        inputs = {
            "Entity": entity,
            "Inventory": _ITEM_FEATURES,
            "Market": _ITEM_FEATURES,
            "Communication": _MESSAGE_FEATURES,
        }
        self.tables = nn.ModuleDict(
            {name: nn.Linear(inputs[name], _ROW) for name in sorted(inputs) if name in shapes}
        )
        fog = readings if tile_columns > 3 else 0
        surroundings = len(_PLANES) * readings + _MAP + fog
        own_features = entity + 2 + 1  # and the seat's place, and the tick
        task_and_tables = _ROW * (1 + len(self.tables))
        width = surroundings + own_features + task_and_tables
        self.trunk = fully_connected(width, architecture.hidden, architecture.layer_norm)
        for layer in self.modules():
            if isinstance(layer, nn.Linear):
                initialise(layer, math.sqrt(2))
        initialise(self.tiles, 0.1)
        self.tile_blocks = nn.Sequential(
            *(ResidualBlock(len(_PLANES), own.tile_channels) for _ in range(own.tile_blocks))
        )

        width = architecture.hidden[-1]
        self.memory = None
        if architecture.memory != "none":
            self.memory = Memory(architecture.memory, width, architecture.memory_width)
            self.memory_size = self.memory.size
            width += architecture.memory_width
        actions = architecture.actions
        heads = [
            nn.Linear(width, _ROW if table_of(label) else options)
            for label, options in zip(actions.labels, actions.choices, strict=True)
        ]
        self.heads = nn.ModuleList(heads)
        self.critic = nn.Linear(width, 1)
        for layer in (*heads, self.critic):
            initialise(layer, 0.01)

    def forward(
        self,
        observation: Mapping[str, Tensor],
        legal: Tensor,
        memory: Tensor,
        present: Tensor | None = None,
        host: HostInputs | None = None,
    ) -> NetworkOutput:
        host = host or HostInputs.downloaded(observation, legal)
        own = rows.own_row(observation["Entity"], observation["AgentId"])
        tick = observation["CurrentTick"]
        tables = {name: observation[name] for name in self.tables}

        def encode(table: str, chosen: Rows) -> Tensor:
            features = _features(
                table, chosen.values, own[chosen.decisions], tick[chosen.decisions]
            )
            vectors: Tensor = self.tables[table](features)
            return vectors.relu()

        with self.reduced_precision():
            parts = self._situation(observation["Tile"], own, tick)
            parts.append(rows.encode_distinct(self._task, observation["Task"]))
            for name, table in tables.items():
                chosen = rows.rows_where(table, rows.filled(host, name))
                count = self.tensor(chosen.counts[:, None])
                total = rows.summed(chosen, encode(name, chosen), len(table))
                parts.append(total * (count + 3).rsqrt())
            hidden = self.trunk(torch.cat(parts, dim=1))
        hidden, memory = self._with_memory(hidden.float(), memory, present)
        actions = self.architecture.actions
        logits = rows.head_logits(actions, list(self.heads), hidden, host, tables, encode)
        distribution = Distribution(actions, logits, hidden.new_zeros(0), legal)
        return NetworkOutput(distribution, self.critic(hidden).squeeze(1), memory)

    def traceable(
        self, observation: Mapping[str, Tensor], legal: Tensor, memory: Tensor
    ) -> NetworkOutput:
        observation = dense.widened(observation)
        own = rows.own_row(observation["Entity"], observation["AgentId"])
        tick = observation["CurrentTick"]
        parts = self._situation(observation["Tile"], own, tick)
        parts.append(self._task(observation["Task"]))
        vectors = {}
        for name, layer in self.tables.items():
            table = observation[name]
            places = self.architecture.inputs[name].shape[0]
            own_by_row = own[:, None].expand(-1, places, -1).flatten(0, 1)
            tick_by_row = tick[:, None].expand(-1, places).flatten()
            features = _features(name, table.flatten(0, 1), own_by_row, tick_by_row)
            vectors[name] = layer(features).relu().reshape(-1, places, _ROW)
            filled = dense.filled(table).float()
            parts.append((vectors[name] * filled).sum(dim=1) * (filled.sum(dim=1) + 3).rsqrt())
        hidden, memory = self._with_memory(self.trunk(torch.cat(parts, dim=1)), memory, None)
        actions = self.architecture.actions
        logits = dense.head_logits(actions, list(self.heads), hidden, vectors)
        distribution = Distribution(actions, logits, hidden.new_zeros(0), legal)
        return NetworkOutput(distribution, self.critic(hidden).squeeze(1), memory)

    def _situation(self, tiles: Tensor, own: Tensor, tick: Tensor) -> list[Tensor]:
        return [
            *self._surroundings(tiles),
            _features("Entity", own, own, tick),
            own[:, _PLACE] / 80 - 1,
            _squashed(tick[:, None]),
        ]

    def _with_memory(
        self, hidden: Tensor, memory: Tensor, present: Tensor | None
    ) -> tuple[Tensor, Tensor]:
        if self.memory is None:
            return hidden, memory
        recalled, memory = self.memory(hidden, memory, present)
        return torch.cat([hidden, recalled], dim=1), memory

    def _surroundings(self, tiles: Tensor) -> list[Tensor]:
        kinds, readings = _tile_filters(self._side, tiles.device)
        planes = functional.embedding(tiles[:, :, TILE["material_id"]].long(), kinds)
        if self.tile_blocks:
            # With its planes last in memory, torch 2.13's GroupNorm crashes in the backward pass.
            by_plane = planes.transpose(1, 2).contiguous()
            grid = by_plane.view(-1, len(_PLANES), self._side, self._side)
            planes = self.tile_blocks(grid).flatten(2).transpose(1, 2)
        parts = [
            (planes.transpose(1, 2) @ readings).flatten(1),
            self.tiles(planes.flatten(1)).relu(),
        ]
        if tiles.shape[2] > 3:
            parts.append((tiles[:, :, 3] / 8).tanh() @ readings)
        return parts

    def _task(self, vectors: Tensor) -> Tensor:
        """Embeddings come in every size, so each is brought to one length."""
        encoded: Tensor = self.task(4 * functional.normalize(vectors, dim=1))
        return encoded


def _features(table: str, values: Tensor, own: Tensor, tick: Tensor) -> Tensor:
    """`[rows, features]`. `own` and `tick` are those of the seat that sees each row."""
    if table == "Communication":  # id, row, column, message
        offset = (values[:, 1:3] - own[:, _PLACE]) / 16
        bits = values[:, 3:] // constant(_BIT_VALUES, values.dtype, values.device) % 2
        is_own = values[:, :1] == own[:, :1]
        return torch.cat([offset.tanh(), is_own.float(), bits.float()], dim=1)
    if table != "Entity":
        kind = functional.one_hot(values[:, ITEM["type_id"]].long(), columns.ITEM_TYPES)
        return torch.cat([kind.float(), _squashed(values[:, ITEM["level"] :])], dim=1)
    ids = values[:, ENTITY["id"]]
    offset = (values[:, _PLACE] - own[:, _PLACE]) / 4
    fought = values[:, ENTITY["latest_combat_tick"]]
    flags = [
        ids > 0,
        ids == own[:, ENTITY["attacker_id"]],
        values[:, ENTITY["attacker_id"]] != 0,
        (fought > 0) & (tick - fought < 3),
    ]
    is_amount = tuple(column not in _NAME_COLUMNS for column in range(values.shape[1]))
    numbers = _squashed(values) * constant(is_amount, torch.float32, values.device)
    vitals = values[:, _VITALS] / 25 - 2
    marks = torch.stack(flags, dim=1).float()
    return torch.cat([numbers, offset, offset.abs(), vitals, marks], dim=1)
