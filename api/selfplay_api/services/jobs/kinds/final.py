"""A worker plays a share of one stage of a competition's final."""

from collections.abc import Mapping, Sequence

from pydantic import Field
from sqlalchemy import update
from sqlalchemy.orm import Session

from selfplay_api.services.competition import final_rounds, finals, task_labels
from selfplay_api.services.competition.final_rounds import PlannedRound
from selfplay_api.services.jobs import rounds
from selfplay_api.services.jobs.kind import Kind
from selfplay_api.services.leagues import leagues
from selfplay_api.services.rating.matches import check_results
from selfplay_api.store.columns import now
from selfplay_api.store.tables import FinalRoundRow, FinalRow, JobRow
from selfplay_league.core.errors import BadInput
from selfplay_league.core.finals import FinalMatch, FinalRound
from selfplay_league.core.libraries import GAMES_WITH_TASKS
from selfplay_league.core.progress import Budget, Progress
from selfplay_league.core.task_results import TaskReport
from selfplay_league.matchmaking.lineups import Fixture, plan_round
from selfplay_league.play.forfeits import forfeits_last
from selfplay_league.ratings.final_design import MATCHES_A_ROUND
from selfplay_league.wire.jobs import WorkKind
from selfplay_league.wire.work import Evaluated, EvaluateOrder, Result, SnapshotRef

_MOST_ROUNDS = 1000
_MOST_CONTENDERS = 64
_MOST_CONFINED = 2 * final_rounds.BLOCK  # each may be a process of its own
_RETRY_SECONDS = 60


class FinalJob(Kind):
    name = "final"
    sealed = True

    final: int
    numbers: tuple[int, int]
    """Its rounds are those from the first number up to the second."""
    matches: int
    ordered: list[int] = Field(default=[])
    """The numbers of the last order's rounds."""

    def if_cancelled(self) -> str:
        return f"The final goes on. A new job takes over these matches in {_RETRY_SECONDS} seconds."

    def sealed_error(self, job: JobRow) -> str:
        return f"see `selfplay final show {job.league.name}`"

    def work(self) -> WorkKind:
        return "evaluate"

    def order(self, session: Session, job: JobRow) -> EvaluateOrder | None:
        final = session.get_one(FinalRow, self.final)
        unplayed = final_rounds.unplayed(session, final, range(*self.numbers))
        part = _next_part(final, final_rounds.playable(session, final, unplayed))
        if not part:
            finals.wake_steward(session)
            return None
        self.ordered = [each.number for each in part]
        spec = leagues.spec(job.league)
        role = spec.role(final.role)
        mode = final.rules.mode
        seated = {id for each in part for id in each.seated}
        conditions = leagues.for_order(job.league, curriculum=0, settings=final.settings)
        conditions["options"] = final.options
        conditions["curriculum"] = final.curriculum
        return EvaluateOrder(
            **conditions,
            role=final.role,
            budget=Budget(matches=self.matches),
            done=job.saved,
            snapshots=[
                SnapshotRef(id=each.snapshot, name=each.name, role=each.role, digest=each.digest)
                for each in final.finalists
                if each.snapshot in seated
            ],
            rounds=[
                plan_round(spec, role, (each.first, each.second), each.seed, each.partners, mode)
                for each in part
            ],
            mode=mode,
            wants_round_tasks=_has_tasks(final),
        )

    def apply(
        self, session: Session, job: JobRow, order: EvaluateOrder, outcome: Evaluated
    ) -> Progress:
        final = session.get_one(FinalRow, self.final)
        played = rounds.played(order, outcome)
        check_results(played, outcome.results)
        if order.wants_round_tasks:
            _check_tasks(played, outcome.round_tasks)
        numbers = range(self.ordered[0], self.ordered[-1] + 1)
        planned = {each.number: each for each in final_rounds.unplayed(session, final, numbers)}
        rows = []
        for place, fixtures in enumerate(played):
            results = outcome.results[MATCHES_A_ROUND * place : MATCHES_A_ROUND * (place + 1)]
            own = planned[self.ordered[place]]
            tasks = outcome.round_tasks[place] if order.wants_round_tasks else {}
            result = FinalRound(
                number=own.number,
                pair=(own.first, own.second),
                seed=own.seed,
                matches=_settled(fixtures, results),
                game_version=outcome.game_version,
                device=outcome.device,
                tasks=task_labels.labelled(final, tasks),
            )
            rows.append({"final_id": final.id, "number": own.number, "result": result})
        session.execute(update(FinalRoundRow), rows)
        final.faults = final.faults | _forfeits(order, outcome)
        final.played += len(rows)
        final.trouble = None
        finals.wake_steward(session)
        # Without the steps, whose number may tell who won.
        matches = order.done.matches + len(outcome.results)
        return Progress(fraction=order.budget.spent(0, matches), matches=matches)

    def abandon(self, session: Session, job: JobRow, reason: str, input_at_fault: bool) -> None:
        """Its rounds go to a new job after a pause."""
        final = session.get_one(FinalRow, self.final)
        final.trouble = f"job {job.id} ended early, and its rounds are tried again: {reason}"
        final.resumes_at = now() + _RETRY_SECONDS


def _has_tasks(final: FinalRow) -> bool:
    return final.league.game in GAMES_WITH_TASKS


def _next_part(final: FinalRow, waiting: list[PlannedRound]) -> list[PlannedRound]:
    most = _MOST_CONFINED if final.settings.submissions.source else _MOST_CONTENDERS
    contenders: set[int] = set()
    part: list[PlannedRound] = []
    fitting = rounds.most_in_a_part(final.league, MATCHES_A_ROUND, _MOST_ROUNDS, _has_tasks(final))
    for round in waiting[:fitting]:
        contenders |= round.seated
        if part and len(contenders) > most:
            break
        part.append(round)
    return part


def _check_tasks(
    played: Sequence[Sequence[Fixture]], round_tasks: Sequence[Mapping[int, TaskReport]]
) -> None:
    seated = [{id for fixture in fixtures for id in fixture.lineup} for fixtures in played]
    tried = [{id for id, report in own.items() if report.tasks} for own in round_tasks]
    if tried != seated or list(map(len, round_tasks)) != list(map(len, seated)):
        raise BadInput("each round needs results by task, of just the snapshots that played in it")


def _settled(fixtures: Sequence[Fixture], results: Sequence[Result]) -> list[FinalMatch]:
    scores = forfeits_last([each.scores for each in results], [each.forfeits for each in results])
    return [
        FinalMatch(
            lineup=list(fixture.lineup),
            rated=list(fixture.rated),
            scores=own_scores,
            forfeited=sorted(seat for forfeit in result.forfeits for seat in forfeit.seats),
        )
        for fixture, result, own_scores in zip(fixtures, results, scores, strict=True)
    ]


def _forfeits(order: EvaluateOrder, outcome: Evaluated) -> dict[str, str]:
    """By a finalist's name, why it last forfeited."""
    names = {each.id: each.name for each in order.snapshots}
    fixtures = (fixture for round in order.rounds for fixture in round)
    return {
        names[fixture.lineup[forfeit.seats[0]]]: f"it forfeited a match: {forfeit.reason}"
        for fixture, result in zip(fixtures, outcome.results, strict=False)
        for forfeit in result.forfeits
    }
