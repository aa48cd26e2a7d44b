"""The pickles of one file, read within one set of limits."""

import io
from collections.abc import Callable, Iterable
from itertools import chain
from typing import TYPE_CHECKING, Any

from selfplay_league.checkpoints.pickles import values
from selfplay_league.checkpoints.pickles.inert import Call, Named
from selfplay_league.checkpoints.pickles.limits import ReadingLimits
from selfplay_league.checkpoints.pickles.machine import Machine
from selfplay_league.core.errors import BadInput

if TYPE_CHECKING:
    from selfplay_league.checkpoints.pickles.tensors import TensorStorage

LEGACY_MAGIC = 0x1950A86A20F9469CFC6C
_MOST_BYTES = 1 << 31
_DEEPEST = 150
_MOST_THINGS = 10_000_000


def read_pickle(data: bytes) -> object:
    """Plain data, arrays and tensors as themselves, and all else as `Named` and `Call` records.

    Raises only `BadInput`. Reads the legacy form of `torch.save` too, which is a run of pickles.
    """
    return Reading(len(data)).load(data)


class Reading:
    def __init__(self, size: int) -> None:
        if size > _MOST_BYTES:
            raise BadInput(f"the pickle has {size:,} bytes, and we read at most {_MOST_BYTES:,}")
        self._limits = ReadingLimits(size)
        self._nested = False
        self.named: dict[Named, None] = {}
        """Every class and function that they name, in order."""
        self.called: dict[Named | Call, None] = {}
        """Those that unpickling would have called, but for the ones that only spell data."""
        self.end = 0
        """How many of its bytes the last `load` read."""

    def load(self, data: bytes, member: Callable[[str], bytes] | None = None) -> object:
        """`member` gives a storage's bytes by its key, where they are kept beside the pickle."""
        stream = io.BytesIO(data)
        try:
            value = self._load(stream, member)
        except (
            ValueError,
            TypeError,
            LookupError,
            ArithmeticError,
            RuntimeError,
            Warning,
        ) as error:
            if stream.tell() >= len(data) and isinstance(error, ValueError):
                raise BadInput(f"the pickle is cut off after {len(data):,} bytes") from None
            cause = "it refers to what it lacks" if isinstance(error, LookupError) else str(error)
            raise BadInput(
                f"the pickle is damaged near byte {stream.tell():,}: {cause:.200}"
            ) from None
        _measure(value, 0, {})
        self.end = stream.tell()
        return value

    def _load(self, stream: io.BytesIO, member: Callable[[str], bytes] | None) -> object:
        storages: dict[str, TensorStorage] = {}

        def fetch(reference: Any) -> object:
            from selfplay_league.checkpoints.pickles.tensors import allocate

            match reference:
                case ("storage", Named() as kind, str(key), _, int(count), *view) if not any(view):
                    if key not in storages:
                        storages[key] = allocate(kind, count, self._limits)
                        if member:
                            storages[key].fill(member(key))
                    return storages[key]
                case ("module", Named() as kind, *_):  # the legacy form adds a class's source
                    return kind
            raise BadInput("the pickle refers to something outside itself")

        value = self._run(stream, fetch)
        if type(value) is int and value == LEGACY_MAGIC:
            _, system, value, order = (self._run(stream, fetch) for _ in range(4))
            if system["little_endian"] is not True:
                raise BadInput("the file was saved on a big-endian machine; use safetensors")
            for key in order:
                storage = storages.pop(key if isinstance(key, str) else "")
                stream.read(8)  # its length, which the pickle has already said
                storage.fill(stream.read(len(storage.raw)))
        if storages and not member:
            raise BadInput("the pickle's tensors are kept in other files; send the whole archive")
        return value

    def _run(self, stream: io.BytesIO, fetch: Callable[[Any], object]) -> Any:
        machine = Machine(self._limits, self._revive, fetch)
        value = machine.run(stream)
        self.named |= machine.named
        return value

    def _revive(self, call: Call) -> object:
        revived = self._as_data(call)
        if isinstance(revived, Call):
            self.called[revived.maker] = None
        return revived

    def _as_data(self, call: Call) -> object:
        name = str(call.maker) if isinstance(call.maker, Named) else ""
        if name == "torch.storage._load_from_bytes":
            return self._storage_in(*call.args)
        if name.startswith(("torch._utils._rebuild", "torch._tensor._rebuild")):
            from selfplay_league.checkpoints.pickles import tensors  # which loads torch

            return tensors.revive(call, name, self._limits)
        return values.revive(call, name, self._limits)

    def _storage_in(self, data: bytes) -> object:
        """A plain pickle holds each storage as a whole legacy file."""
        if self._nested:
            raise ValueError("a storage holds another")
        self._limits.take(len(data), "a storage that is used again and again")
        self._nested = True
        try:
            return self._load(io.BytesIO(data), None)
        finally:
            self._nested = False


def _measure(value: object, depth: int, seen: dict[int, tuple[int, int]]) -> tuple[int, int]:
    """Its height, and how many things a walk through its plain containers would meet.

    A few bytes can describe a list that holds another twice, and so on a hundred times.
    """
    parts: Iterable[object]
    match value:
        case list() | tuple() | set() | frozenset():
            parts = value
        case dict():
            parts = chain(value, value.values())
        case Call():
            parts = vars(value).values()
        case _:
            return 0, 1
    if id(value) not in seen and depth <= _DEEPEST:
        seen[id(value)] = (0, 1)  # for when it contains itself
        height = 0
        things = 1
        for part in parts:
            below, within = _measure(part, depth + 1, seen)
            height = max(height, below + 1)
            things += within
        if things > _MOST_THINGS:
            raise BadInput(f"the pickle unfolds into more than {_MOST_THINGS:,} things")
        seen[id(value)] = (0, 1) if isinstance(value, Call) else (height, things)
    if depth > _DEEPEST or depth + seen[id(value)][0] > _DEEPEST:
        raise BadInput(f"the pickle is nested more than {_DEEPEST} deep")
    return seen[id(value)]
