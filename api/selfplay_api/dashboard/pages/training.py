"""How a learner's training is going, by itself or beside others'."""

from typing import Annotated

from fastapi import APIRouter, Query, Request, Response

from selfplay_api.dashboard.queries import learning, workload
from selfplay_api.dashboard.rendering import PageRoute, render
from selfplay_api.http.access import READER
from selfplay_api.http.parameters import Role, StorageOf
from selfplay_api.services.jobs.kinds import train
from selfplay_api.services.leagues import leagues
from selfplay_league.core.errors import NotFound
from selfplay_league.core.names import unknown
from selfplay_league.core.records import Name

_MOST_COMPARED = 5  # with the learner itself, one for each colour
_Ids = Annotated[str, Query(pattern=r"^([0-9]{1,18}(,[0-9]{1,18})*)?$", max_length=200)]

router = APIRouter(route_class=PageRoute, dependencies=[READER])


@router.get("/leagues/{league}/training")
def training_page(
    request: Request,
    league: str,
    storage: StorageOf,
    player: Name | None = None,
    role: Role = None,
    compare: _Ids = "",
) -> Response:
    """`compare` has the ids of other learners to draw on the same charts."""
    with storage.database.read() as session:
        row = leagues.find(session, league)
        learners = learning.learners(session, row)
        fitting = (
            each for each in learners if player in (None, each.name) and role in (None, each.role)
        )
        learner = next(fitting, None)
        if player and not learner:
            raise NotFound(unknown("learner", player, {each.name for each in learners}))
        others = {str(each.id): each for each in learners if each is not learner}
        compared = [others.pop(id) for id in compare.split(",") if id in others][:_MOST_COMPARED]
        last_jobs = train.last_jobs(session, learner, most=5) if learner else []
        return render(
            request,
            "training",
            league=row,
            roles=leagues.roles(session, row),
            learners=learners,
            learner=learner,
            compared=compared,
            may_compare_more=len(compared) < _MOST_COMPARED,
            jobs={job.id: workload.shown(session, job) for job in last_jobs},
            charts=learning.charts(session, learner, *compared) if learner else [],
            frozen=learning.frozen_seats(session, learner) if learner else [],
        )
