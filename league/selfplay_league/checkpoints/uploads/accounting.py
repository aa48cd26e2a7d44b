"""Each array beside a network is used, or is known to be harmless, or is named in a refusal.

The burden is on the array. A name that we do not know excuses nothing, so a gap in the lists of
words below costs a refusal that an option settles, and never a wrong rating.
"""

import math
import re
from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property, lru_cache

import torch

from selfplay_league.checkpoints.pickles import Call
from selfplay_league.checkpoints.uploads.inventory import Place, SavedArray
from selfplay_league.checkpoints.uploads.listing import listed
from selfplay_league.checkpoints.uploads.remainder import Remainder
from selfplay_league.checkpoints.uploads.weights import COUNTER, NOT_THE_POLICY
from selfplay_league.core.errors import BadInput
from selfplay_league.core.spec import RoleSpec


def _words(*alternatives: str) -> re.Pattern[str]:
    return re.compile(f"(^|_)({'|'.join(alternatives)})(_|$)")


_ANOTHER_SUBJECT = _words(
    r"\w*(critic|value|reward|return|advantage|loss)\w*",
    r"vf|qf|baseline|privileged|rews?|rets?|advs?|costs?|rnd|icm|curiosity|discriminator|amp",
)
_RECORD = _words(
    r"opt|optim\w*|exp_avg|momentum|sched\w*|lrs?|learning_rates?|betas|clip_range|grads?",
    r"rngs?|random_state|seeds?|\w*steps?|epochs?|iters?|iterations?|episodes?|counts?|counters?",
    r"scores?|metrics?|history|logs|log$|log_?probs?|entropy|entropies|values|fitness|elos?",
    r"results|curves?|kl",
    r"ratings?|wins?|lengths|callbacks|loops|infos?|dones?",
    r"replay|buffer|memory|rollouts?|trajector\w*|transitions|action_noise",
    r"(last|old|next|original)_(obs|observations?|states?|actions?|features|flat_in)",
)
_TRAINING_NUMBER = _words(
    r"best|time|frames?|version|total|ent|acc|accuracy|rate|coef|alpha|beta|gamma|lambda|tau",
    r"eps|epsilon|decay|eval|clipfrac|explained",
)
_STATISTIC = _words(
    r"means?|mu|var|variance|stds?|sd|stdd?ev|sigma|scale|shift|rms|norm\w*|min|max|low|high",
    r"obs\w*_(avg|average)",
)
_NOISE = _words(r"(log)?(std|var|sigma)")
_BOTH_ROLES = re.compile(r"(actor|policy)_?(critic|value)")
_TRAINING_CLASSES = re.compile(
    r"torch\.optim|numpy\.random|gym(nasium)?\.spaces|(torch|stable_baselines3|sb3_contrib)\b.*"
    r"\.distributions"
)
_FEW_ROWS = 16  # statistics may be stacked, or kept for each agent; a batch or a log is longer
_MOST_OF_A_SHAPE = 100


class Accounting:
    """Without a role, the network's own shapes stand for the observation's."""

    def __init__(self, remainder: Remainder, role: RoleSpec | None = None) -> None:
        self._remainder = remainder
        self._observed = set(remainder.inputs)
        self._widths = set(remainder.widths)
        if role:
            for leaf in role.leaves.values():
                self._observed.add(math.prod(leaf.shape))
                self._widths.update(leaf.shape)
            actions = role.actions
            self._widths.update(actions.choices, [sum(actions.choices), len(actions.ranges)])
        self._widths |= self._observed
        self._observed.discard(1)

    def open_arrays(self, notes: list[str]) -> list[SavedArray]:
        """Those that could change play. The rest are noted, each with why it could not."""
        branch_of = self._remainder.branch
        reasons = {
            array: self._why_harmless(array)
            for array in self._remainder.arrays
            if not self._is_a_setting(array)
        }
        found = [array for array, reason in reasons.items() if not reason]
        open_branches = set(map(branch_of, found))
        passed: dict[str, dict[str, None]] = defaultdict(dict)
        for array, reason in reasons.items():
            if reason:
                place = array.place if branch_of(array) in open_branches else branch_of(array)
                passed[reason]["/".join(place)] = None
        notes += [f"passed over {listed(names)}: {reason}" for reason, names in passed.items()]
        return found

    def fits_observation(self, array: SavedArray) -> bool:
        return bool(self._observed & {math.prod(array.shape), *array.shape[-1:]})

    def _is_a_setting(self, array: SavedArray) -> bool:
        """Any list of floats that could not be statistics. A pair is most often a range."""
        if not array.is_list:
            return False
        is_a_range = array.shape == (2,) and not _STATISTIC.search(_snake_case(array.place[-1]))
        return is_a_range or not self.fits_observation(array)

    def _why_harmless(self, array: SavedArray) -> str | None:
        remainder = self._remainder
        names = [_snake_case(part) for part in array.place[remainder.fork(array) :]]
        could_normalise = (
            self.fits_observation(array)
            and not array.is_of_a_layer
            and any(_STATISTIC.search(name) for name in names[-2:])
        )
        if any(map(_is_for_training, array.owners[1:])):
            return "the state of training"
        if _is_a_record(array, names) and not could_normalise:
            return "the state of training"
        if _has_another_subject(names):
            return "of the critic, the rewards or the losses"
        if self._is_of_another_network(array, names, could_normalise):
            return "of a network that does not play"
        if self._is_a_copy(array) and not could_normalise:
            return "a copy of the weights"
        if not self._fits(array):
            return "of a shape that fits neither the network nor the game"
        return None

    def _is_of_another_network(
        self, array: SavedArray, names: list[str], could_normalise: bool
    ) -> bool:
        remainder = self._remainder
        branch = remainder.branch(array)
        if branch not in remainder.other_networks:
            return False
        if could_normalise:  # the other network's, if ours has its own under the same name
            ours = (*remainder.home[: len(branch)], *array.place[len(branch) :])
            return ours in self._places
        if any(NOT_THE_POLICY.search(name) and not _BOTH_ROLES.search(name) for name in names[:-1]):
            return True
        return remainder.is_chosen and branch not in self._joining

    def _is_a_copy(self, array: SavedArray) -> bool:
        values = array.values
        return isinstance(values, torch.Tensor) and any(
            values.dtype == weights.dtype and torch.equal(values, weights)
            for weights in self._weights_by_shape.get(array.shape, [])[:_MOST_OF_A_SHAPE]
        )

    def _fits(self, array: SavedArray) -> bool:
        """Whether it could be added to, or multiplied with, anything that the network computes."""
        sizes = [size for size in array.shape if size != 1]
        if not sizes:
            return array.holds_floats
        others = [size for size in sizes if size not in self._widths]
        if 0 in sizes or len(others) == len(sizes):
            return math.prod(sizes) in self._observed
        return array.is_of_a_layer or max(others, default=0) <= _FEW_ROWS

    @cached_property
    def _places(self) -> set[Place]:
        return {each.place for each in (*self._remainder.arrays, *self._remainder.network)}

    @cached_property
    def _joining(self) -> set[Place]:
        return set(filter(self._remainder.could_join, self._remainder.other_networks))

    @cached_property
    def _weights_by_shape(self) -> dict[tuple[int, ...], list[torch.Tensor]]:
        found = defaultdict(list)
        for each in self._remainder.network:
            if isinstance(each.values, torch.Tensor):
                found[each.shape].append(each.values)
        return found


def is_action_noise(array: SavedArray) -> bool:
    return bool(_NOISE.search(_snake_case(array.place[-1])))


def unaccounted(arrays: Sequence[SavedArray], remainder: Remainder, remedy: str) -> BadInput:
    """`remedy` says how the arrays could come to be used."""
    branches = dict.fromkeys("/".join(remainder.branch(array)) for array in arrays)
    return BadInput(
        f"besides the network, the file holds {listed(arrays)}, which could change how it plays; "
        f"{remedy}, and if they play no part, set `ignore` to {','.join(branches):.400}"
    )


@lru_cache(maxsize=4096)
def _snake_case(name: str) -> str:
    return re.sub(r"(?<=[a-z])(?=[A-Z])|[\W\d]+", "_", name).lower().strip("_")


def _is_for_training(owner: object) -> bool:
    """An optimiser or its state dict, a generator, a space, or the last action's distribution."""
    if isinstance(owner, Call):
        is_optimiser = isinstance(owner.state, dict) and "param_groups" in owner.state
        return is_optimiser or bool(_TRAINING_CLASSES.match(str(owner.maker)))
    return isinstance(owner, dict) and "param_groups" in owner


def _is_a_record(array: SavedArray, names: list[str]) -> bool:
    if any(_RECORD.search(name) for name in names):
        return True
    if math.prod(array.shape) == 1 and (
        COUNTER.fullmatch(names[-1]) or _TRAINING_NUMBER.search(names[-1])
    ):
        return True
    return any(isinstance(owner, Call) and "Buffer" in str(owner.maker) for owner in array.owners)


def _has_another_subject(names: list[str]) -> bool:
    """At the very end of a name, `value` is only the value of what comes before."""
    last = re.sub(r"_?values?$", "", names[-1]) if names != ["value"] else "value"
    return any(
        _ANOTHER_SUBJECT.search(name) and not _BOTH_ROLES.search(name)
        for name in (*names[:-1], last)
    )
