"""The side-by-side suite, as a table of medians. Rows on the clock need an idle machine."""

import argparse
import importlib
import os
from statistics import median

os.environ["OMP_NUM_THREADS"] = "1"  # as in a worker

# By row: its module.
ROWS = {
    "time_to_95": "connect_four",
    "rllib_tuned": "connect_four",
    "rllib_example": "connect_four",
    "raw_game": "connect_four",
    "bare_library": "connect_four",
    "many_opponents": "connect_four",
    "two_workers": "connect_four",
    "two_workers_no_search": "connect_four",
    "pgx": "connect_four",
    "loop_alone": "loop",
    "two_replicas": "replicas",
    "time_to_score": "replicas",
    "strength_of_two": "replicas",
    "strength_of_eight": "replicas",
    "exchange": "replicas",
    "nmmo_two_replicas": "replicas",
    "two_celery_workers": "replicas",
    "rllib_two_cores": "replicas",
    "nmmo_training": "neural_mmo",
    "nmmo_evaluation": "neural_mmo",
    "waterworld": "waterworld",  # runs only when named, with its own environment's Python
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rows", nargs="*", help=", ".join(ROWS))
    parser.add_argument("--runs", type=int, default=3)
    arguments = parser.parse_args()
    if unknown := set(arguments.rows) - ROWS.keys():
        parser.error(f"there is no row {unknown.pop()}")
    print("| Row | Ours | Beside | Ratio | Each run's ratio |\n|---|---|---|---|---|", flush=True)
    for row in arguments.rows or [row for row in ROWS if row != "waterworld"]:
        measure = getattr(importlib.import_module(f"benchmarks.speed.{ROWS[row]}"), row)
        pairs = [measure(seed) for seed in range(arguments.runs)]
        ratios = [b / a if row.startswith("time_to_") else a / b for a, b in pairs]
        ours, beside = map(median, zip(*pairs, strict=True))
        each = ", ".join(f"{ratio:.3g}" for ratio in ratios)
        print(
            f"| {row} | {ours:,.0f} | {beside:,.0f} | {median(ratios):.3g} | {each} |", flush=True
        )


if __name__ == "__main__":
    main()
