"""A study's results as CSV."""

from collections.abc import Sequence
from pathlib import Path

from selfplay_league.core.records import Record
from selfplay_league.core.user_files import write_bytes
from selfplay_league.results.writing import write_table
from selfplay_league.studies.results import (
    BotStrength,
    CurvePoint,
    RatedSnapshot,
    StudyResult,
    VariantComparison,
)

_TABLES: dict[str, type[Record]] = {
    "curves": CurvePoint,
    "comparisons": VariantComparison,
    "snapshots": RatedSnapshot,
    "bots": BotStrength,
}


def write_spreadsheets(result: StudyResult, folder: Path) -> list[Path]:
    """A file for each table, like `curves.csv`, in a folder that exists."""
    written = []
    for table, record in _TABLES.items():
        rows = []
        for role in result.roles:
            records: Sequence[Record] = getattr(role, table)
            rows += [[role.role, role.scale, *each.model_dump().values()] for each in records]
        path = folder / f"{table}.csv"
        write_bytes(path, write_table(["role", "scale", *record.model_fields], rows))
        written.append(path)
    return written
