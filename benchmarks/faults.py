"""The fault tests' long form: 500 jobs on three workers, with one fault after another."""

import argparse
import random
import tempfile
import time
from collections import Counter
from pathlib import Path

from tests.support.faults import FAULTS, small_disk
from tests.support.fleet import Fleet
from tests.support.waiting import until
from tests.support.workload import Workload

PARTS = 8


def run(fleet, jobs, rng):
    reference = Workload(fleet.client, "undisturbed", PARTS)
    reference.train()
    fleet.await_quiet()
    before, workloads, struck = len(fleet.client.jobs()), [], Counter()
    while len(fleet.client.jobs()) - before < jobs:
        for fault in rng.sample(FAULTS, len(FAULTS)):
            workload = Workload(fleet.client, f"league{len(workloads)}", PARTS)
            workloads.append(workload)
            workload.add(evaluations=19)
            workload.train()
            until(workload.digests, "the first save")
            workload.note_matches()
            fault(fleet, workload.training)
            struck[fault.__name__] += 1
    fleet.await_quiet(seconds=1200)
    for workload in workloads:
        workload.audit(reference.digests())
    print(f"{len(fleet.client.jobs()) - before} jobs succeeded and counted once, through:")
    for name, times in sorted(struck.items()):
        print(f"  {times} x {name.replace('_', ' ')}")
    print(f"leases lost: {fleet.api.output().count('lease lost')}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--jobs", type=int, default=500)
    parser.add_argument("--seed", type=int, default=0)
    arguments, started = parser.parse_args(), time.monotonic()
    with (
        tempfile.TemporaryDirectory() as folder,
        small_disk(Path(folder) / "store") as store,
        Fleet(Path(folder), SELFPLAY_BLOB_URL=str(store)) as fleet,
    ):
        run(fleet, arguments.jobs, random.Random(arguments.seed))
    print(f"{time.monotonic() - started:.0f} s")


if __name__ == "__main__":
    main()
