"""Workers train a learner part by part, and a snapshot is taken whenever one is due.

Before a part, its opponents are settled: evaluation parts measure what PSRO's table lacks, and a
worker runs the plugin's sampler, if there is one, on the candidates that a built-in one would get.
"""

import random

from sqlalchemy import select
from sqlalchemy.orm import Session

from selfplay_api.services.jobs import queueing
from selfplay_api.services.jobs.kind import Kind
from selfplay_api.services.jobs.kinds import contest
from selfplay_api.services.leagues import leagues, players, snapshots
from selfplay_api.services.training import learners, margins, menagerie, metrics, population
from selfplay_api.services.training.menagerie import Menagerie
from selfplay_api.store.tables import JobRow, LeagueRow, PlayerRow, SnapshotRow
from selfplay_league.core.errors import Conflict
from selfplay_league.core.progress import Budget, Progress
from selfplay_league.core.settings import LeagueSettings
from selfplay_league.matchmaking.lineups import new_seed
from selfplay_league.matchmaking.opponents import LEARNER, Weights, drawn
from selfplay_league.matchmaking.samplers import plugin_sampler
from selfplay_league.wire.jobs import OPEN_STATES, TrainRequest, WorkKind
from selfplay_league.wire.work import Evaluated, EvaluateOrder, Trained, TrainOrder, Weighed

_NEARLY_DONE = 0.999  # a job whose progress is 1 has ended


class TrainJob(Kind):
    name = "train"
    blocks = "same kind and player"

    budget: Budget
    until: int | None = None
    """The learner's steps in all at which it ends, if its budget is cumulative."""
    start_from: str | None = None
    """The name of the snapshot whose network a new learner starts from."""
    last_snapshot: int | None = None
    """Of those that this job took."""
    trained: bool = False
    """Whether its budget is spent, so that only margins are left to measure."""
    measuring: bool = False
    """Whether margins are due."""
    pair_begun: margins.PairTotal | None = None
    weighed: bool = False
    """Whether the plugin's sampler has run for the next part."""
    mirror: float | None = None
    """The learner's `opponents.mirror` at the last order. The order adds its sampler's share."""

    @classmethod
    def start(cls, session: Session, league: LeagueRow, request: TrainRequest) -> JobRow:
        own = league.settings.learners.get(request.player)
        role = leagues.role_name(session, league, request.role or (own.role if own else None))
        player = players.named(session, league, role, request.player, "learner")
        limits = Budget.known(dict(request))
        if not (request.steps or request.matches or request.seconds):
            limits["steps"] = league.settings.of_learner(player.name).training.steps
        if request.start:
            snapshots.check_names(session, league, role, [request.start])
        until = limits["steps"] if request.cumulative else None
        if until and (begun := _begun(session, player, until, request.seed)):
            return begun
        if until and request.seed is not None and has_reached(session, player, until):
            check_seed_was_used(session, {player.id: request.seed})
        job = queueing.enqueue(
            session,
            league,
            cls(budget=Budget(**limits), until=until, start_from=request.start),
            role=role,
            player=player,
            request=request,
            awaits_uploads=bool(request.start),
        )
        population.join(session, job)
        return job

    def if_cancelled(self) -> str:
        return "The learner keeps its snapshots and its last save, and loses the steps since then."

    def work(self) -> WorkKind:
        return "evaluate" if self.measuring else "train"

    def subject(self) -> int | None:
        return self.last_snapshot

    def order(self, session: Session, job: JobRow) -> TrainOrder | EvaluateOrder | None:
        player = _learner(job)
        settings = job.league.settings.of_learner(player.name, player.tuned)
        if self.until and not job.saved.steps:  # only now have the learner's earlier jobs ended
            if player.steps >= self.until:
                return None
            self.budget = Budget(steps=self.until - player.steps)
        if self.start_from and not job.saved.steps:
            start = snapshots.named(session, job.league, job.role, self.start_from)
            learners.start_from(player, start)
        menageries = menagerie.for_training(session, job.league, player)
        own = menageries.get(job.role, Menagerie([], {}))
        pairs = margins.due(session, player, own, settings)
        self.measuring = bool(pairs)
        if pairs:
            return margins.order(session, job, settings, menageries, pairs, self.pair_begun)
        if self.trained:
            return None
        menagerie.keep_population(session, player, own.population)
        return self._training_order(session, job, settings, menageries, own)

    def apply(
        self,
        session: Session,
        job: JobRow,
        order: TrainOrder | EvaluateOrder,
        outcome: Trained | Weighed | Evaluated,
    ) -> Progress:
        if isinstance(outcome, Weighed):
            _keep_weights(_learner(job), outcome.weights)
            self.weighed = True
            return job.saved
        if isinstance(outcome, Evaluated):
            assert isinstance(order, EvaluateOrder)
            self.pair_begun = margins.record(session, job, order, outcome, self.pair_begun)
            progress = job.saved
        else:
            assert isinstance(order, TrainOrder)
            self._apply_training(session, job, order, outcome)
            progress = outcome.progress
        self.measuring = _has_margins_due(session, job)
        if self.trained:
            return progress.model_copy(update={"fraction": _NEARLY_DONE if self.measuring else 1})
        return progress

    def _training_order(
        self,
        session: Session,
        job: JobRow,
        settings: LeagueSettings,
        menageries: dict[str, Menagerie],
        own: Menagerie,
    ) -> TrainOrder:
        player = _learner(job)
        rng = random.Random(f"{job.seed}:{player.steps}")
        shares: dict[int, float] = {}
        for each in menageries.values():
            shares |= drawn(each.frozen(), settings.opponents.at_once, rng)
        self.mirror = settings.opponents.mirror
        settings = _with_mirror(settings, own.mirror(settings.opponents))
        save, start = learners.resume_from(session, job, player)
        previous = session.get(SnapshotRow, player.parent_id) if player.parent_id else None
        to_weigh = plugin_sampler(settings.opponents) and own.candidates and not self.weighed
        to_snapshot = learners.steps_to_snapshot(player, settings.training)
        to_contest = population.steps_to_contest(job.league, player, player.steps)
        return TrainOrder(
            **leagues.for_order(job.league, settings=settings),
            role=job.role,
            budget=self.budget,
            done=job.saved,
            seed=new_seed(rng),
            learner=save,
            start=start,
            previous=_digest_if_playable(previous),
            opponents=[snapshots.ref(snapshots.find(session, id)) for id in sorted(shares)],
            shares=shares,
            candidates=own.candidates if to_weigh else None,
            player=player.name,
            snapshot_in=min(to_snapshot, to_contest or to_snapshot),
            life=player.steps - player.snapshot_at if settings.training.reset == 1 else None,
        )

    def _apply_training(
        self, session: Session, job: JobRow, order: TrainOrder, outcome: Trained
    ) -> None:
        player = _learner(job)
        self.trained = outcome.progress.fraction >= 1
        self.weighed = False
        if self.mirror is not None:  # its stage records the setting, and not the sum
            order = order.model_copy(update={"settings": _with_mirror(order.settings, self.mirror)})
        start = learners.save(session, job, order, outcome)
        records = {used.snapshot: used.results for used in outcome.usage if used.results.matches}
        if records:
            met = menagerie.of_role(session, job.league, player, job.role).candidates
            menagerie.remember(session, player, met, records, order.shares)
        taken = None
        to_contest = population.steps_to_contest(job.league, player, start)
        contends = to_contest is not None and player.steps - start >= to_contest
        if outcome.checkpoint and learners.is_due(session, job, last=self.trained or contends):
            taken = learners.take_snapshot(session, job, order, outcome).id
            self.last_snapshot = taken
            if contends:
                contest.enter(session, job)
        if outcome.plugin_weights is not None:
            _keep_weights(player, _from_old_worker(outcome.plugin_weights, taken))
        metrics.record(session, job, start, outcome.measurements, taken)


def _cumulative_job(session: Session, learner: PlayerRow) -> JobRow | None:
    """The one that is open. There is never a second."""
    own = queueing.open_jobs(session, JobRow.kind == TrainJob.name, JobRow.player_id == learner.id)
    return next((job for job in own if TrainJob.model_validate(job.kind_state).until), None)


def _begun(session: Session, learner: PlayerRow, until: int, seed: int | None) -> JobRow | None:
    """The open job that ends at `until`. One that ends elsewhere is cancelled."""
    job = _cumulative_job(session, learner)
    if job is None:
        return None
    if TrainJob.model_validate(job.kind_state).until != until:
        queueing.close(session, job, "cancelled")
        return None
    if seed not in (None, job.seed):
        raise Conflict(
            f"job {job.id} began to train {learner.name} with another seed; "
            "name that one or none to go on"
        )
    return job


def has_reached(session: Session, learner: PlayerRow, steps: int) -> bool:
    """Whether a cumulative budget of so many steps leaves nothing to do."""
    return learner.steps >= steps and not _cumulative_job(session, learner)


def check_seed_was_used(session: Session, seeds: dict[int, int]) -> None:
    """With nothing left to train, one seed's result would otherwise pass for another's.

    `seeds` are by the learner's id. One match is enough, since the others may have joined later.
    """
    query = select(JobRow.player_id, JobRow.seed).filter_by(kind=TrainJob.name)
    used = session.execute(query.where(JobRow.player_id.in_(seeds))).all()
    if used and not any((learner, seed) in seeds.items() for learner, seed in used):
        raise Conflict(
            "it has trained that far already, with another seed; give each seed a league or a data "
            "folder of its own, or name no seed"
        )


def _learner(job: JobRow) -> PlayerRow:
    assert job.player is not None
    return job.player


def _with_mirror(settings: LeagueSettings, mirror: float) -> LeagueSettings:
    opponents = settings.opponents.model_copy(update={"mirror": mirror})
    return settings.model_copy(update={"opponents": opponents})


def _digest_if_playable(snapshot: SnapshotRow | None) -> str | None:
    if snapshot and snapshot.keeps_files and not snapshots.why_set_aside(snapshot):
        return snapshot.digest
    return None


def _keep_weights(player: PlayerRow, weights: Weights) -> None:
    player.plugin_weights = {str(id): weight for id, weight in weights.items()}


def _from_old_worker(weights: Weights, new_snapshot: int | None) -> Weights:
    """0.1.0's workers weigh after training, when the new snapshot has only the learner's key."""
    by_id = {id: weight for id, weight in weights.items() if id != LEARNER}
    if new_snapshot and LEARNER in weights:
        by_id[new_snapshot] = weights[LEARNER]
    return by_id


def _has_margins_due(session: Session, job: JobRow) -> bool:
    player = _learner(job)
    settings = job.league.settings.of_learner(player.name)
    if "nash" not in settings.opponents.shares:
        return False
    own = menagerie.for_training(session, job.league, player).get(job.role)
    return bool(own and margins.due(session, player, own, settings))


def leagues_in_training(session: Session) -> set[int]:
    query = select(JobRow.league_id).filter_by(kind=TrainJob.name)
    return set(session.scalars(query.where(JobRow.state.in_(OPEN_STATES))))


def last_jobs(session: Session, learner: PlayerRow, most: int) -> list[JobRow]:
    """Newest first."""
    query = select(JobRow).filter_by(
        league_id=learner.league_id, player_id=learner.id, kind=TrainJob.name
    )
    return list(session.scalars(query.order_by(JobRow.id.desc()).limit(most)))
