"""A population's history as a timeline for each member, and as a chart for each setting."""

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
    founder: int  # the timeline in which these weights began
    source: int | None  # the timeline that they were copied from at the event, if they were


@dataclass
class Timeline:
    player: str
    index: int
    spans: list[Span] = field(default_factory=list)


def timelines(events: Sequence[MemberEvent], members: Sequence[Member]) -> list[Timeline]:
    """`events` are one role's, oldest first. A learner that has left keeps its timeline."""
    found: dict[str, Timeline] = {}
    for event in events:
        timeline = found.setdefault(event.player, Timeline(event.player, len(found)))
        if timeline.spans:
            timeline.spans[-1].end = event.steps
        if event.kind == "kept":
            continue
        source = found[event.copied.player] if event.copied else None
        before = (source or timeline).spans
        span = Span(
            event=event,
            end=event.steps,
            founder=before[-1].founder if before else timeline.index,
            source=source.index if source else None,
        )
        timeline.spans.append(span)
    for member in members:
        found[member.player].spans[-1].end = member.steps
    return list(found.values())


def setting_charts(population: PopulationSettings, timelines: Sequence[Timeline]) -> list[Chart]:
    """Also of the settings that no longer have a range."""
    ranges = population.ranges_by_key
    events = [span.event for timeline in timelines for span in timeline.spans]
    keys = dict.fromkeys(key for event in events for key in event.values)
    charts = []
    for key in keys:
        series = [
            Series(name=timeline.player, points=_points(timeline, key)) for timeline in timelines
        ]
        bounds = ranges.get(key)
        above_zero = all(point.y > 0 for each in series for point in each.points)
        chart = Chart(
            title=key,
            help=f"Its range is {bounds}" if bounds else "It has no range now",
            series=series,
            log=bool(bounds and bounds.is_log and above_zero),
        )
        charts.append(chart)
    return charts


def _points(timeline: Timeline, key: str) -> list[Point]:
    """Both ends of each span, so that a value is drawn level for as long as it held."""
    return [
        Point(x=steps, y=span.event.values[key], name=timeline.player)
        for span in timeline.spans
        if key in span.event.values
        for steps in (span.event.steps, span.end)
    ]
