"""The schema. Times are seconds since the epoch on the database's clock."""

from selfplay_api.store.tables.base import Base
from selfplay_api.store.tables.exhibitions import ExhibitionRow
from selfplay_api.store.tables.finals import ArrivalRow, CompetitionRow, FinalRoundRow, FinalRow
from selfplay_api.store.tables.jobs import JobLogRow, JobRow, StageRow
from selfplay_api.store.tables.leagues import (
    CurriculumRow,
    LeagueRow,
    PlayerRow,
    PrintoutRow,
    SnapshotRow,
)
from selfplay_api.store.tables.matches import FitRow, ImportRow, MatchRow, RatingRow, RoundRow
from selfplay_api.store.tables.service import (
    FileRow,
    OfficeRow,
    StrikeRow,
    TicketRow,
    TokenRow,
    WorkerRow,
)
from selfplay_api.store.tables.training import (
    EncounterRow,
    FrozenUseRow,
    MarginRow,
    MemberEventRow,
    MetricRow,
    TaskReportRow,
)

__all__ = [
    "ArrivalRow",
    "Base",
    "CompetitionRow",
    "CurriculumRow",
    "EncounterRow",
    "ExhibitionRow",
    "FileRow",
    "FinalRoundRow",
    "FinalRow",
    "FitRow",
    "FrozenUseRow",
    "ImportRow",
    "JobLogRow",
    "JobRow",
    "LeagueRow",
    "MarginRow",
    "MatchRow",
    "MemberEventRow",
    "MetricRow",
    "OfficeRow",
    "PlayerRow",
    "PrintoutRow",
    "RatingRow",
    "RoundRow",
    "SnapshotRow",
    "StageRow",
    "StrikeRow",
    "TaskReportRow",
    "TicketRow",
    "TokenRow",
    "WorkerRow",
]
