"""A new league, which is pending until a worker has described its game."""

from sqlalchemy.orm import Session

from selfplay_api.services.competition import deadline
from selfplay_api.services.jobs import queueing
from selfplay_api.services.jobs.kinds.describe import DescribeJob
from selfplay_api.services.leagues import leagues
from selfplay_api.store.columns import upsert
from selfplay_api.store.tables import LeagueRow
from selfplay_league.core.errors import Conflict
from selfplay_league.core.settings import LeagueSettings
from selfplay_league.wire.leagues import LeagueRequest


def create(session: Session, request: LeagueRequest) -> LeagueRow:
    """A rejected league gives up its name, so a corrected file can simply be sent again."""
    columns = request.model_dump(exclude={*LeagueSettings.model_fields, "preset"}) | {
        "settings": request.settings(),
        "state": "pending" if request.game else "ready",
        "reason": None,
        "rated_since": 0,
        "paused": False,
    }
    insert = upsert(session, LeagueRow).values(columns)
    id = session.scalar(
        insert.on_conflict_do_update(
            index_elements=[LeagueRow.name], set_=columns, where=LeagueRow.state == "rejected"
        ).returning(LeagueRow.id)
    )
    if id is None:
        raise Conflict(f"there is already a league named {request.name!r}")
    league = leagues.lock(session, id)
    league.curricula.clear()  # a rejected namesake's
    deadline.set_due(session, league)
    if league.game:
        queueing.enqueue(session, league, DescribeJob())
    return league
