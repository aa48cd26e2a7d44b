"""A population's members play rated rounds, and then those that are surely behind copy a leader.

A member that ends an interval enters its role's next contest, and does not train until that has
ended. The contest in turn waits for each member that has an open train job. `queueing` holds both
rules. So no part is in flight when a save is copied, and each save is that of the rated snapshot.
"""

import math
import random

from sqlalchemy import select
from sqlalchemy.orm import Session

from selfplay_api.services.jobs import queueing, rounds
from selfplay_api.services.jobs.kind import Kind
from selfplay_api.services.leagues import leagues
from selfplay_api.services.rating import matches
from selfplay_api.services.training import population, task_results
from selfplay_api.store.tables import JobRow, MatchRow, PlayerRow, RoundRow, SnapshotRow
from selfplay_api.store.tables.leagues import NOT_SET_ASIDE
from selfplay_league.core.progress import Budget, Progress
from selfplay_league.matchmaking import schedule
from selfplay_league.matchmaking.lineups import new_seed
from selfplay_league.ratings.entries import NONE, Entries
from selfplay_league.wire.jobs import WorkKind
from selfplay_league.wire.work import Evaluated, EvaluateOrder

_PLACEMENTS_A_CONTEST = 5


class ContestJob(Kind):
    name = "contest"

    first_round: int | None = None
    """So that finding its matches does not read the league's earlier ones."""

    def if_cancelled(self) -> str:
        return "No member of the population copies another this time, and all of them train on."

    def work(self) -> WorkKind:
        return "evaluate"

    def order(self, session: Session, job: JobRow) -> EvaluateOrder | None:
        field = [each.id for each in _field(session, job)]
        league = job.league
        rules = league.settings.rating
        role = leagues.spec(league).role(job.role)
        size = schedule.round_size(role, rules.mode, rules.contenders, len(field))
        wanted = _matches_in_all(job, len(field), size) if size > 1 else 0
        if job.saved.matches >= wanted:
            self._conclude(session, job)
            return None
        left = math.ceil((wanted - job.saved.matches) / size)
        most = rounds.most_in_a_rated_part(league, size, wanted, len(field))
        rng = rounds.part_rng(job)
        groups = schedule.evenly(field, min(left, most), size, rng)
        return rounds.order(session, job, Budget(matches=wanted), role, groups, rules.mode, rng)

    def apply(
        self, session: Session, job: JobRow, order: EvaluateOrder, outcome: Evaluated
    ) -> Progress:
        rounds.check_reports(order, outcome)
        fixtures = rounds.played(order, outcome)
        played = matches.record(session, job, order, "rated", fixtures, outcome, order.mode)
        version = order.curriculum_version
        task_results.record_evaluation(session, job, version, order.mode, outcome.tasks)
        self.first_round = self.first_round or played[0][0].round_id
        progress = rounds.progress(order, outcome)
        if progress.fraction >= 1:
            self._conclude(session, job)
        return progress

    def abandon(self, session: Session, job: JobRow, reason: str, input_at_fault: bool) -> None:
        _dismiss(session, job)

    def _conclude(self, session: Session, job: JobRow) -> None:
        if self.first_round:
            entries = _entries(session, job, self.first_round)
            population.select_and_copy(session, job, _field(session, job), entries)
        _dismiss(session, job)


def enter(session: Session, job: JobRow) -> None:
    """The learner of this train job has ended an interval, and has just taken its snapshot."""
    player = job.player
    assert player is not None
    in_role = (JobRow.league_id == job.league_id) & (JobRow.role == job.role)
    not_begun = (JobRow.kind == ContestJob.name) & (JobRow.state == "queued")
    contest = next(iter(queueing.open_jobs(session, in_role, not_begun)), None)
    if contest is None:
        of_a_rival = JobRow.player.has(PlayerRow.tuned.is_not(None) & (PlayerRow.id != player.id))
        if not queueing.open_jobs(session, in_role, JobRow.kind == job.kind, of_a_rival):
            return
        contest = queueing.enqueue(session, job.league, ContestJob(), role=job.role)
        contest.seed = 0
    # Whatever the order in which members enter, the same train jobs give the same seed.
    contest.seed ^= new_seed(random.Random(f"{job.seed}:{player.name}:{player.steps}"))
    player.contest_id = contest.id
    queueing.release(session, contest)  # it may have been announced, and turned down since


def _field(session: Session, contest: JobRow) -> list[SnapshotRow]:
    """The newest snapshot of each member that has entered, if it can play."""
    query = (
        select(SnapshotRow)
        .join(PlayerRow, PlayerRow.parent_id == SnapshotRow.id)
        .where(PlayerRow.league_id == contest.league_id, PlayerRow.contest_id == contest.id)
        .where(SnapshotRow.state == "active", NOT_SET_ASIDE)
    )
    return list(session.scalars(query.order_by(PlayerRow.id)))


def _matches_in_all(contest: JobRow, members: int, size: int) -> int:
    """A round has a match for each of its `size` contenders. Where they meet, each is in all."""
    settings = contest.league.settings
    each = settings.population.matches or _PLACEMENTS_A_CONTEST * settings.rating.placement_matches
    role = leagues.spec(contest.league).role(contest.role)
    in_a_match = size if schedule.contenders_meet(role, settings.rating.mode) else 1
    return math.ceil(each * members / in_a_match)


def _entries(session: Session, contest: JobRow, first_round: int) -> Entries:
    query = (
        select(MatchRow.round_id, MatchRow.id, MatchRow.lineup, MatchRow.scores, MatchRow.rated)
        .join(RoundRow)
        .where(RoundRow.id >= first_round, RoundRow.job_id == contest.id)
    )
    return Entries.from_rows(
        (round, match, lineup[seat], scores[seat], seat, NONE)
        for round, match, lineup, scores, rated in session.execute(query)
        for seat in rated
    )


def _dismiss(session: Session, contest: JobRow) -> None:
    """Its members train on."""
    entered = select(PlayerRow).filter_by(league_id=contest.league_id, contest_id=contest.id)
    for player in session.scalars(entered).all():
        player.contest_id = None
