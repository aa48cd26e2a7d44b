"""What a file holds besides the network that plays, and how that stands to the network."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

from selfplay_league.checkpoints.uploads.inventory import Place, SavedArray

_LAGGING = re.compile(r"target|tgt|lagged", re.IGNORECASE)
_EARLIER = re.compile(r"(^|[_/])old([_/]|$)", re.IGNORECASE)
_ACTOR = re.compile(r"actor|(^|[_/])pi([_/]|$)", re.IGNORECASE)
_CRITIC = re.compile(r"critic|value|(^|[_/])(vf|qf\d?)([_/]|$)", re.IGNORECASE)


@dataclass(frozen=True)
class Remainder:
    arrays: Sequence[SavedArray] = ()
    network: Sequence[SavedArray] = ()
    """The tensors that play."""
    is_chosen: bool = False
    """Whether the uploader said, with `key`, which network plays."""
    declared_inputs: Sequence[tuple[int, ...]] = ()
    """The shapes of an ONNX graph's inputs."""

    @cached_property
    def home(self) -> Place:
        """The start that the places of the network's tensors have in common."""
        start = []
        for parts in zip(*(each.place[:-1] for each in self.network), strict=False):
            if len(set(parts)) > 1:
                break
            start.append(parts[0])
        return tuple(start)

    def fork(self, array: SavedArray) -> int:
        """How much of its place it shares with the network. Those words say nothing of it."""
        shared = 0
        for ours, theirs in zip(self.home, array.place[:-1], strict=False):
            if ours != theirs:
                break
            shared += 1
        return shared

    def branch(self, array: SavedArray) -> Place:
        """The outermost place that holds the array and not the network."""
        return array.place[: self.fork(array) + 1]

    @cached_property
    def other_networks(self) -> dict[Place, list[SavedArray]]:
        """The weight matrices of each branch that has some."""
        found = defaultdict(list)
        for array in self.arrays:
            if array.is_matrix:
                found[self.branch(array)].append(array)
        return dict(found)

    @cached_property
    def matrices(self) -> list[SavedArray]:
        return [each for each in self.network if len(each.shape) > 1]

    @cached_property
    def inputs(self) -> set[int]:
        """The widths that a layer takes and none gives, or all if the network ends as it starts."""
        if self.declared_inputs:
            return {size for shape in self.declared_inputs for size in shape[-1:]}
        takes = {each.shape[1] for each in self.matrices}
        return takes - {each.shape[0] for each in self.matrices} or takes

    @cached_property
    def widths(self) -> set[int]:
        return {size for each in self.network for size in each.shape[:2]}

    def could_join(self, branch: Place) -> bool:
        """Whether the other network could run before or after ours, with no shape changed.

        If ours also ends as wide as it starts, the other is as likely to be an opponent.
        """
        return _keeps_width(self.other_networks[branch]) and not _keeps_width(self.matrices)

    def target_network(self) -> str | None:
        """The name of a lagging copy of the network, which Q-learning keeps.

        Actors have such copies too: beside a critic in DDPG, and as the old policy in PPO.
        """
        for branch, matrices in self.other_networks.items():
            if _shapes(matrices) != _shapes(self.matrices):
                continue
            fork = len(branch) - 1
            names = f"{'/'.join(self.home[fork:])}/{_names(matrices, fork)}"
            is_old = _EARLIER.search(names) and "policy" not in names
            if _ACTOR.search(names) or not (is_old or _LAGGING.search(names)):
                continue
            has_critic = any(
                _CRITIC.search(_names(others, len(place) - 1))
                for place, others in self.other_networks.items()
                if place != branch
            )
            return None if has_critic else "/".join(branch)
        return None


def _shapes(matrices: Iterable[SavedArray]) -> list[tuple[int, ...]]:
    return sorted(each.shape for each in matrices)


def _names(matrices: Iterable[SavedArray], start: int) -> str:
    return "/".join(part for each in matrices for part in each.place[start:])


def _keeps_width(matrices: Sequence[SavedArray]) -> bool:
    gives = Counter(each.shape[0] for each in matrices)
    return gives == Counter(each.shape[1] for each in matrices)
