"""Play an order's rounds, whether for ratings, a gate, an exploit or PSRO's margins."""

from selfplay_league.play.evaluation import evaluate_part, task_reports
from selfplay_league.policies.timed import SecondsTaken
from selfplay_league.wire.work import Evaluated, EvaluateOrder, SourceReport
from selfplay_workers.jobs.context import JobContext
from selfplay_workers.jobs.source_reports import source_reports

# Unlike training, evaluation loses nothing by stopping often, so it gives way sooner.
_SHARE_OF_PART = 0.25


def evaluate(order: EvaluateOrder, context: JobContext) -> Evaluated:
    game = context.game(order)
    training = order.settings.training

    def go_on(played: int) -> bool:
        matches = order.done.matches + played
        fraction = max(order.done.fraction, order.budget.spent(0, matches))
        return context.go_on(
            order.done.model_copy(update={"fraction": fraction, "matches": matches})
        )

    seconds = _SHARE_OF_PART * training.part_seconds
    roster = context.roster(order, order.snapshots)
    network_seconds = SecondsTaken(float)
    matches = evaluate_part(
        game,
        roster,
        order.rounds,
        training.copies,
        seconds,
        go_on,
        mode=order.mode,
        network_seconds=network_seconds if order.settings.shares_time else None,
    )
    reports = source_reports(roster)
    reports |= {key: SourceReport(seconds=taken) for key, taken in network_seconds.items()}
    names = ", ".join(snapshot.name for snapshot in order.snapshots)
    print(f"played {len(matches)} matches among {names}")
    round_tasks = []
    if order.wants_round_tasks:
        size = len(order.rounds[0])
        rounds = [matches[start : start + size] for start in range(0, len(matches), size)]
        round_tasks = [task_reports(round) for round in rounds]
    return Evaluated(
        **context.played(game, matches),
        tasks=task_reports(matches),
        round_tasks=round_tasks,
        sources=reports,
    )
