"""The pickle protocol's stack machine, without the parts that import or call.

A subclass of `pickle.Unpickler` would still hash any key, size its memo as the file says, and run
`__setstate__` on what it is handed. Here `pickletools` decodes, and the file only arranges data.
"""

import io
import pickletools
from collections import OrderedDict, defaultdict
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from selfplay_league.checkpoints.pickles.inert import Call, Named
from selfplay_league.checkpoints.pickles.limits import ReadingLimits
from selfplay_league.core.errors import BadInput

# The opcodes whose argument is their value.
_LITERALS = {
    "INT",
    "BININT",
    "BININT1",
    "BININT2",
    "LONG",
    "LONG1",
    "LONG4",
    "FLOAT",
    "BINFLOAT",
    "STRING",
    "BINSTRING",
    "SHORT_BINSTRING",
    "UNICODE",
    "BINUNICODE",
    "SHORT_BINUNICODE",
    "BINUNICODE8",
    "BINBYTES",
    "SHORT_BINBYTES",
    "BINBYTES8",
    "BYTEARRAY8",
}
_CONSTANTS = {"NONE": None, "NEWTRUE": True, "NEWFALSE": False, "EMPTY_TUPLE": ()}
_EMPTY = {"EMPTY_LIST": list, "EMPTY_DICT": dict, "EMPTY_SET": set}
_LARGEST_KEY = 100
_LONGEST_NAME = 500


class Machine:
    """Runs one pickle. `revive` may turn a call into data, and `fetch` resolves a persistent id."""

    def __init__(
        self,
        limits: ReadingLimits,
        revive: Callable[[Call], object],
        fetch: Callable[[Any], object],
    ) -> None:
        self._limits = limits
        self._revive = revive
        self._fetch = fetch
        self._stack: list[Any] = []
        self._below: list[list[Any]] = []  # the stack under each open mark
        self._memo: dict[int, Any] = {}
        self._slots: defaultdict[int, list[int]] = defaultdict(list)  # of each call in the memo
        self.named: dict[Named, None] = {}

    def run(self, stream: io.BytesIO) -> Any:
        """Leaves the stream just after the pickle."""
        for opcode, argument, _ in pickletools.genops(stream):
            self._limits.step()
            if opcode.name in _LITERALS:
                self._stack.append(argument)
            else:
                self._arrange(opcode.name, argument)
        return self._stack.pop()

    def _arrange(self, opcode: str, argument: Any) -> None:
        match opcode:
            case "MEMOIZE" | "PUT" | "BINPUT" | "LONG_BINPUT":
                slot = len(self._memo) if argument is None else argument
                top = self._stack[-1]
                self._memo[slot] = top
                if isinstance(top, Call):
                    self._slots[id(top)].append(slot)
            case "MARK":
                self._below.append(self._stack)
                self._stack = []
            case "POP" if self._stack:
                self._stack.pop()
            case "POP" | "POP_MARK":
                self._marked()
            case "APPEND" | "APPENDS" | "ADDITEMS":
                self._extend(self._last(1) if opcode == "APPEND" else self._marked())
            case "SETITEM" | "SETITEMS":
                entries = self._pairs(self._last(2) if opcode == "SETITEM" else self._marked())
                top = self._stack[-1]
                _expect(top.entries if isinstance(top, Call) else top, dict).update(entries)
            case "BUILD":
                self._build(self._stack.pop())
            case "PROTO" | "FRAME" | "STOP" | "READONLY_BUFFER":
                pass
            case _:
                value = self._value(opcode, argument)  # which may replace the stack
                self._stack.append(value)

    def _value(self, opcode: str, argument: Any) -> object:
        match opcode:
            case "GET" | "BINGET" | "LONG_BINGET":
                return self._memo[argument]
            case _ if opcode in _CONSTANTS:
                return _CONSTANTS[opcode]
            case _ if opcode in _EMPTY:
                return _EMPTY[opcode]()
            case "DUP":
                return self._stack[-1]
            case "TUPLE1" | "TUPLE2" | "TUPLE3":
                return tuple(self._last(int(opcode[-1])))
            case "TUPLE":
                return tuple(self._marked())
            case "LIST":
                return self._marked()
            case "DICT":
                return dict(self._pairs(self._marked()))
            case "FROZENSET":
                return frozenset(keys(self._marked(), self._limits))
            case "GLOBAL":
                return self._name(*argument.split(" ", 1))
            case "STACK_GLOBAL":
                return self._name(*self._last(2))
            case "REDUCE" | "NEWOBJ":
                return self._call(*self._last(2))
            case "NEWOBJ_EX":
                return self._call(*self._last(3))
            case "INST":
                return self._call(self._name(*argument.split(" ", 1)), tuple(self._marked()))
            case "OBJ":
                maker, *args = self._marked()
                return self._call(maker, tuple(args))
            case "BINPERSID":
                return self._fetch(self._stack.pop())
        raise BadInput(f"the pickle refers to something outside itself ({opcode})")

    def _marked(self) -> list[Any]:
        values = self._stack
        self._stack = self._below.pop()
        return values

    def _last(self, count: int) -> list[Any]:
        return [self._stack.pop() for _ in range(count)][::-1]

    def _pairs(self, values: list[Any]) -> Iterator[tuple[Any, Any]]:
        return zip(keys(values[::2], self._limits), values[1::2], strict=True)

    def _extend(self, values: list[Any]) -> None:
        top = self._stack[-1]
        if isinstance(top, set):
            top.update(keys(values, self._limits))
        else:
            _expect(top.items if isinstance(top, Call) else top, list).extend(values)

    def _name(self, module: Any, name: Any) -> Named:
        if len(_expect(module, str)) + len(_expect(name, str)) > _LONGEST_NAME:
            raise ValueError("a name is too long")
        named = Named("builtins" if module == "__builtin__" else module, name)
        self.named[named] = None
        return named

    def _call(self, maker: Any, args: Any, keywords: Any = None) -> object:
        call = Call(_expect(maker, Named, Call), _expect(args, tuple))
        if keywords is not None:
            call.keywords = _expect(keywords, dict)
        return self._revive(call)

    def _build(self, state: Any) -> None:
        """Only a call takes any state, and a state dict its `_metadata`."""
        call = self._stack[-1]
        if isinstance(call, OrderedDict) and isinstance(state, dict):
            vars(call)["_metadata"] = state.get("_metadata")
        elif isinstance(call, Call):
            call.state = state
            revived = self._revive(call)
            self._stack[-1] = revived
            for slot in self._slots.pop(id(call), ()):
                if self._memo[slot] is call:
                    self._memo[slot] = revived


def keys(values: Iterable[Any], limits: ReadingLimits) -> Iterator[Any]:
    """Each value, once it is known to be cheap to hash. A deep tuple would overflow the C stack."""
    for value in values:
        limits.step()
        parts = [value]
        for part in parts:
            if isinstance(part, tuple | frozenset):
                parts.extend(part)
            if len(parts) > _LARGEST_KEY or (isinstance(part, int) and part.bit_length() > 4096):
                raise BadInput("the pickle has a key that is too large")
        yield value


def _expect(value: Any, *kinds: type) -> Any:
    if not isinstance(value, kinds):
        raise TypeError(f"it has a {type(value).__name__} in place of a {kinds[0].__name__}")
    return value
