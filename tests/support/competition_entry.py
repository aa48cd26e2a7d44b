"""The starter kit's function, computed plainly, in the manner of an entry of 2023.

It is a submission's source: only the confined child can import it.
"""

import nmmo
import pufferlib
import pufferlib.emulation
import pufferlib.models
import torch
from nmmo.entity.entity import EntityState
from torch import nn

ID = EntityState.State.attr_name_to_col["id"]
HEADS = [
    ("attack_style", "Attack", "Style", None),
    ("attack_target", "Attack", "Target", "Entity"),
    ("market_buy", "Buy", "MarketItem", "Market"),
    ("inventory_destroy", "Destroy", "InventoryItem", "Inventory"),
    ("inventory_give_item", "Give", "InventoryItem", "Inventory"),
    ("inventory_give_player", "Give", "Target", "Entity"),
    ("gold_quantity", "GiveGold", "Price", None),
    ("gold_target", "GiveGold", "Target", "Entity"),
    ("move", "Move", "Direction", None),
    ("inventory_sell", "Sell", "InventoryItem", "Inventory"),
    ("inventory_price", "Sell", "Price", None),
    ("inventory_use", "Use", "InventoryItem", "Inventory"),
]


def group(**layers):
    return nn.ModuleDict(layers)


def look_up(embedding, table):
    return embedding(table.long().clamp(0, 255) + 256 * torch.arange(table.shape[2])).flatten(2)


class Kit(pufferlib.models.Policy):
    def __init__(self, env):
        super().__init__(env)
        self.layout = env.flat_observation_space, env.flat_observation_structure
        self.tile_encoder = group(
            embedding=nn.Embedding(3 * 256, 32),
            tile_conv_1=nn.Conv2d(96, 32, 3),
            tile_conv_2=nn.Conv2d(32, 8, 3),
            tile_fc=nn.Linear(968, 256),
        )
        self.player_encoder = group(
            embedding=nn.Embedding(31 * 256, 32),
            agent_fc=nn.Linear(992, 256),
            my_agent_fc=nn.Linear(992, 256),
        )
        self.item_encoder = group(embedding=nn.Embedding(256, 32), fc=nn.Linear(76, 256))
        self.inventory_encoder = group(fc=nn.Linear(12 * 256, 256))
        self.market_encoder = group(fc=nn.Linear(256, 256))
        self.task_encoder = group(fc=nn.Linear(4096, 256))
        self.proj_fc, self.value_head = nn.Linear(5 * 256, 256), nn.Linear(256, 1)
        layers = {
            name: nn.Linear(256, 256 if table else options)
            for (name, *_, table), options in zip(HEADS, self.action_space.nvec, strict=True)
        }
        self.action_decoder = group(layers=group(**layers))

    def see_tiles(self, tiles):
        layers = self.tile_encoder
        tiles[:, :, :2] += 7 - tiles[:, 112:113, :2]
        grid = look_up(layers.embedding, tiles).transpose(1, 2).unflatten(2, (15, 15))
        return layers.tile_fc(layers.tile_conv_2(layers.tile_conv_1(grid).relu()).relu().flatten(1))

    def see_items(self, items):
        codes = (items[:, :, [1, 14]] + torch.tensor([2, 0])).long().clamp(0, 255)
        scales = torch.tensor([10, 100, 40, 100]).repeat_interleave(3)
        numbers = items[:, :, [*range(3, 14), 15]] * scales
        kinds = self.item_encoder.embedding(codes).flatten(2)
        return self.item_encoder.fc(torch.cat([kinds, numbers], dim=2))

    def encode_observations(self, flat):
        seen = pufferlib.emulation.unpack_batched_obs(flat, *self.layout)
        entities, ids = (
            look_up(self.player_encoder.embedding, seen["Entity"]),
            seen["Entity"][..., ID],
        )
        own = ((ids == seen["AgentId"]) & (ids != 0)).int().argmax(dim=1)
        vectors = {name: self.see_items(seen[name]) for name in ("Inventory", "Market")}
        vectors["Entity"] = self.player_encoder.agent_fc(entities)
        parts = [
            self.see_tiles(seen["Tile"]).relu(),
            self.player_encoder.my_agent_fc(entities[torch.arange(len(flat)), own]).relu(),
            self.inventory_encoder.fc(vectors["Inventory"].flatten(1)),
            self.market_encoder.fc(vectors["Market"]).mean(dim=1),
            self.task_encoder.fc(seen["Task"]),
        ]
        return self.proj_fc(torch.cat(parts, dim=1)), (vectors, seen["ActionTargets"])

    def decode_actions(self, hidden, lookup):
        (vectors, masks), heads = lookup, []
        for name, action, argument, table in HEADS:
            logits = self.action_decoder.layers[name](hidden)
            if table:
                logits = nn.functional.pad(
                    torch.einsum("brw,bw->br", vectors[table], logits), (0, 1)
                )
            heads.append(logits.masked_fill(masks[action][argument] == 0, -1e9))
        return heads, self.value_head(hidden)


class Config(nmmo.config.Default):
    PROVIDE_NOOP_ACTION_TARGET = True
    COMMUNICATION_SYSTEM_ENABLED = False


def make_policy():
    from pufferlib.frameworks import cleanrl

    return cleanrl.Policy(Kit(pufferlib.emulation.PettingZooPufferEnv(nmmo.Env(Config()))))
