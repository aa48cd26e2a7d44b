"""torch's storages and tensors, rebuilt from bytes whose sizes we have checked."""

import math
from dataclasses import dataclass
from itertools import chain
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from selfplay_league.checkpoints.pickles.inert import Call, Named
from selfplay_league.checkpoints.pickles.limits import ReadingLimits
from selfplay_league.core.errors import BadInput

_DTYPES = {
    "DoubleStorage": torch.float64,
    "FloatStorage": torch.float32,
    "HalfStorage": torch.float16,
    "BFloat16Storage": torch.bfloat16,
    "LongStorage": torch.int64,
    "IntStorage": torch.int32,
    "ShortStorage": torch.int16,
    "CharStorage": torch.int8,
    "ByteStorage": torch.uint8,
    "UntypedStorage": torch.uint8,
    "BoolStorage": torch.bool,
    "ComplexFloatStorage": torch.complex64,
    "ComplexDoubleStorage": torch.complex128,
}
_NEWER_DTYPES = {
    str(dtype): dtype
    for dtype in (torch.uint16, torch.uint32, torch.uint64, torch.float8_e4m3fn, torch.float8_e5m2)
}
_MOST_DIMENSIONS = 16


@dataclass(frozen=True, eq=False)
class TensorStorage:
    """Tensors are views of it, so the legacy form can fill it after they are made."""

    dtype: torch.dtype
    raw: NDArray[np.uint8]

    def fill(self, data: bytes) -> None:
        if len(data) != len(self.raw):
            raise BadInput(
                f"the file is cut off or damaged: a tensor has {len(data):,} "
                f"of its {len(self.raw):,} bytes"
            )
        self.raw[:] = np.frombuffer(data, np.uint8)


def allocate(kind: Named, count: int, limits: ReadingLimits) -> TensorStorage:
    if kind.name not in _DTYPES:
        raise BadInput(f"the file holds a {kind}, which we cannot read; save plain float weights")
    if count < 0:
        raise ValueError("a tensor's size is negative")
    size = count * _DTYPES[kind.name].itemsize
    limits.take(size, f"a tensor of {count:,} numbers")
    return TensorStorage(_DTYPES[kind.name], np.zeros(size, np.uint8))


def revive(call: Call, name: str, limits: ReadingLimits) -> object:
    """The tensor, on the CPU wherever it was saved, or the same call if it is anything else."""
    match name.removeprefix("torch._utils."), call.args:
        case "_rebuild_tensor" | "_rebuild_tensor_v2", (
            TensorStorage() as storage,
            offset,
            shape,
            strides,
            *_,
        ):
            return _view(storage, storage.dtype, offset, shape, strides, limits)
        case "_rebuild_tensor_v3", (
            TensorStorage() as storage,
            offset,
            shape,
            strides,
            _,
            _,
            Named() as kind,
        ):
            if str(kind) in _NEWER_DTYPES:
                return _view(storage, _NEWER_DTYPES[str(kind)], offset, shape, strides, limits)
        case "_rebuild_parameter" | "_rebuild_parameter_with_state", (Tensor() as tensor, *_):
            return tensor
        case "torch._tensor._rebuild_from_type_v2", (Named() as maker, _, tuple(args), _):
            return revive(Call(maker, args), str(maker), limits)
    return call


def _is_size(number: object) -> bool:
    return type(number) is int and 0 <= number < 2**48


def _view(
    storage: TensorStorage,
    dtype: torch.dtype,
    offset: Any,
    shape: Any,
    strides: Any,
    limits: ReadingLimits,
) -> Tensor:
    numbers = chain([offset], shape, strides)
    has_sound_rank = len(shape) == len(strides) <= _MOST_DIMENSIONS
    if not (has_sound_rank and all(map(_is_size, numbers))):
        raise ValueError("a tensor's shape is not a shape")
    # With a stride of 0, four bytes can claim to be a tensor of any size.
    count = math.prod(shape)
    limits.take(count * dtype.itemsize, f"a tensor of the shape {list(shape)}")
    if not count:
        return torch.zeros(tuple(shape), dtype=dtype)
    last = offset + sum((size - 1) * stride for size, stride in zip(shape, strides, strict=True))
    if (last + 1) * dtype.itemsize > len(storage.raw):
        raise BadInput(
            f"a tensor of the shape {list(shape)} is larger than the {len(storage.raw):,} bytes "
            "that the file has for it"
        )
    return torch.from_numpy(storage.raw).view(dtype).as_strided(shape, strides, offset)
