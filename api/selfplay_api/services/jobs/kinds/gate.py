"""A worker plays pairs of games between two snapshots, until a sequential test has its answer."""

from sqlalchemy.orm import Session

from selfplay_api.services.competition import candidates
from selfplay_api.services.jobs import queueing, rounds
from selfplay_api.services.jobs.kind import Kind
from selfplay_api.services.leagues import activation, leagues, snapshots
from selfplay_api.services.rating import matches
from selfplay_api.store.tables import JobRow, LeagueRow, PlayerRow, SnapshotRow
from selfplay_league.core.errors import BadInput
from selfplay_league.core.progress import Budget, Progress
from selfplay_league.core.settings import GateSettings
from selfplay_league.ratings.entries import Entries
from selfplay_league.ratings.gate import Evidence, add_pair
from selfplay_league.wire.jobs import GateRequest, GateResult, WorkKind
from selfplay_league.wire.work import Evaluated, EvaluateOrder

_FIRST_PAIRS = 16  # later parts grow with the evidence, so that few games are played in vain


class GateJob(Kind):
    name = "gate"
    blocks = "same kind and player"

    test: GateSettings
    candidate: str
    against: str
    """From the first order on, both are snapshots' own names, and not players'."""
    held_back: int | None = None
    """The candidate, if it is a learner's snapshot that becomes active only by passing."""
    promote: bool = False
    """Whether a candidate that is off the leaderboard joins it by passing."""

    @classmethod
    def start(cls, session: Session, league: LeagueRow, request: GateRequest) -> JobRow:
        role = leagues.role_name(session, league, request.role)
        snapshots.check_names(session, league, role, [request.candidate, request.against])
        test = GateSettings(**GateSettings.known(dict(request)))
        state = cls(
            test=test, candidate=request.candidate, against=request.against, promote=request.promote
        )
        return queueing.enqueue(
            session, league, state, role=role, request=request, awaits_uploads=True
        )

    def if_cancelled(self) -> str:
        if self.held_back:
            return f"{self.candidate} is rejected, since it has not passed the gate."
        return "The test ends with no verdict, and both snapshots stay as they are."

    def work(self) -> WorkKind:
        return "evaluate"

    def subject(self) -> int | None:
        return self.held_back

    def order(self, session: Session, job: JobRow) -> EvaluateOrder | None:
        league = job.league
        if self.held_back and (held := snapshots.find(session, self.held_back)).damage:
            held.placement_due = True
            queueing.note(job, f"{held.name} is set aside, and is tested when it is back")
            return None
        if self.held_back and job.player and not self._settle_rival(session, job, job.player):
            activation.activate(session, snapshots.find(session, self.held_back))
            return None
        candidate = snapshots.named(session, league, job.role, self.candidate)
        against = snapshots.named(session, league, job.role, self.against)
        if candidate is against:
            raise BadInput(f"{candidate.name} cannot be tested against itself")
        for snapshot in (candidate, against):
            snapshots.check_not_rejected(snapshot)
            snapshots.check_not_set_aside(snapshot)
            snapshots.held_by(job, snapshot)
        # A player's name must not come to mean a newer snapshot halfway.
        self.candidate = candidate.name
        self.against = against.name

        done = job.saved.matches // 2
        left = self.test.max_pairs - done
        count = min(max(_FIRST_PAIRS, done // 2), rounds.most_in_a_part(league, 2), left)
        return rounds.order(
            session,
            job,
            budget=Budget(matches=2 * self.test.max_pairs),
            role=leagues.spec(league).role(job.role),
            groups=[(candidate.id, against.id)] * count,
            mode=league.settings.rating.mode,
            rng=rounds.part_rng(job),
        )

    def _settle_rival(self, session: Session, job: JobRow, learner: PlayerRow) -> bool:
        """Whether there is a snapshot to test a held-back one against."""
        is_aside = snapshots.why_set_aside(
            snapshots.named(session, job.league, job.role, self.against)
        )
        if job.saved.matches and not is_aside:
            return True
        # Another of the learner's snapshots may have passed since this one was taken.
        rival = snapshots.newest_playable(session, learner)
        self.against = rival.name if rival else self.against
        job.saved = Progress()
        job.result = None
        return bool(rival or not is_aside)

    def apply(
        self, session: Session, job: JobRow, order: EvaluateOrder, outcome: Evaluated
    ) -> Progress:
        """The test ends at the first pair that decides it. Later ones are kept, and not counted."""
        candidate = snapshots.named(session, job.league, job.role, self.candidate)
        played = matches.record(
            session, job, order, "gate", rounds.played(order, outcome), outcome, order.mode
        )
        measure = job.league.settings.rating.pairwise_measure
        earlier: Evidence | None = job.result if isinstance(job.result, GateResult) else None
        for pair in played:
            entries = Entries.from_rounds([pair])
            evidence = add_pair(earlier, entries, candidate.id, self.test, measure)
            if evidence.verdict != "continue":
                break
            earlier = evidence
        job.result = GateResult(**dict(evidence), candidate=self.candidate, against=self.against)
        progress = rounds.progress(order, outcome)
        if evidence.verdict == "continue":
            return progress
        if self.held_back and evidence.verdict == "pass":
            activation.activate(session, candidate)
        elif self.held_back:
            found = f"{evidence.lead} against {self.against} in {evidence.pairs:,} pairs"
            snapshots.reject(candidate, f"it did not pass the gate: {found}")
        elif candidate.is_candidate and evidence.verdict == "pass":
            candidates.mark_passed(candidate)
            if self.promote:
                candidate.is_candidate = False
                candidate.reason = None
                candidate.keeps_files = True  # this job has held them, whatever came since
                activation.activate(session, candidate)
        return progress.model_copy(update={"fraction": 1})

    def abandon(self, session: Session, job: JobRow, reason: str, input_at_fault: bool) -> None:
        if self.held_back:
            snapshots.reject(snapshots.find(session, self.held_back), reason)


def hold_back(session: Session, snapshot: SnapshotRow) -> None:
    """Leave a learner's new snapshot pending until it has passed the gate, if it has a rival."""
    against = snapshots.newest_playable(session, snapshot.player)
    if against is None:
        activation.activate(session, snapshot)
        return
    league = snapshot.league
    state = GateJob(
        test=league.settings.gate,
        candidate=snapshot.name,
        against=against.name,
        held_back=snapshot.id,
    )
    queueing.enqueue(session, league, state, role=snapshot.player.role, player=snapshot.player)


def is_testing(session: Session, learner: PlayerRow) -> bool:
    """Whether one of its snapshots is being held back."""
    own = JobRow.player_id == learner.id
    return bool(queueing.open_jobs(session, JobRow.kind == GateJob.name, own))
