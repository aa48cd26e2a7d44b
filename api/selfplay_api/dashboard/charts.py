"""A line chart as data, which `charts.js` draws."""

from collections.abc import Sequence
from typing import Literal

from pydantic import BaseModel


class Point(BaseModel):
    x: float
    y: float
    low: float | None = None
    high: float | None = None
    name: str | None = None
    link: str | None = None


class Series(BaseModel):
    name: str
    points: Sequence[Point]
    style: Literal["line", "band", "level"] = "line"
    """A level is a dashed line to measure the others by."""


class Chart(BaseModel):
    title: str
    help: str = ""
    series: Sequence[Series]
    log: bool = False
    """Whether its y axis is logarithmic."""

    @property
    def drawing(self) -> str:
        return self.model_dump_json(include={"series", "log"}, exclude_none=True)
