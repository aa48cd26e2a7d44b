"""A program that ends well only if a device runs the kinds of kernel that training needs."""

import sys

import torch
from torch import nn

from selfplay_league.training.adam import Adam


def prove(device: torch.device, bf16: bool) -> None:
    # cuDNN, cuBLAS and torch's own kernels each fail apart from the others.
    network = nn.Sequential(nn.Conv2d(1, 8, 3), nn.ReLU(), nn.Flatten(), nn.Linear(32, 8))
    boards = torch.randn(8, 1, 4, 4)
    expected = network(boards).detach()

    network.to(device)
    optimiser = Adam(network.parameters())
    with torch.autocast(device.type, torch.bfloat16, enabled=bf16):
        outputs = network(boards.to(device)).float()
    outputs.square().mean().backward()
    optimiser.step()

    if not torch.allclose(outputs.detach().cpu(), expected, atol=0.1):
        raise ArithmeticError("its results differ from the CPU's")


if __name__ == "__main__":
    torch.manual_seed(0)
    try:
        prove(torch.device(sys.argv[1]), bf16="bf16" in sys.argv[2:])
    except Exception as error:
        print(str(error).strip().partition("\n")[0][:300] or type(error).__name__)
        sys.exit(1)
