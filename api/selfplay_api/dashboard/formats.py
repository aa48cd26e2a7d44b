"""Numbers and times as people read them. These are the templates' filters."""

import re
import time
from datetime import UTC, datetime

from selfplay_league.core.sizes import in_bytes

_NONE = "\N{EN DASH}"
_MINUS = "\N{MINUS SIGN}"
_BEFORE_ARGUMENT = re.compile(r"(:[^:]+?)_(?=(?:[a-z][a-z_]*|N):)")


def whole(value: float | None) -> str:
    return _NONE if value is None else f"{round(value):,}".replace("-", _MINUS)


def short(value: float | None) -> str:
    """Three figures or so, like 0.125, 41.7 or 1.2M."""
    if value is None:
        return _NONE
    for size, suffix in ((1e9, "B"), (1e6, "M"), (1e3, "k"), (0, "")):
        if abs(value) >= 0.9995 * size:
            scaled = value / (size or 1) + 0  # adding 0 takes the sign off -0.0
            return f"{scaled:.3g}{suffix}".replace("-", _MINUS)
    return str(value)


def brief(value: float) -> str:
    """Two figures, for a cell of a heat map."""
    return short(float(f"{value:.2g}"))


def score(value: float | None) -> str:
    """Close scores must not look tied, so this keeps more figures."""
    if value is None:
        return _NONE
    text = f"{value + 0:.4g}" if abs(value) < 100 else f"{value:,.2f}".rstrip("0").rstrip(".")
    return text.replace("-", _MINUS)


def exact(value: float | None) -> str:
    """A setting's value, as a league file would have it."""
    return _NONE if value is None else f"{value:.10g}"


def percent(share: float | None) -> str:
    return _NONE if share is None else f"{share:.0%}"


def chance(share: float) -> str:
    """An estimate is never certain."""
    if share < 0.01:
        return "<1%"
    if share > 0.99:
        return ">99%"
    return percent(share)


def task_name(name: str) -> str:
    """Without what nearly all of nmmo's names have in common, and with its arguments apart."""
    call = name.removeprefix("Task_").removesuffix("_reward_to:agent").replace("_(", " (", 1)
    return _BEFORE_ARGUMENT.sub(r"\1, ", call)


def counted(count: int, one: str, many: str = "") -> str:
    plural = many or f"{one}s"
    return f"{count:,} {one if count == 1 else plural}"


def duration(seconds: float) -> str:
    for size, unit in ((86_400, "days"), (3600, "h"), (60, "min")):
        if seconds >= 2 * size:
            return f"{seconds / size:.0f} {unit}"
    return f"{max(seconds, 0):.0f} s"


def countdown(seconds: float) -> str:
    """Rounded down, so that nobody counts on time that is not there."""
    minutes = int(seconds // 60)
    if minutes >= 1440:
        return f"{minutes // 1440} d {minutes % 1440 // 60} h"
    if minutes >= 60:
        return f"{minutes // 60} h {minutes % 60} min"
    return f"{minutes} min" if minutes >= 2 else f"{int(seconds)} s"


def ago(moment: datetime | float) -> str:
    seconds = time.time() - _datetime(moment).timestamp()
    return "just now" if seconds < 120 else f"{duration(seconds)} ago"


def stamp(moment: datetime | float) -> str:
    return _datetime(moment).isoformat(timespec="seconds")


def in_utc(moment: datetime | float) -> str:
    return f"{_datetime(moment).astimezone(UTC):%Y-%m-%d %H:%M:%S} UTC"


def _datetime(moment: datetime | float) -> datetime:
    return moment if isinstance(moment, datetime) else datetime.fromtimestamp(moment, UTC)


FILTERS = {
    each.__name__: each
    for each in (
        whole,
        short,
        brief,
        score,
        exact,
        percent,
        chance,
        task_name,
        counted,
        duration,
        countdown,
        ago,
        stamp,
        in_utc,
        in_bytes,
    )
}
