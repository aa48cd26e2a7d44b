"""A page of the matches that pass the filters."""

from collections.abc import Sequence
from typing import Annotated, Any, Literal, NamedTuple

from pydantic import BaseModel, Field, model_validator
from sqlalchemy import ColumnElement, Text, cast, exists, select
from sqlalchemy.orm import Session, aliased

from selfplay_api.dashboard.queries import encounters
from selfplay_api.dashboard.queries.encounters import Encounter, WinTieLoss
from selfplay_api.dashboard.viewer import Viewer
from selfplay_api.services.competition import own_matches
from selfplay_api.services.jobs.kinds import replay
from selfplay_api.services.rating import matches
from selfplay_api.store.tables import LeagueRow, MatchRow, RoundRow, SnapshotRow
from selfplay_league.wire.leagues import Purpose

PAGE = 25
MOST_SEARCHED = 2000  # for one page, where only their scores can tell which matches pass

_AT_ONCE = 200
_MOST_FORFEITS = 1000
_MOST_OFFERED = 300
_Id = Annotated[int, Field(ge=1, lt=2**63)]


class Filters(BaseModel):
    snapshot: _Id | None = None
    opponent: _Id | None = None
    result: WinTieLoss | Literal["forfeited"] | None = None
    """The snapshot's: against the opponent, or else against the best of its rivals."""
    purpose: Purpose | None = None
    replayed: bool = False
    own: Literal["matches", "forfeits"] | None = None
    """Only an entrant's own."""
    before: _Id | None = None

    @model_validator(mode="before")
    @classmethod
    def _blank_means_any(cls, query: dict[str, Any]) -> dict[str, Any]:
        return {name: value for name, value in query.items() if value != ""}


class FoundMatches(NamedTuple):
    encounters: list[Encounter]
    older: int | None  # the next page's `before`, if there may be more


def search(session: Session, league: LeagueRow, filters: Filters, viewer: Viewer) -> FoundMatches:
    """Newest first."""
    conditions = _conditions(session, league, filters, viewer)
    needs_scores = filters.snapshot and (filters.opponent or filters.result)
    at_once = _AT_ONCE if needs_scores else PAGE + 1
    passed: list[MatchRow] = []
    before = filters.before
    for _ in range(0, MOST_SEARCHED, at_once):
        earlier = [MatchRow.id < before] if before else []
        rows = encounters.latest_rows(session, league, at_once, *conditions, *earlier)
        passed += _by_their_scores(session, rows, filters) if needs_scores else rows
        before = rows[-1].id if len(rows) == at_once else None
        if len(passed) > PAGE or not before:
            break
    older = passed[PAGE - 1].id if len(passed) > PAGE else before
    return FoundMatches(encounters.described(session, passed[:PAGE]), older)


def _conditions(
    session: Session, league: LeagueRow, filters: Filters, viewer: Viewer
) -> list[ColumnElement[bool]]:
    """As much of the filters as SQL can test."""
    conditions = []
    if seated := filters.snapshot or filters.opponent:
        conditions.append(matches.seated(seated))
    if filters.snapshot and filters.opponent:
        other = aliased(MatchRow)
        in_the_round = other.round_id == MatchRow.round_id
        conditions.append(exists().where(in_the_round, matches.seated(filters.opponent, other)))
    if filters.snapshot and filters.result == "forfeited":
        conditions.append(cast(MatchRow.forfeits, Text) != "[]")
    if filters.purpose:
        conditions.append(RoundRow.purpose == filters.purpose)
    if filters.replayed:
        conditions.append(MatchRow.id.in_(replay.filmed(league)))
    if filters.own and viewer.token and viewer.token.player and viewer.enters(league):
        ids = own_matches.snapshot_ids(session, league, viewer.token.player)
        conditions.append(own_matches.with_any_of(ids))
        if filters.own == "forfeits":
            forfeited = sorted(own_matches.forfeited_by(session, league, ids))
            conditions.append(MatchRow.id.in_(forfeited[-_MOST_FORFEITS:]))
    return conditions


def _by_their_scores(
    session: Session, rows: Sequence[MatchRow], filters: Filters
) -> list[MatchRow]:
    rounds = encounters.rounds_of(session, {row.round_id for row in rows})
    return [row for row in rows if _passes(row, rounds[row.round_id], filters)]


def _passes(match: MatchRow, round: Sequence[MatchRow], filters: Filters) -> bool:
    assert filters.snapshot is not None
    leads = encounters.leads(match, round, filters.snapshot)
    if filters.opponent:
        if filters.opponent not in (*match.lineup, *leads):
            return False
        leads = {id: lead for id, lead in leads.items() if id == filters.opponent}
    if filters.result == "forfeited":
        return any(match.lineup[each.seats[0]] == filters.snapshot for each in match.forfeits or ())
    if filters.result:
        return bool(leads) and encounters.result_of(min(leads.values())) == filters.result
    return True


def offered(
    session: Session, league: LeagueRow, filters: Filters, viewer: Viewer
) -> list[SnapshotRow]:
    """To choose from: the newest snapshots and those that are chosen, by role and name."""
    own = select(SnapshotRow).filter_by(league_id=league.id)
    newest = own.where(SnapshotRow.state.in_(("active", "retired")))
    newest = newest.order_by(SnapshotRow.id.desc()).limit(_MOST_OFFERED)
    chosen = own.where(SnapshotRow.id.in_([filters.snapshot or 0, filters.opponent or 0]))
    rows = {*session.scalars(newest), *session.scalars(chosen)}
    return sorted(
        filter(viewer.sees, rows),
        key=lambda row: (row.player.role, row.player.name.casefold(), row.number),
    )
