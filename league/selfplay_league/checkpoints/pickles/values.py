"""The calls in a pickle that only spell data: containers, bytes, and numpy's arrays and scalars."""

import re
from collections import OrderedDict
from typing import Any

import numpy as np
from numpy.typing import NDArray

from selfplay_league.checkpoints.pickles.inert import Call, Named
from selfplay_league.checkpoints.pickles.limits import ReadingLimits
from selfplay_league.checkpoints.pickles.machine import keys

_PLAIN_DTYPE = re.compile(r"[biufcSU][1-9]\d{0,5}")


def revive(call: Call, name: str, limits: ReadingLimits) -> object:
    """The data, or the same call if it is anything else, or is still waiting for its state."""
    match name.replace("numpy.core.", "numpy._core."), call.args:
        case "collections.OrderedDict", ():
            return OrderedDict()
        case "collections.OrderedDict", (list(pairs),):  # as Python 2 wrote it
            names = keys((key for key, _ in pairs), limits)
            return OrderedDict(zip(names, (value for _, value in pairs), strict=True))
        case "collections.defaultdict", _:
            return {}
        case "builtins.set", (list(members),):
            return set(keys(members, limits))
        case "builtins.frozenset", (list(members),):
            return frozenset(keys(members, limits))
        case "builtins.complex", (float(real), float(imaginary)):
            return complex(real, imaginary)
        case "builtins.getattr", (Named() as owner, str(part)) if len(owner.name + part) < 500:
            return Named(owner.module, f"{owner.name}.{part}")  # as protocol 2 names a method
        case "builtins.bytes", ():
            return b""
        case "builtins.bytearray", () | (bytes(),):
            return bytearray(*(_bytes(data, limits) for data in call.args))
        case "_codecs.encode", (str(text), "latin1"):
            return _bytes(text, limits)
        case "copyreg._reconstructor" | "copy_reg._reconstructor", (Named() as kind, _, None):
            return Call(kind, ())
        case "numpy._core.multiarray.scalar", (kind, data) if dtype := _dtype(kind):
            return _array(data, dtype, (), False, limits)[()]
        case "numpy._core.numeric._frombuffer", (data, kind, shape, "C" | "F" as order):
            if dtype := _dtype(kind):
                return _array(data, dtype, shape, order == "F", limits)
        case "numpy._core.numeric._frombuffer", (data, kind, shape, "K", axes):
            if dtype := _dtype(kind):
                return _array(data, dtype, shape, False, limits).transpose(axes)
        case "numpy._core.multiarray._reconstruct", _:
            return _from_state(call, call.state, limits)
        case "dill._dill._create_array", (_, _, state, *_):
            return _from_state(call, state, limits)
    return call


def _from_state(call: Call, state: Any, limits: ReadingLimits) -> object:
    match state:
        case (_, shape, kind, fortran, data) if dtype := _dtype(kind):
            return _array(data, dtype, shape, bool(fortran), limits)
    return call


def _dtype(kind: object) -> np.dtype[Any] | None:
    """None for objects and records, whose bytes numpy would take for pointers."""
    match kind:
        case Call(Named("numpy", "dtype"), (str(code), *_), (_, "<" | ">" | "|" as order, *_)):
            return np.dtype(order + code) if _PLAIN_DTYPE.fullmatch(code) else None
    return None


def _array(
    data: Any, dtype: np.dtype[Any], shape: Any, fortran: bool, limits: ReadingLimits
) -> NDArray[Any]:
    flat = np.frombuffer(_bytes(data, limits), dtype)
    if dtype.kind == "U" and (flat.view(dtype.str[0] + "u4") > 0x10FFFF).any():
        raise ValueError("an array's text is not Unicode")
    return flat.reshape(shape, order="F" if fortran else "C").astype(dtype.newbyteorder("="))


def _bytes(data: object, limits: ReadingLimits) -> bytes:
    if not isinstance(data, str | bytes | bytearray):
        raise TypeError(f"it has a {type(data).__name__} in place of bytes")
    limits.take(len(data), "data that is used again and again")
    return data.encode("latin1") if isinstance(data, str) else bytes(data)
