"""A worker trains a learner for one part, saves it, and takes a snapshot when one is due."""

import random

from sqlalchemy import select
from sqlalchemy.orm import Session

from selfplay_api.services.jobs import queueing
from selfplay_api.services.jobs.kind import Kind
from selfplay_api.services.leagues import leagues, players, snapshots
from selfplay_api.services.training import learners, menagerie, metrics
from selfplay_api.store.tables import JobRow, LeagueRow, PlayerRow, SnapshotRow
from selfplay_league.core.errors import BadInput
from selfplay_league.core.presets import overlaid
from selfplay_league.core.progress import Budget, Progress
from selfplay_league.core.settings import LeagueSettings
from selfplay_league.matchmaking.lineups import new_seed
from selfplay_league.matchmaking.opponents import LEARNER, drawn
from selfplay_league.matchmaking.samplers import SAMPLERS
from selfplay_league.wire.jobs import TrainRequest, WorkKind
from selfplay_league.wire.work import Trained, TrainOrder


class TrainJob(Kind):
    name = "train"
    blocks = "same kind and player"

    budget: Budget
    start_from: str | None = None
    """The name of the snapshot whose network a new learner starts from."""
    last_snapshot: int | None = None
    """Of those that this job took."""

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
        return queueing.enqueue(
            session,
            league,
            cls(budget=Budget(**limits), start_from=request.start),
            role=role,
            player=player,
            request=request,
            awaits_uploads=bool(request.start),
        )

    def work(self) -> WorkKind:
        return "train"

    def subject(self) -> int | None:
        return self.last_snapshot

    def order(self, session: Session, job: JobRow) -> TrainOrder:
        league = job.league
        player = job.player
        assert player is not None
        settings = league.settings.of_learner(player.name)
        rules = settings.opponents
        rng = random.Random(f"{job.seed}:{player.steps}")
        if self.start_from and not job.saved.steps:
            learners.start_from(player, snapshots.named(session, league, job.role, self.start_from))
        shares: dict[int, float] = {}
        own = menagerie.Menagerie([], {}, [], [])
        for role in leagues.spec(league).roles:
            if role.name != job.role or (len(role.sides) > 1 and rules.mirror < 1):
                found = menagerie.of_role(session, league, player, role.name)
                shares |= drawn(found.frozen(), rules.at_once, rng)
                own = found if role.name == job.role else own
        player.population = own.population
        psro = "nash" in rules.shares and leagues.spec(league).role(job.role).competitive
        mirror = {"opponents": {"mirror": own.mirror(rules)}}
        start, previous = (
            id and session.get(SnapshotRow, id) for id in (player.start_id, player.parent_id)
        )
        return TrainOrder(
            **leagues.for_order(
                league, settings=LeagueSettings(**overlaid(settings.model_dump(), mirror))
            ),
            role=job.role,
            budget=self.budget,
            done=job.saved,
            seed=new_seed(rng),
            learner=player.learner,
            start=start.digest if start and not player.learner else None,
            previous=previous.digest if previous and previous.keeps_files else None,
            opponents=[
                snapshots.ref(snapshots.find(session, id))
                for id in sorted({*shares, *own.population})
            ],
            shares=shares,
            candidates=own.candidates if rules.shares.keys() - SAMPLERS.keys() else None,
            player=player.name,
            pairs=[*own.unmeasured, *((LEARNER, id) for id in own.population)] if psro else [],
            snapshot_in=learners.steps_to_snapshot(player, settings.training),
            life=player.steps - player.snapshot_at if settings.training.reset == 1 else None,
        )

    def apply(self, session: Session, job: JobRow, order: TrainOrder, outcome: Trained) -> Progress:
        league = job.league
        player = job.player
        assert player is not None
        if not {each[:2] for each in outcome.margins} <= set(order.pairs):
            raise BadInput("the outcome reports a margin that was not in the order")
        start = learners.save(session, job, order, outcome)
        records = {used.snapshot: used.results for used in outcome.usage if used.results.matches}
        if records:
            met = menagerie.of_role(session, league, player, job.role).candidates
            menagerie.remember(session, player, met, records, order.shares)

        taken = None
        if outcome.checkpoint and (outcome.progress.fraction >= 1 or learners.is_due(session, job)):
            taken = learners.take_snapshot(session, job, outcome.checkpoint)
            self.last_snapshot = taken.id
        # In what the worker reports, the new snapshot goes by the learner's key.
        ids = {LEARNER: taken and taken.id}
        margins = [
            each._replace(first=ids.get(each.first, each.first) or 0) for each in outcome.margins
        ]
        menagerie.keep_margins(session, [each for each in margins if each.first])
        if outcome.plugin_weights is not None:
            player.plugin_weights = {
                str(ids.get(id, id)): w
                for id, w in outcome.plugin_weights.items()
                if ids.get(id, id)
            }
        metrics.record(session, job, start, outcome.measurements, taken.id if taken else None)
        return outcome.progress


def leagues_in_training(session: Session) -> set[int]:
    return {job.league_id for job in queueing.open_jobs(session, JobRow.kind == TrainJob.name)}


def last_jobs(session: Session, learner: PlayerRow, most: int) -> list[JobRow]:
    """Newest first."""
    query = select(JobRow).filter_by(
        league_id=learner.league_id, player_id=learner.id, kind=TrainJob.name
    )
    return list(session.scalars(query.order_by(JobRow.id.desc()).limit(most)))
