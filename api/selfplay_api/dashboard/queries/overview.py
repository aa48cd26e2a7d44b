"""Leagues at a glance."""

from functools import partial
from typing import NamedTuple

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from selfplay_api.dashboard.figures import rating
from selfplay_api.dashboard.queries.isolation import unless_broken
from selfplay_api.dashboard.viewer import Viewer
from selfplay_api.services.jobs.kinds import train
from selfplay_api.services.leagues import leagues
from selfplay_api.services.rating import ratings
from selfplay_api.store.paging import Window
from selfplay_api.store.tables import LeagueRow, SnapshotRow

_LEADERS = 3


class TopSnapshot(NamedTuple):
    rank: int
    name: str
    rating: str


class Summary(NamedTuple):
    league: LeagueRow
    snapshots: int
    role: str | None  # the leaders', if the league has several
    leaders: list[TopSnapshot]
    training: bool


def summaries(session: Session, viewer: Viewer) -> dict[str, Summary | None]:
    """By name, the leagues that the viewer may watch, newest first. A broken one has None."""
    query = select(LeagueRow.id, LeagueRow.name, LeagueRow.public).where(leagues.EXISTS)
    own = viewer.token.league if viewer.token else None
    training = train.leagues_in_training(session) if viewer.reads_all else set()
    found = {}
    for id, name, public in session.execute(query.order_by(LeagueRow.id.desc())).all():
        if public or viewer.reads_all or name == own:
            read = partial(_summary, session, id, id in training)
            found[name] = unless_broken(session, f"the league {name}", read)
    return found


def _summary(session: Session, id: int, training: bool) -> Summary:
    league = leagues.get(session, id)
    role = chosen_role(session, league, None)
    leaders = [
        TopSnapshot(each.rank, each.name, rating(each).text)
        for each in ratings.leaderboard(session, league, role, False, Window(_LEADERS)).items
        if each.caveat != "unplayed"
    ]
    active = select(func.count()).select_from(SnapshotRow).filter_by(league_id=id, state="active")
    return Summary(
        league=league,
        snapshots=session.scalars(active).one(),
        role=role if has_several_roles(session, league) else None,
        leaders=leaders,
        training=training,
    )


def chosen_role(session: Session, league: LeagueRow, role: str | None) -> str:
    """The first, unless another is named."""
    first = next(iter(leagues.roles(session, league)), None)
    return leagues.role_name(session, league, role or first)


def has_several_roles(session: Session, league: LeagueRow) -> bool:
    """Only then do pages name a role."""
    return len(leagues.roles(session, league)) > 1
