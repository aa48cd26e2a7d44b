"""Snapshots' scores by category and task. An entrant sees its own."""

from typing import Annotated, Literal

from fastapi import APIRouter, Depends, Query, Request, Response
from pydantic import BaseModel, Field
from sqlalchemy.orm import Session

from selfplay_api.dashboard.queries import task_sheet
from selfplay_api.dashboard.rendering import PageRoute, render
from selfplay_api.http.access import ReaderOrEntrant, require_own
from selfplay_api.http.heavy_reads import heavy_reads
from selfplay_api.http.parameters import StorageOf
from selfplay_api.services.leagues import leagues
from selfplay_api.services.training import task_results
from selfplay_api.store.tables import LeagueRow
from selfplay_league.core.errors import NotFound
from selfplay_league.core.libraries import GAMES_WITH_TASKS

router = APIRouter(route_class=PageRoute)


class _TasksQuery(BaseModel):
    mode: Literal["pvp", "pve"] | None = None
    page: int = Field(1, ge=1)


def _league_with_tasks(league: str, token: ReaderOrEntrant, storage: StorageOf) -> LeagueRow:
    require_own(token, league)
    with storage.database.read() as session:
        row = leagues.find(session, league)
    if row.game not in GAMES_WITH_TASKS:
        raise NotFound(f"{row.name} has no held-out tasks")
    return row


@router.get("/leagues/{league}/tasks")
async def tasks_page(
    request: Request,
    row: Annotated[LeagueRow, Depends(_league_with_tasks)],
    asked: Annotated[_TasksQuery, Query()],
) -> Response:
    return await heavy_reads(request).answer(request, row, _tasks_page, asked)


def _tasks_page(
    session: Session, request: Request, league: LeagueRow, asked: _TasksQuery
) -> Response:
    mode = asked.mode or league.settings.rating.mode
    scores = task_results.by_snapshot(session, league, mode, player=request.state.token.player)
    sheet = task_sheet.of_snapshots(scores, asked.page)
    return render(request, "tasks", league=league, mode=mode, sheet=sheet)
