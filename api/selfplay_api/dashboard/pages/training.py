"""How one learner's training is going."""

from fastapi import APIRouter, Request, Response

from selfplay_api.dashboard.queries import learning
from selfplay_api.dashboard.rendering import PageRoute, render
from selfplay_api.http.access import READER
from selfplay_api.http.parameters import Role, StorageOf
from selfplay_api.services.jobs import jobs
from selfplay_api.services.jobs.kinds import train
from selfplay_api.services.leagues import leagues
from selfplay_league.core.errors import NotFound
from selfplay_league.core.names import unknown
from selfplay_league.core.records import Name

router = APIRouter(route_class=PageRoute, dependencies=[READER])


@router.get("/leagues/{league}/training")
def training_page(
    request: Request, league: str, storage: StorageOf, player: Name | None = None, role: Role = None
) -> Response:
    with storage.database.read() as session:
        row = leagues.find(session, league)
        learners = learning.learners(session, row)
        fitting = (
            each for each in learners if player in (None, each.name) and role in (None, each.role)
        )
        learner = next(fitting, None)
        if player and not learner:
            raise NotFound(unknown("learner", player, {each.name for each in learners}))
        last_jobs = train.last_jobs(session, learner, most=5) if learner else []
        return render(
            request,
            "training",
            league=row,
            roles=leagues.roles(session, row),
            learners=learners,
            learner=learner,
            jobs=[jobs.view(session, job) for job in last_jobs],
            charts=learning.charts(session, learner) if learner else [],
            frozen=learning.frozen_seats(session, learner) if learner else [],
        )
