"""Connecting an ONNX model's inputs to a role's observation."""

import math
import re
from collections.abc import Sequence
from typing import NamedTuple

import onnx

from selfplay_league.checkpoints.uploads.listing import listed
from selfplay_league.checkpoints.uploads.target import Target, width
from selfplay_league.core.errors import BadInput
from selfplay_league.core.foreign import Feed, Port
from selfplay_league.core.records import parse
from selfplay_league.core.spec import Leaf, describe_leaves

_MASK = re.compile(r"mask|legal", re.IGNORECASE)
_RLLIB_MEMORY = ("state_ins", "seq_lens")
_MEMORY = re.compile(r"state_in|hidden|lstm|gru|rnn|memory|^[hc]_?(\d|x|in)?$", re.IGNORECASE)


class ValueInfo(NamedTuple):
    """An input or an output as the model declares it. A size that may vary is 0."""

    name: str
    shape: tuple[int, ...]
    dtype: str

    @classmethod
    def of(cls, value: onnx.ValueInfoProto) -> "ValueInfo":
        kind = value.type.tensor_type
        try:
            dtype = onnx.helper.tensor_dtype_to_np_dtype(kind.elem_type).name
        except KeyError:
            dtype = "no tensor"
        return cls(str(value.name), tuple(max(0, each.dim_value) for each in kind.shape.dim), dtype)

    def __str__(self) -> str:
        return f"{self.name} {[size or 'any' for size in self.shape]}".replace("'", "")


def connect(inputs: list[ValueInfo], target: Target) -> list[Port]:
    idle = [each for each in inputs if each.name in _RLLIB_MEMORY and len(each.shape) <= 1]
    memory = [each for each in inputs if _MEMORY.search(each.name) and each not in idle]
    if memory:
        raise BadInput(
            f"the ONNX model takes a memory ({listed(memory)}), which we cannot carry for it; "
            "send a recurrent policy as source"
        )
    views = [each for each in inputs if not _MASK.search(each.name) and each not in idle]
    if not views:
        raise BadInput("the ONNX model takes no observation")
    leaves = _leaves_of(views, target)
    ports = {view.name: _port(view, leaves[view.name], target) for view in views}
    ports |= {each.name: _record(each, (), (), bool(each.shape), idle=True) for each in idle}
    return [ports.get(each.name) or _mask(each, target) for each in inputs]


def _leaves_of(views: list[ValueInfo], target: Target) -> dict[str, tuple[str, ...]]:
    shown = target.role.leaves
    if len(views) == 1:
        [view] = views
        takes = f"the ONNX model takes {view}"
        return {view.name: target.leaves(lambda leaves: bool(_arrangement(view, leaves)), takes)}
    by_word = {name.rpartition("/")[2]: name for name in shown}
    names = target.named_leaves() or tuple(
        by_word.get(re.split(r"[/.:]", each.name.removesuffix(":0"))[-1], "") for each in views
    )
    if len(names) != len(views) or not all(names):
        raise BadInput(
            f"the ONNX model takes {listed(views)}, but {target} observes "
            f"{describe_leaves(shown):.600}; list a leaf for each input in `observation`"
        )
    return {view.name: (name,) for view, name in zip(views, names, strict=True)}


class _Arrangement(NamedTuple):
    shape: tuple[int, ...]
    batched: bool
    one_hot: bool = False
    planes_first: bool = False


def _arrangement(declared: ValueInfo, leaves: list[Leaf]) -> _Arrangement | None:
    """The same numbers in another arrangement do not fit: only flattened, or with planes first."""
    for batched in (True, False) if declared.shape else (False,):
        row = declared.shape[1:] if batched else declared.shape
        own = leaves[0].shape
        if len(leaves) == 1:
            if len(row) == len(own) and all(
                taken in (0, given) for taken, given in zip(row, own, strict=True)
            ):
                return _Arrangement(own, batched)
            if leaves[0].planes_last and row == (own[-1], *own[:-1]):
                return _Arrangement(row, batched, planes_first=True)
            if [size for size in row if size != 1] == [size for size in own if size != 1]:
                return _Arrangement(row, batched)
        if sum(size != 1 for size in row) <= 1:
            for one_hot in (False, True):
                if math.prod(row) == sum(width(leaf, one_hot) for leaf in leaves):
                    return _Arrangement(row, batched, one_hot)
    return None


def _port(declared: ValueInfo, names: tuple[str, ...], target: Target) -> Port:
    leaves = {name: target.role.leaves[name] for name in names}
    fit = _arrangement(declared, list(leaves.values()))
    if fit is None:
        raise BadInput(f"the ONNX model takes {declared}, but is given {describe_leaves(leaves)}")
    if fit.planes_first:
        target.notes.append(
            f"it is shown {names[0]} with its planes first, as its input's shape is"
        )
    feeds = [
        target.feed(name, one_hot=fit.one_hot and bool(leaf.classes), planes_first=fit.planes_first)
        for name, leaf in leaves.items()
    ]
    return _record(declared, feeds, fit.shape, fit.batched)


def _mask(declared: ValueInfo, target: Target) -> Port:
    options = sum(target.role.actions.choices)
    if declared.shape[-1:] != (options,) or len(declared.shape) > 2:
        raise BadInput(f"the ONNX model takes {declared}, but {target} has {target.role.actions}")
    target.notes.append(f"its input {declared.name} is given 1 for each legal action, and else 0")
    return _record(declared, (), (options,), len(declared.shape) == 2)


def _record(
    declared: ValueInfo,
    feeds: Sequence[Feed],
    shape: tuple[int, ...],
    batched: bool,
    idle: bool = False,
) -> Port:
    fields = {"feeds": feeds, "shape": shape, "batched": batched, "idle": idle}
    return parse(Port, declared._asdict() | fields, f"the ONNX input {declared}")
