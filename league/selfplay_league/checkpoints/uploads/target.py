"""The role that an upload is to play, and how its network is wired to that role's observation."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import torch
from torch import Tensor

from selfplay_league.checkpoints.manifest import role_in_words
from selfplay_league.checkpoints.uploads.listing import listed
from selfplay_league.checkpoints.uploads.normaliser import Normaliser, Statistics
from selfplay_league.checkpoints.uploads.options import UploadOptions
from selfplay_league.core.architecture import Architecture
from selfplay_league.core.errors import BadInput
from selfplay_league.core.foreign import Feed, Graph, Layers, Meaning
from selfplay_league.core.libraries import entry_of
from selfplay_league.core.names import unknown
from selfplay_league.core.plugins import Plugin
from selfplay_league.core.spec import SEAT, GameSpec, Leaf, RoleSpec, describe_leaves
from selfplay_league.networks.foreign.feeds import Feeder

_PLAYED_AS: dict[Meaning, str] = {
    "q_values": "its outputs are Q-values (see `meaning`), so it plays the best legal action",
    "actions": "it plays the action that it outputs, and any legal one if that is illegal",
}


def width(leaf: Leaf, one_hot: bool = True) -> int:
    classes = sum(count for _, count in leaf.classes)
    return classes if classes and one_hot else math.prod(leaf.shape)


@dataclass
class Target:
    game: GameSpec
    role: RoleSpec
    plugin: Plugin
    options: UploadOptions
    normaliser: Normaliser | None
    notes: list[str]
    asked: set[str] = field(default_factory=set)
    """The options that had a say."""

    def __str__(self) -> str:
        return role_in_words(self.game, self.role)

    def option(self, name: str) -> Any:
        self.asked.add(name)
        return getattr(self.options, name)

    def named_leaves(self) -> tuple[str, ...]:
        text = self.option("observation") or ""
        names = tuple(name.strip() for name in text.split(",") if name.strip())
        for name in names:
            if name not in self.role.leaves:
                raise BadInput(unknown("`observation` leaf", name, self.role.leaves))
        return names

    def leaves(self, fits: Callable[[list[Leaf]], bool], takes: str) -> tuple[str, ...]:
        """The leaves that fit. `takes` says what the network wants, for when none do."""
        shown = {name: leaf for name, leaf in self.role.leaves.items() if name != SEAT}
        whole = tuple(name for name in self.role.encoding if name != SEAT)
        named = self.named_leaves()
        offers = [named] if named else dict.fromkeys([whole, *((name,) for name in shown)])
        fitting = [names for names in offers if fits([self.role.leaves[name] for name in names])]
        if not fitting:
            seen = {name: self.role.leaves[name] for name in named} or shown
            hint = (
                "; if it reads other leaves, list them in `observation`" if len(shown) > 1 else ""
            )
            raise BadInput(f"{takes}, but {self} observes {describe_leaves(seen):.600}{hint}")
        if ("observation",) in fitting and ("egocentric",) in fitting:
            fitting.remove(("egocentric",))  # which OpenSpiel gives only to those who ask
        if len(fitting) > 1:
            raise BadInput(
                f"{takes}, which fits each of {listed(map(','.join, fitting))}; "
                "set `observation` to the one that it was trained on"
            )
        if len(shown) > 1 and not named:
            self.notes.append(
                f"it is shown {listed(fitting[0])}, which fits; set `observation` to change that"
            )
        return fitting[0]

    def feed(self, name: str, *, scaled: bool = False, **more: Any) -> Feed:
        """`scaled` is what its library does with an image, which the uploader may overrule."""
        if self.role.leaves[name].kind == "pixels":
            if stated := self.option("pixels"):
                scaled = stated == "unit"
            else:
                span = "0 to 1" if scaled else "0 to 255"
                self.notes.append(f"it is shown {name} from {span}; set `pixels` to change that")
        return Feed(leaf=name, scaled=scaled, **more)

    def normalised(self, feeds: Sequence[Feed]) -> tuple[tuple[Feed, ...], dict[str, Tensor]]:
        """The feeds with the normaliser applied, and its tensors under the network's names."""
        self.asked.add("normaliser")
        feeds = list(feeds)
        tensors = {}
        shapes = []  # statistics apply before the planes are moved
        for feed in feeds:
            unmoved = feed.model_copy(update={"planes_first": False})
            shapes.append(Feeder(unmoved, self.role.leaves[feed.leaf]).shape)
        for place, found in self._statistics(feeds, shapes).items():
            feeds[place] = feeds[place].model_copy(update={"normalised": True, "clip": found.clip})
            for part, array in (("mean", found.mean), ("scale", found.scale)):
                tensors[f"feeders.{place}.{part}"] = torch.tensor(array).reshape(shapes[place])
        return tuple(feeds), tensors

    def _statistics(
        self, feeds: list[Feed], shapes: list[tuple[int, ...]]
    ) -> dict[int, Statistics]:
        found = {}
        for key, each in (self.normaliser or {}).items():
            places = [
                place
                for place, feed in enumerate(feeds)
                if not key or feed.leaf in (key, f"observation/{key}")
            ]
            flat = (sum(math.prod(shapes[place]) for place in places),)
            exact = shapes[places[0]] if len(places) == 1 else flat
            if not places or _squeezed(each.mean.shape) not in map(_squeezed, (flat, exact)):
                reads = describe_leaves({feed.leaf: self.role.leaves[feed.leaf] for feed in feeds})
                raise BadInput(
                    f"the normaliser is for {key or 'an observation':.80} {list(each.mean.shape)}, "
                    f"but the network reads {reads}"
                )
            start = 0
            for place in places:
                part = slice(start, start + math.prod(shapes[place]))
                start = part.stop
                found[place] = Statistics(each.mean.flat[part], each.scale.flat[part], each.clip)
        return found

    def note_lost_masks(self) -> None:
        """For a state dict of one of our own networks, in a league where it may have had some."""
        if entry_of(self.game.name).masks or self.plugin.names("mask"):
            self.notes.append(
                "a bare state dict names no masks, so it plays with none; if it was trained with "
                "network.masks, upload the file that `selfplay download` wrote"
            )

    def unit_actions(self, usually: bool = False) -> bool:
        if not self.role.actions.ranges:
            return False
        if stated := self.option("action_range"):
            return bool(stated == "unit")
        return usually

    def architecture(self, foreign: Layers | Graph, feeds: Sequence[Feed]) -> Architecture:
        if foreign.meaning in _PLAYED_AS and self.role.actions.choices:
            self.notes.append(_PLAYED_AS[foreign.meaning])
        return Architecture(
            family="foreign",
            inputs={feed.leaf: self.role.leaves[feed.leaf] for feed in feeds},
            actions=self.role.actions,
            hidden=(),
            channels=(),
            foreign=foreign,
        )


def _squeezed(shape: tuple[int, ...]) -> list[int]:
    return [size for size in shape if size != 1]
