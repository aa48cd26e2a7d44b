"""One snapshot. Outsiders get only what the leaderboard and the export of matches would tell."""

from fastapi import APIRouter, Request, Response
from sqlalchemy.orm import Session

from selfplay_api.dashboard.addresses import league_path
from selfplay_api.dashboard.queries import encounters, lineage, standings
from selfplay_api.dashboard.rendering import PageRoute, render, see
from selfplay_api.dashboard.viewer import Viewer
from selfplay_api.http.access import Watched
from selfplay_api.http.heavy_reads import heavy_reads
from selfplay_api.http.parameters import Role, RowId, StorageOf
from selfplay_api.services.competition import printouts
from selfplay_api.services.jobs import provenance
from selfplay_api.services.jobs.kinds import replay
from selfplay_api.services.leagues import leagues, snapshots
from selfplay_api.services.rating import matches
from selfplay_api.services.training import task_results
from selfplay_api.store.tables import LeagueRow, SnapshotRow
from selfplay_league.core.errors import NotFound
from selfplay_league.core.names import BEST

router = APIRouter(route_class=PageRoute)


@router.get("/leagues/{league}/snapshots/best")
def best_page(league: Watched, storage: StorageOf, role: Role = None) -> Response:
    """An address that always leads to the leader."""
    with storage.database.read() as session:
        best = snapshots.named(session, league, leagues.role_name(session, league, role), BEST)
    return see(league_path(league.name, "snapshots", best.id))


@router.get("/leagues/{league}/snapshots/{id}")
async def snapshot_page(request: Request, league: Watched, id: RowId) -> Response:
    return await heavy_reads(request).answer(request, league, _snapshot_page, id)


def _snapshot_page(session: Session, request: Request, league: LeagueRow, id: int) -> Response:
    viewer = Viewer(request.state.token)

    def shown(row: SnapshotRow) -> bool:
        return row.league_id == league.id and viewer.sees(row)

    snapshot = session.get(SnapshotRow, id)
    if not (snapshot and shown(snapshot)):
        raise NotFound(f"there is no snapshot {id} in {league.name}")
    leaderboard = standings.of_role(session, league, snapshot.player.role)
    ranked = leaderboard.listed(retired=snapshot.state == "retired")
    tasks = {}
    if viewer.knows(snapshot) and league.spec and league.spec.embedding:
        for mode in ("pvp", "pve"):
            for scores in task_results.by_snapshot(session, league, mode, id):
                tasks[mode] = scores
    return render(
        request,
        "snapshot",
        league=league,
        snapshot=snapshot,
        set_aside=snapshots.why_set_aside(snapshot),
        roles=leagues.roles(session, league),
        standing=next((each for each in ranked if each.snapshot == id), None),
        ranked=len(ranked),
        lineage=[each for each in lineage.around(session, snapshot) if shown(each.snapshot)],
        forks=list(filter(shown, lineage.forks(session, snapshot))),
        opponents=encounters.by_opponent(session, snapshot),
        most_counted=encounters.MOST_COUNTED,
        encounters=encounters.latest(session, league, 10, matches.seated(id)),
        filmed=set(session.scalars(replay.filmed(league))),
        tasks=tasks,
        provenance=provenance.of_snapshot(session, snapshot) if viewer.reads_all else None,
        printouts=printouts.of_snapshot(session, id) if viewer.owns(snapshot) else [],
    )
