"""A worker plays rated rounds: to place one new snapshot, or where they teach most."""

import math
import random
from collections import Counter
from dataclasses import replace

from pydantic import Field
from sqlalchemy import select
from sqlalchemy.orm import Session

from selfplay_api.services.competition import fair_time, printouts
from selfplay_api.services.jobs import queueing, rounds
from selfplay_api.services.jobs.kind import Kind
from selfplay_api.services.leagues import leagues, snapshots
from selfplay_api.services.rating import matches, ratings
from selfplay_api.services.training import task_results
from selfplay_api.store.tables import JobRow, LeagueRow, SnapshotRow
from selfplay_league.core.errors import BadInput
from selfplay_league.core.names import BEST
from selfplay_league.core.progress import Budget, Progress
from selfplay_league.core.spec import Mode, RoleSpec
from selfplay_league.matchmaking import placement, schedule
from selfplay_league.matchmaking.schedule import Contender
from selfplay_league.wire.jobs import EvaluateRequest, WorkKind
from selfplay_league.wire.leagues import Purpose
from selfplay_league.wire.work import Evaluated, EvaluateOrder


class EvaluateJob(Kind):
    name = "evaluate"
    spans_roles = True

    matches: int
    mode: Mode | None = None
    """Unset: the league's."""
    only: tuple[str, ...] = ()
    """The names of the snapshots that play. Empty: all that are active."""
    newcomer: int | None = None
    """The snapshot that it places, if it is a placement."""
    ordered: dict[int, int] = Field(default={})
    """By contender, its matches in the last order. They are pending while the lease lasts."""

    @classmethod
    def start(cls, session: Session, league: LeagueRow, request: EvaluateRequest) -> JobRow:
        every_role = not (request.role or request.snapshots)
        role = "" if every_role else leagues.role_name(session, league, request.role)
        snapshots.check_names(session, league, role, request.snapshots)
        state = cls(matches=request.matches, mode=request.mode, only=request.snapshots)
        return queueing.enqueue(
            session, league, state, role=role, request=request, awaits_uploads=True
        )

    def if_cancelled(self) -> str:
        if self.newcomer:
            return (
                "The snapshot's placement ends early. The matches that are on record still count."
            )
        return "No more of its matches are played. Those that are on record stay."

    def work(self) -> WorkKind:
        return "evaluate"

    def subject(self) -> int | None:
        return self.newcomer

    def order(self, session: Session, job: JobRow) -> EvaluateOrder | None:
        if self.newcomer:
            newcomer = snapshots.find(session, self.newcomer)
            snapshots.check_not_rejected(newcomer)
            if snapshots.why_set_aside(newcomer):
                newcomer.placement_due = True
                queueing.note(job, f"{newcomer.name} is set aside, and is placed when it is back")
                return None
            if newcomer.state == "retired" and job.league.settings.shares_time:
                return None  # or each upload would buy its entrant more of everyone's time
        if BEST in self.only:  # whose matches may cost it the lead
            best = snapshots.named(session, job.league, job.role, BEST)
            if best.player.name != BEST:
                self.only = tuple(best.name if name == BEST else name for name in self.only)
        mode = self.mode or job.league.settings.rating.mode
        rng = rounds.part_rng(job)
        role, groups = self._next_rounds(session, job, mode, rng)
        order = rounds.order(session, job, Budget(matches=self.matches), role, groups, mode, rng)
        self.ordered = Counter(
            id
            for round in order.rounds
            for fixture in round
            for id in {fixture.lineup[seat] for seat in fixture.rated}
        )
        return order

    def apply(
        self, session: Session, job: JobRow, order: EvaluateOrder, outcome: Evaluated
    ) -> Progress:
        rounds.check_reports(order, outcome)
        purpose: Purpose = "rated" if order.mode == job.league.settings.rating.mode else "trial"
        played = rounds.played(order, outcome)
        matches.record(session, job, order, purpose, played, outcome, order.mode)
        version = order.curriculum_version
        task_results.record_evaluation(session, job, version, order.mode, outcome.tasks)
        fair_time.record(session, played, outcome.sources)
        for id, report in outcome.sources.items():
            printouts.keep(session, id, f"the matches of job {job.id}", report.printed)
        self.ordered = {}
        return rounds.progress(order, outcome)

    def _fields(self, session: Session, job: JobRow) -> dict[str, list[Contender]]:
        """Who may contend, by role."""
        league = job.league
        chosen = {snapshots.named(session, league, job.role, name).id for name in self.only}
        pending = pending_matches(session, league)
        return {
            role.name: [
                replace(each, pending=pending[each.id]) if each.id in pending else each
                for each in ratings.contenders(session, league, role.name)
                if not chosen or each.id in chosen
            ]
            for role in leagues.spec(league).roles
            if job.role in ("", role.name)
        }

    def _next_rounds(
        self, session: Session, job: JobRow, mode: Mode, rng: random.Random
    ) -> tuple[RoleSpec, list[tuple[int, ...]]]:
        """The role that this part rates, and the contenders in each of its rounds."""
        fields = self._fields(session, job)
        rules = job.league.settings.rating
        # Matches that will not be rated need no rival, if they are played apart.
        fewest = 1 if mode == "pve" and rules.mode != "pve" else 2
        roles = [role for role in fields if len(fields[role]) >= fewest]
        if not roles:
            for name in self.only:
                snapshots.check_not_set_aside(snapshots.named(session, job.league, job.role, name))
            raise BadInput(
                "rating needs two active snapshots that are not set aside; train a learner or "
                "post a checkpoint"
            )
        # A job that names no role gives each part to the one that has the least played snapshot.
        name = min(roles, key=lambda role: min(each.matches for each in fields[role]))
        role = leagues.spec(job.league).role(name)
        field = fields[name]
        if not self.only:
            field = fair_time.with_shares(session, job.league, field)
        size = schedule.round_size(role, mode, rules.contenders, len(field))
        most_rounds = rounds.most_in_a_rated_part(job.league, size, job.saved.matches, len(field))
        if self.newcomer:
            return role, placement.plan_placement(
                self.newcomer,
                field,
                role,
                rules,
                played=job.saved.matches,
                wanted=self.matches,
                most_rounds=most_rounds,
                rng=rng,
            )
        left = min(self.matches - job.saved.matches, self.matches / len(roles))
        count = min(most_rounds, math.ceil(left / size))
        if size == 1:
            return role, [(field[0].id,)] * count
        if rules.measure == "tasks":
            field = schedule.unrated(field)
        return role, schedule.spread(field, count, size, rng)


def place(session: Session, snapshot: SnapshotRow) -> None:
    """Queue its placement matches, if it has anyone to play."""
    league = snapshot.league
    role = snapshot.player.role
    if len(ratings.contenders(session, league, role)) > 1:
        rules = league.settings.rating
        wanted = placement.matches_in_all(
            rules.placement_matches, leagues.spec(league).role(role), rules
        )
        state = EvaluateJob(matches=wanted, newcomer=snapshot.id)
        queueing.enqueue(session, league, state, role=role, background=True)


def pending_matches(session: Session, league: LeagueRow) -> Counter[int]:
    """By snapshot, the matches that workers are playing now, so that no two parts plan the same."""
    own = select(JobRow.kind_state).filter_by(kind=EvaluateJob.name, league_id=league.id)
    total = Counter[int]()
    for state in session.scalars(own.where(queueing.LEASED)):
        total.update(EvaluateJob.model_validate(state).ordered)
    return total
