"""A population's history as lanes, one for each member, and as a chart for each setting."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from selfplay_api.dashboard.charts import Chart, Point, Series
from selfplay_league.core.population import PopulationSettings
from selfplay_league.wire.population import Member, MemberEvent


@dataclass
class Span:
    """A member's training from one event until its next."""

    event: MemberEvent
    end: int  # in its own steps
    founder: int  # the lane in which these weights began
    source: int | None  # the lane that they were copied from at the event, if they were


@dataclass
class Lane:
    player: str
    index: int
    spans: list[Span] = field(default_factory=list)


def lanes(events: Sequence[MemberEvent], members: Sequence[Member]) -> list[Lane]:
    """`events` are one role's, oldest first. A learner that has left keeps its lane."""
    found: dict[str, Lane] = {}
    for event in events:
        lane = found.setdefault(event.player, Lane(event.player, len(found)))
        if lane.spans:
            lane.spans[-1].end = event.steps
        source = found[event.copied.player] if event.copied else None
        before = (source or lane).spans
        founder = before[-1].founder if before else lane.index
        if event.kind != "kept":
            lane.spans.append(Span(event, event.steps, founder, source.index if source else None))
    for member in members:
        found[member.player].spans[-1].end = member.steps
    return list(found.values())


def setting_charts(population: PopulationSettings, lanes: Sequence[Lane]) -> list[Chart]:
    """Also of the settings that no longer have a range."""
    ranges = population.ranges_by_key
    keys = dict.fromkeys(key for lane in lanes for span in lane.spans for key in span.event.values)
    charts = []
    for key in keys:
        series = [Series(name=lane.player, points=_points(lane, key)) for lane in lanes]
        span = ranges.get(key)
        above_zero = all(point.y > 0 for each in series for point in each.points)
        chart = Chart(
            title=key,
            help=f"Its range is {span}" if span else "It has no range now",
            series=series,
            log=bool(span and span.is_log and above_zero),
        )
        charts.append(chart)
    return charts


def _points(lane: Lane, key: str) -> list[Point]:
    """Both ends of each span, so that a value is drawn level for as long as it held."""
    return [
        Point(x=steps, y=span.event.values[key], name=lane.player)
        for span in lane.spans
        if key in span.event.values
        for steps in (span.event.steps, span.end)
    ]
