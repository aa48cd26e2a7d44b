"""Running a league's learners, pausing them, and changing its settings as it runs."""

from typing import Any

from sqlalchemy.orm import Session

from selfplay_api.services.jobs import jobs, queueing, registry
from selfplay_api.services.jobs.kinds import train
from selfplay_api.services.leagues import leagues, players
from selfplay_api.services.training.retuning import retune
from selfplay_api.store.tables import JobRow, LeagueRow
from selfplay_league.core.errors import Conflict
from selfplay_league.wire.jobs import TrainRequest
from selfplay_league.wire.leagues import LeagueChange
from selfplay_league.wire.training import RunRequest


def run(session: Session, name: str, request: RunRequest) -> list[JobRow]:
    """A train job for each learner, in each of its roles, unless it has nothing left to do."""
    league = leagues.lock_usable(session, name)
    if not league.spec:
        raise Conflict(f"{name} is pending; its roles are known once a worker has described it")
    trained = [
        (player, role.name)
        for player, only in league.settings.learner_roles.items()
        for role in ([league.spec.role(only)] if only else league.spec.roles)
    ]
    started: list[JobRow] = []
    unused_seeds: dict[int, int] = {}
    for place, (player, role) in enumerate(trained):
        seed = None if request.seed is None else (request.seed + place) % 2**53
        if request.cumulative:
            learner = players.named(session, league, role, player, "learner")
            steps = request.steps or league.settings.of_learner(player).training.steps
            if train.has_reached(session, learner, steps):
                if seed is not None:
                    unused_seeds[learner.id] = seed
                continue
        fields: dict[str, Any] = dict(request) | {"player": player, "role": role, "seed": seed}
        started.append(jobs.start(session, name, TrainRequest(**fields)))
    if not started:
        train.check_seed_was_used(session, unused_seeds)
    return started


def change(session: Session, name: str, asked: LeagueChange) -> LeagueRow:
    league = leagues.lock_named(session, name)
    if asked.public is not None:
        league.public = asked.public
    if asked.paused is not None:
        league.paused = asked.paused
    if asked.settings or asked.replace:
        retune(session, league, asked.settings, asked.replace)
    for job in queueing.open_jobs(session, JobRow.league_id == league.id):
        if job.kind != "admit":  # its next order will show what the new settings need
            job.newer_needs = []
        job.queue = queueing.queue_for(job, registry.kind_of(job).work())
        if job.lease_ends_at is None:  # a worker may have been turned away from it
            queueing.release(session, job)
    return league
