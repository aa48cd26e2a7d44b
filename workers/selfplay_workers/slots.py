"""Which slots of a machine take which work, so that a GPU is kept for training."""

from collections.abc import Collection
from typing import NamedTuple

from selfplay_league.core.device import CPU, Device
from selfplay_league.core.errors import BadInput
from selfplay_league.core.names import check_name
from selfplay_league.wire.jobs import WorkKind

_CPU_JOBS_BESIDE_A_GPU = 2


class Slots(NamedTuple):
    """What the API knows as one worker."""

    name: str
    devices: list[Device]  # one for each job that it runs at once
    kinds: Collection[WorkKind]

    @property
    def trains(self) -> bool:
        return "train" in self.kinds


def divide_work(whole: Slots, cpu_jobs: int | None) -> list[Slots]:
    """`whole` as it is, or kept for training, with `cpu_jobs` slots beside it for all the rest.

    Exhibitions stay with the first, which has a slot apart for them.
    """
    kept_kinds = [kind for kind in whole.kinds if kind in ("train", "play")]
    other_kinds = [kind for kind in whole.kinds if kind not in kept_kinds]
    is_divisible = whole.trains and bool(other_kinds)
    if cpu_jobs is None:
        has_gpu = any(device.name != CPU.name for device in whole.devices)
        cpu_jobs = _CPU_JOBS_BESIDE_A_GPU if has_gpu and is_divisible else 0
    if not cpu_jobs:
        return [whole]
    if not is_divisible:
        raise BadInput(
            "--cpu-jobs keeps other work apart from training, but this worker takes only "
            f"{', '.join(whole.kinds)}; leave it out, or add a --kind"
        )
    name = check_name(f"{whole.name}-cpu", "name of a worker's CPU slots")
    return [whole._replace(kinds=kept_kinds), Slots(name, [CPU] * cpu_jobs, other_kinds)]
