"""Observation statistics that were saved in the same file as the weights."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from selfplay_league.checkpoints.uploads.inventory import Place, SavedArray
from selfplay_league.checkpoints.uploads.listing import listed
from selfplay_league.checkpoints.uploads.normaliser import (
    RL_GAMES,
    Convention,
    Normaliser,
    convention_of,
    fields_of,
    normaliser_in,
)
from selfplay_league.checkpoints.uploads.remainder import Remainder
from selfplay_league.checkpoints.uploads.weights import STATISTICS
from selfplay_league.core.errors import BadInput

# What the statistics are of, as in `obs_mean`, and which statistic it is.
_FIELD = re.compile(r"(?:(.*?)_)??_?(?:running_|current_)?(mean|var|variance|std|count)_?")
_SPREADS = {"var", "variance", "std"}


@dataclass(frozen=True)
class SavedStatistics:
    """A mean and a spread that sit side by side, with what else belongs to them."""

    place: Place
    stem: str
    arrays: list[SavedArray]

    @property
    def is_alone(self) -> bool:
        """Whether they have a container to themselves, so that a `clip` in it is theirs."""
        mean = self.mean
        return not self.stem and bool(mean.owners) and mean.place[-1] in _keys(mean.owners[-1])

    @property
    def mean(self) -> SavedArray:
        return next(each for each in self.arrays if _field(each) == "mean")

    @property
    def convention(self) -> Convention | None:
        if "running_mean_std" in self.place:
            return RL_GAMES
        return convention_of([each.place[-1].removeprefix("running_") for each in self.arrays])


def statistics_among(arrays: Iterable[SavedArray]) -> list[SavedStatistics]:
    """A batch norm's are not among them: those belong to a layer."""
    together = defaultdict(list)
    layers = set()
    for array in arrays:
        if found := _FIELD.fullmatch(array.place[-1]):
            stem = "" if found[1] in (None, "running", "current") else found[1]
            together[array.place[:-1], stem].append(array)
        elif array.place[-1] in ("weight", "bias", "num_batches_tracked"):
            layers.add(array.place[:-1])
    groups = []
    for (place, stem), members in together.items():
        fields = set(map(_field, members))
        if "mean" in fields and fields & _SPREADS and (stem or place not in layers):
            groups.append(SavedStatistics(place, stem, members))
    return groups


def saved_normaliser(
    arrays: list[SavedArray],
    remainder: Remainder,
    settings: dict[Any, Any],
    is_asked_for: bool,
    notes: list[str],
) -> tuple[Normaliser | None, list[SavedArray]]:
    """The statistics among these arrays, and the arrays that are then left.

    Unless the uploader asks for them, they must be known to be of the policy's observations.
    """
    # Among a script's settings a `clip` or an `epsilon` is the algorithm's own, and a
    # `normalizer` may be only a switch.
    about = {name: settings[name] for name in ("norm_obs", "clip_obs") if name in settings}
    for name in STATISTICS:
        if fields_of(saved := settings.get(name)):
            return normaliser_in({name: saved} | about, notes), _outside(saved, arrays)

    # Its count, which is harmless, helps to tell whose they are.
    still_open = set(arrays)
    groups = [each for each in statistics_among(remainder.arrays) if each.mean in still_open]
    if len(groups) == 1 and (is_asked_for or _is_known(groups[0], remainder)):
        return _read(groups[0], arrays, remainder, about, notes)
    if is_asked_for:
        found = f"several: {listed(each.mean for each in groups)}" if groups else "none"
        raise BadInput(
            "the file is its own `normaliser`, but of means with a `var` or a `std` it holds "
            f"{found}; send a file with only the `mean` and `var` that apply"
        )
    return None, arrays


def could_be_statistics(
    arrays: Sequence[SavedArray], remainder: Remainder, fits: Callable[[SavedArray], bool]
) -> list[SavedArray]:
    """Those that are named like statistics or `fit` the observation, and those saved with them."""
    found = {each for group in statistics_among(arrays) for each in group.arrays}
    found.update(each for each in arrays if fits(each) and not each.is_of_a_layer)
    found.update(each for each in arrays if set(each.place) & set(STATISTICS))
    containers = {each.place[:-1] for each in found if len(each.place) > remainder.fork(each) + 1}
    return [each for each in arrays if each in found or each.place[:-1] in containers]


def _is_known(group: SavedStatistics, remainder: Remainder) -> bool:
    if remainder.branch(group.mean) in remainder.other_networks:
        return False
    return bool(group.convention) or (not group.stem and group.place[-1:] == ("obs_rms",))


def _read(
    group: SavedStatistics,
    arrays: list[SavedArray],
    remainder: Remainder,
    about: dict[str, Any],
    notes: list[str],
) -> tuple[Normaliser, list[SavedArray]]:
    fields: dict[str, Any] = {}
    rest = [each for each in arrays if each not in group.arrays]
    owners = group.mean.owners
    for owner in map(fields_of, owners):
        # A `VecNormalize` keeps its settings beside its `obs_rms`.
        names = ("norm_obs", "clip_obs", "epsilon") if "ret_rms" in owner else ("clip_obs",)
        about = about | {name: owner[name] for name in names if name in owner}
    if group.is_alone and len(group.place) > remainder.fork(group.mean):
        fields = fields_of(owners[-1])
        rest = _outside(owners[-1], rest)
    fields |= {_field(each): each.values for each in group.arrays}
    notes.append(f"took the observations' statistics from {listed(group.arrays)}")
    return normaliser_in({"obs_rms": fields} | about, notes, group.convention), rest


def _field(array: SavedArray) -> str:
    found = _FIELD.fullmatch(array.place[-1])
    return found[2] if found else ""


def _keys(container: object) -> set[str]:
    fields = fields_of(container)
    return {*fields, *(f"running_{name}" for name in fields)}


def _outside(container: object, arrays: Iterable[SavedArray]) -> list[SavedArray]:
    return [each for each in arrays if all(owner is not container for owner in each.owners)]
