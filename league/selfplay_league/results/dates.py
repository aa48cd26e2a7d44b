"""One spelling for a date, however a spreadsheet wrote it. Only a file's key needs it."""

import datetime
import re
from collections.abc import Iterable
from typing import NamedTuple

MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")

_DAY_ZERO = datetime.date(1899, 12, 30)  # of a spreadsheet's serial dates
_SERIAL = re.compile(r"\d{5}")
_MONTH = rf"(?P<month>{'|'.join(MONTHS)})[a-z]*"
_DAY = r"(?P<day>\d\d?)(st|nd|rd|th)?"
_WEEKDAY = r"([a-z]+,? )?"
_YEAR = r"(?P<year>\d{4}|\d\d)"
_TIME = r"(?P<time>([t ,].*)?)"
_PLAIN_FORMS = [
    re.compile(form + _TIME)
    for form in (
        r"(?P<year>\d{4})[-/.](?P<month>\d\d?)[-/.](?P<day>\d\d?)",
        r"(?P<year>\d{4})(?P<month>[01]\d)(?P<day>[0-3]\d)",
        rf"{_DAY}\. ?(?P<month>\d\d?)\. ?{_YEAR}",
        rf"{_WEEKDAY}{_DAY}[-/. ]*{_MONTH}[-/., ]*{_YEAR}",
        rf"{_WEEKDAY}{_MONTH}[-/. ]*{_DAY}[-/., ]+{_YEAR}",
    )
]
_EITHER_ORDER = re.compile(rf"(?P<month>\d\d?)[-/](?P<day>\d\d?)([-/]{_YEAR})?{_TIME}")
_CLOCK = re.compile(r"(\d\d?):(\d\d)(?::(\d\d))? ?([ap]m)?")


class FileDate(NamedTuple):
    year: int
    month: int
    day: int
    time: str
    """Or the whole cell, where that is no date that we know."""
    is_sure: bool = True
    """False for 03/04/2024, whose month may be its day."""

    def swapped(self) -> "FileDate":
        return self._replace(month=self.day, day=self.month)

    def __str__(self) -> str:
        doubt = "" if self.is_sure else "?"
        return f"{self.year}-{self.month}-{self.day}{doubt} {self.time}"


def read_dates(cells: Iterable[str]) -> dict[str, FileDate]:
    """By distinct cell. A number above 12 in any of them shows the order of day and month."""
    dates = {cell: _read(cell.casefold()) for cell in set(cells)}
    unsure = {cell: date for cell, date in dates.items() if not date.is_sure}
    day_first = any(date.month > 12 for date in unsure.values())
    month_first = any(date.day > 12 for date in unsure.values())
    if day_first != month_first:
        for cell, date in unsure.items():
            dates[cell] = (date.swapped() if day_first else date)._replace(is_sure=True)
    return dates


def other_readings(dates: dict[str, FileDate]) -> list[dict[str, FileDate]]:
    """How the same days would have been read, had they been written more or less plainly."""
    dated = {cell: date for cell, date in dates.items() if date.day}
    if not dated or any(max(date.day, date.month) > 12 for date in dated.values()):
        return []
    is_sure = not all(date.is_sure for date in dated.values())
    same_order = {cell: date._replace(is_sure=is_sure) for cell, date in dated.items()}
    other_order = {cell: date.swapped() for cell, date in same_order.items()}
    return [dates | same_order, dates | other_order]


def _read(cell: str) -> FileDate:
    if _SERIAL.fullmatch(cell):
        cell = serial_date(cell)
    for form in (*_PLAIN_FORMS, _EITHER_ORDER):
        if parts := form.fullmatch(cell):
            month = parts["month"]
            return FileDate(
                year=_year(parts["year"]),
                month=MONTHS.index(month) + 1 if month in MONTHS else int(month),
                day=int(parts["day"]),
                time=_time(parts["time"].lstrip("t ,")),
                is_sure=form is not _EITHER_ORDER,
            )
    return FileDate(0, 0, 0, _time(cell))


def serial_date(cell: str) -> str:
    """A spreadsheet's count of days, in ISO 8601."""
    return str(_DAY_ZERO + datetime.timedelta(int(cell)))


def _year(digits: str | None) -> int:
    if digits is None:
        return 0
    if len(digits) == 4:
        return int(digits)
    return int(digits) + (2000 if int(digits) < 69 else 1900)  # as POSIX has it


def _time(text: str) -> str:
    """A time of day in seconds, and midnight as nothing, since spreadsheets add it to dates."""
    clock = _CLOCK.fullmatch(text.removesuffix("z"))
    if clock is None:
        return text
    hour = int(clock[1])
    if clock[4]:
        hour = hour % 12 + (12 if clock[4] == "pm" else 0)
    seconds = 3600 * hour + 60 * int(clock[2]) + int(clock[3] or 0)
    return f"{seconds}s" if seconds else ""
