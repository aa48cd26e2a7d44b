"""Results by task, as tables."""

from collections.abc import Mapping, Sequence
from functools import partial
from itertools import pairwise

import click

from selfplay_cli.tables import fields, print_json, print_table, show
from selfplay_league.core.errors import NotFound
from selfplay_league.core.task_results import TaskScores
from selfplay_league.wire.leagues import IN_PLAY, Snapshot
from selfplay_league.wire.tasks import SnapshotTasks, TaskResults

_NONE_YET = "No match of that kind has ended yet."


def show_over_time(results: Sequence[TaskResults], periods: int, as_json: bool) -> None:
    if as_json:
        print_json(results)
        return
    if not results:
        click.echo(_NONE_YET)
        return
    results = sorted(results, key=lambda each: (each.steps or 0, each.snapshot or 0))
    count = min(periods, len(results))
    edges = [period * len(results) // count for period in range(count + 1)]
    runs = [results[start:stop] for start, stop in pairwise(edges)]
    rows = []
    for task in sorted({name for each in results for name in each.tasks}):
        tries = sum(each.tasks[task].tries for each in results if task in each.tasks)
        progress = [_percent(run, task, "progress") for run in runs]
        rows.append([_short(task), tries, *progress, _percent(runs[-1], task, "completion")])
    ends = [f"% to {run[-1].steps:,} steps" if run[-1].steps else "% progress" for run in runs]
    print_table(["task", "tries", *ends, "% completed lately"], rows)


def _percent(results: Sequence[TaskResults], task: str, measure: str) -> float | None:
    found = [each.tasks[task] for each in results if task in each.tasks]
    tries = sum(each.tries for each in found)
    if not tries:
        return None
    return 100 * sum(getattr(each, measure) * each.tries for each in found) / tries


def show_scores(scores: Sequence[SnapshotTasks], as_json: bool) -> None:
    columns = dict(fields("name", "weighted_score", "tries", "lifespan"))
    columns["% completed"] = lambda each: 100 * each.completion
    for group in sorted({group for each in scores for group in each.groups}):
        columns[group] = partial(_progress, group)
    show(scores, columns, as_json, _NONE_YET)


def show_groups(scores: Mapping[str, TaskScores]) -> None:
    """`scores` are by name."""
    groups = sorted({group for each in scores.values() for group in each.groups})
    rows = [[name, *(_progress(group, each) for group in groups)] for name, each in scores.items()]
    print_table(["% progress", *groups], rows)


def _progress(group: str, snapshot: TaskScores) -> float | None:
    return 100 * snapshot.groups[group].progress if group in snapshot.groups else None


def show_snapshot(scores: Sequence[SnapshotTasks], snapshot: Snapshot, as_json: bool) -> None:
    name = snapshot.name
    if snapshot.state not in IN_PLAY:
        raise NotFound(f"only active snapshots have task scores, and {snapshot.fate}")
    found = next((each for each in scores if each.snapshot == snapshot.id), None)
    if found is None:
        raise NotFound(f"{name} has ended no match of that kind; `selfplay evaluate` plays some")
    if as_json:
        click.echo(found.model_dump_json(indent=2))
        return
    click.echo(f"{name}: weighted score {found.weighted_score:.2f}, lifespan {found.lifespan:.1f}")
    for title, listed in (("group", found.groups), ("task", found.tasks)):
        click.echo()
        rows = [
            [_short(label), each.tries, 100 * each.progress, 100 * each.completion]
            for label, each in listed.items()
        ]
        print_table([title, "tries", "% progress", "% completed"], rows)
    click.echo()
    print_table(["event", "in a life"], list(found.events.items()))


def _short(task: str) -> str:
    return task.removeprefix("Task_").removesuffix("_reward_to:agent")
