"""A worker and its CPU slots, which start and stop together.

Celery runs one worker in a process, and any slot of a worker takes any of its queues. So the CPU
slots are a second worker, in a process of its own.
"""

import multiprocessing
import signal
import time
from dataclasses import replace
from multiprocessing.connection import Connection

from selfplay_league.core.errors import SelfplayError, Unavailable
from selfplay_league.core.processes import leave_ending_to_parent
from selfplay_workers.celery_worker import WorkerConfig, run_worker
from selfplay_workers.slots import Slots, divide_work

_LOOK_SECONDS = 0.1


def run_with_cpu_slots(config: WorkerConfig, cpu_jobs: int | None) -> None:
    """Until SIGTERM or Ctrl-C, or until either worker ends. With no CPU slots there is only one."""
    match divide_work(Slots(config.name, config.devices, config.kinds), cpu_jobs):
        case [training, other]:
            share = config.cache_bytes // (len(training.devices) + len(other.devices))
            # The CPU slots train nothing, so they keep no room for replicas.
            beside = replace(config, unusable_devices=[], cores=1, replica_interface=None)
            _run_together([_for_slots(config, training, share), _for_slots(beside, other, share)])
        case _:
            run_worker(config)


def _for_slots(config: WorkerConfig, slots: Slots, cache_share: int) -> WorkerConfig:
    return replace(
        config,
        name=slots.name,
        devices=slots.devices,
        kinds=slots.kinds,
        cache_bytes=cache_share * len(slots.devices),
    )


def _run_together(configs: list[WorkerConfig]) -> None:
    context = multiprocessing.get_context("spawn")
    errors, sender = context.Pipe(duplex=False)
    workers = [
        context.Process(target=_run, args=(config, sender), name=config.name) for config in configs
    ]
    signals: list[int] = []
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda number, _: signals.append(number))
    for worker in workers:
        worker.start()
    while not signals and all(worker.is_alive() for worker in workers):
        time.sleep(_LOOK_SECONDS)
    for worker in workers:
        worker.terminate()  # upon which it has its jobs save and hand back
    for worker in workers:
        worker.join()

    if errors.poll():
        raise errors.recv()
    if not signals:
        statuses = ", ".join(f"{each.name} {each.exitcode}" for each in workers)
        raise Unavailable(f"one worker ended, so both have stopped; exit statuses: {statuses}")


def _run(config: WorkerConfig, errors: Connection) -> None:
    leave_ending_to_parent()
    config.configure_logs()
    try:
        run_worker(config)
    except SelfplayError as error:
        errors.send(error)
