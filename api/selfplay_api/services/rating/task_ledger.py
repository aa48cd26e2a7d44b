"""Rated matches' results by task in memory, summed for each snapshot."""

from sqlalchemy import select

from selfplay_api.store.database import Database
from selfplay_api.store.tables import PlayerRow, TaskReportRow
from selfplay_league.core.spec import Mode
from selfplay_league.core.task_results import TaskReport

_PAGE = 1000  # reports, each page in a transaction of its own


class TaskLedger:
    """Only new reports are read each time. The league's lock numbers them as they are committed."""

    def __init__(self, league_id: int, since: int) -> None:
        self._totals: dict[int, TaskReport] = {}
        self._last_report = 0
        self._query = (
            select(TaskReportRow.id, TaskReportRow.snapshot_id, TaskReportRow.report)
            .join(PlayerRow)
            .where(PlayerRow.league_id == league_id, TaskReportRow.curriculum >= since)
            .order_by(TaskReportRow.id)
            .limit(_PAGE)
        )

    def totals(self, database: Database, mode: Mode) -> dict[int, TaskReport]:
        """By snapshot. `mode` is the league's, which never changes."""
        rated = self._query.where(TaskReportRow.mode == mode)
        while True:
            with database.read() as session:
                page = session.execute(rated.where(TaskReportRow.id > self._last_report)).all()
            if not page:
                return self._totals
            for id, snapshot, report in page:
                assert snapshot is not None  # only training's reports have none
                earlier = self._totals.get(snapshot, TaskReport())
                self._totals[snapshot] = TaskReport.total([earlier, report])
                self._last_report = id
