"""Where networks compute. Naming a device does not start it."""

from typing import NamedTuple


class Device(NamedTuple):
    name: str = "cpu"  # or cuda:N
    bf16: bool = False  # for the arithmetic only: weights and checkpoints stay float32


CPU = Device()
