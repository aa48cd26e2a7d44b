"""Workers, queues and jobs, and one job with its log."""

from typing import Annotated

from fastapi import APIRouter, Query, Request, Response

from selfplay_api.dashboard.paging import Paging
from selfplay_api.dashboard.queries import encounters, workload
from selfplay_api.dashboard.rendering import PageRoute, render, see
from selfplay_api.dashboard.viewer import Viewer
from selfplay_api.http.access import ADMIN, READER
from selfplay_api.http.parameters import MOST_ITEMS, RowId, StorageOf
from selfplay_api.services.jobs import jobs, provenance, workers
from selfplay_api.services.leagues import leagues
from selfplay_api.services.operations import damage
from selfplay_api.store.paging import Window
from selfplay_league.wire.jobs import JobState, Replay

_JOBS_A_PAGE = 20

router = APIRouter(route_class=PageRoute)


@router.get("/fleet", dependencies=[READER])
def fleet_page(
    request: Request,
    storage: StorageOf,
    state: JobState | None = None,
    page: Annotated[int, Query(ge=1)] = 1,
) -> Response:
    with storage.database.read() as session:
        counts = workload.counts(session)
        listed = counts[state] if state else counts.total()
        paging = Paging(rows=listed, size=_JOBS_A_PAGE, asked=page)
        return render(
            request,
            "fleet",
            workers=workers.page(session, Window(MOST_ITEMS)).items,
            queues=workload.queues(session),
            damaged=len(damage.on_record(session)),
            counts=counts,
            state=state,
            jobs=workload.job_page(session, state, paging),
            paging=paging,
        )


@router.get("/jobs/{id}", dependencies=[READER])
def job_page(request: Request, id: RowId, storage: StorageOf) -> Response:
    with storage.database.read() as session:
        row = jobs.find(session, id)
        sides = []
        if isinstance(replay := row.result, Replay):
            seated = encounters.snapshots_of(session, replay.lineup)
            sides = encounters.sides(replay.lineup, replay.scores, seated)
        is_secret = jobs.is_sealed(row) and not Viewer(request.state.token).admin
        logs = None if is_secret else workload.last_logs(session, id)
        record = None if is_secret else provenance.of_job(session, row)
        return render(
            request,
            "job",
            job=workload.shown(session, row),
            roles=leagues.roles(session, row.league),
            row=row,
            sides=sides,
            logs=logs,
            provenance=record,
        )


@router.post("/jobs/{id}/cancel", dependencies=[ADMIN])
def cancel_from_page(id: RowId, storage: StorageOf) -> Response:
    with storage.database.write() as session:
        jobs.cancel(session, id)
    return see(f"/jobs/{id}")
