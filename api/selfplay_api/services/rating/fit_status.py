"""What a leaderboard says of a fit that is late, or has failed."""

from datetime import UTC, datetime

from sqlalchemy import select
from sqlalchemy.orm import Session

from selfplay_api.store.columns import now
from selfplay_api.store.tables import FitRow, LeagueRow
from selfplay_league.core.leaderboard import FitStatus

STALE_SECONDS = 60

_RETRY = "The server will try again, and its log has the details."


def of_role(session: Session, league: LeagueRow, role: str) -> FitStatus:
    query = select(FitRow, now()).filter_by(league_id=league.id, role=role)
    found = session.execute(query).first()
    if found is None:
        return FitStatus()
    row, clock = found
    if row.fitted >= row.changes:
        return _current(row)

    behind_since = None
    missing = "the latest changes"
    if row.behind_since is not None:
        behind_since = datetime.fromtimestamp(row.behind_since, UTC)
        missing = f"changes since {behind_since:%Y-%m-%d %H:%M} UTC"
    if row.failed is not None and row.fitted < row.failed:
        return FitStatus(
            state="failed",
            behind_since=behind_since,
            failure=row.failure,
            message=f"These ratings leave out {missing}. Their fit failed: {row.failure}. {_RETRY}",
        )
    if row.behind_since is not None and clock - row.behind_since > STALE_SECONDS:
        return FitStatus(
            state="stale",
            behind_since=behind_since,
            failure=row.failure,
            message=f"These ratings leave out {missing}. Their fit has yet to finish.",
        )
    return _current(row).model_copy(update={"state": "updating", "behind_since": behind_since})


def _current(row: FitRow) -> FitStatus:
    """A failure that came after the ratings were stored is the analysis's."""
    if not row.failure:
        return FitStatus()
    message = f"The analysis is out of date, since it failed: {row.failure}. {_RETRY}"
    return FitStatus(failure=row.failure, message=message)
