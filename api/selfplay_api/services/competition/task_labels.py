"""A final's tasks may be secret, so its rounds, its table and its export have labels for them."""

from collections.abc import Mapping
from itertools import count

from selfplay_api.store.tables import FinalRow, TokenRow
from selfplay_league.core.task_results import TaskReport


def labelled(final: FinalRow, reports: Mapping[int, TaskReport]) -> dict[int, TaskReport]:
    """A task gets the next number in its group when it is first met."""
    names = dict(final.task_names)
    labels = {name: label for label, name in names.items()}
    found = {}
    for id, report in reports.items():
        for name, totals in report.tasks.items():
            if name not in labels:
                numbered = (f"{totals.group} #{number:02}" for number in count(1))
                labels[name] = next(label for label in numbered if label not in names)
                names[labels[name]] = name
        tasks = {labels[name]: totals for name, totals in report.tasks.items()}
        found[id] = report.model_copy(update={"tasks": tasks})
    final.task_names = names
    return found


def may_know_names(final: FinalRow, token: TokenRow | None) -> bool:
    """Those who know the league's own tasks may know its variants of them, once it is done."""
    if token is None:
        return False
    league = final.league
    is_sealed = final.curriculum not in (None, *(each.digest for each in league.curricula))
    knows_tasks = token.scope == "read" or token.league == league.name
    return token.scope == "admin" or (knows_tasks and final.state == "done" and not is_sealed)
