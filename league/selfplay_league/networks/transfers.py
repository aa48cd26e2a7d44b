"""Moving arrays to a device and back, with as few waits for it as can be.

A GPU runs behind the program that feeds it. Each wait lets its queue run dry: a download is one,
and so are a plain upload and any operation whose result's shape depends on values, like `nonzero`.
"""

from collections.abc import Hashable
from functools import cache
from typing import Any

import torch
from numpy.typing import NDArray
from torch import Tensor


def upload(array: NDArray[Any], device: torch.device) -> Tensor:
    """With no wait. The CPU shares the array, and another device has a copy."""
    tensor = torch.from_numpy(array)
    if device.type == "cpu":
        return tensor
    # Only a copy from pinned memory is queued. torch keeps that memory until the copy is done.
    return tensor.contiguous().pin_memory().to(device, non_blocking=True)


def download(*tensors: Tensor) -> list[Tensor]:
    """Tensors of one dtype, on the CPU, for one wait."""
    joined = torch.cat([tensor.detach().flatten() for tensor in tensors]).cpu()
    pieces = torch.split(joined, [tensor.numel() for tensor in tensors])
    return [piece.view(tensor.shape) for piece, tensor in zip(pieces, tensors, strict=True)]


@cache
@torch.inference_mode(False)  # since training may use what acting made
def constant(values: tuple[Hashable, ...], dtype: torch.dtype, device: torch.device) -> Tensor:
    """Uploaded once and then shared, so it must never be changed in place."""
    return torch.tensor(values, dtype=dtype).to(device)
