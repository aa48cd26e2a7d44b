"""A study's figure: strength against steps and against compute, at the width of a paper's page."""

import io
import math
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from selfplay_league.core.errors import BadInput
from selfplay_league.core.user_files import write_bytes
from selfplay_league.studies.results import CurvePoint, RoleResult, StudyResult

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure
    from matplotlib.lines import Line2D

Axis = Literal["steps", "seconds"]

_INCHES_WIDE = 6.75
_INCHES_A_ROLE = 2.5
_PANEL_WIDTHS = (1, 1, 0.5)
_COST_LABELS: dict[Axis, str] = {"steps": "Training steps", "seconds": "Compute (seconds)"}
# Okabe and Ito's colours, which colour-blind readers tell apart. The markers do that in grey.
_COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")
_MARKERS = ("o", "s", "^", "D", "v", "P", "X", "*")
_BOT_COLOUR = "#555555"
_BOT_REACH = 0.6  # beyond the curves, as a share of their height
_LOG_SCALE_RATIO = 4  # between the dearest variant and the cheapest
_LEGEND_CHARACTERS = 110  # that fit across the page
# With no date, the same results give the same bytes.
_METADATA = {"svg": {"Date": None}, "pdf": {"CreationDate": None}, "png": {}}
_STYLE = {
    "font.size": 8,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "axes.grid.axis": "y",
    "axes.axisbelow": True,
    "grid.color": "#E6E6E6",
    "grid.linewidth": 0.5,
    "lines.linewidth": 1.2,
    "lines.markersize": 3.5,
    "text.parse_math": False,
    "pdf.fonttype": 42,  # TrueType, since publishers refuse Type 3
    "svg.fonttype": "none",  # text stays text, to be edited
    "svg.hashsalt": "selfplay",
}


def write_figure(result: StudyResult, path: Path) -> None:
    """As SVG, PDF or PNG, by the path's ending."""
    from matplotlib import style

    format = path.suffix.lower().removeprefix(".")
    if format not in _METADATA:
        raise BadInput(f"a figure's name ends in .svg, .pdf or .png, which {path} does not")
    data = io.BytesIO()
    with style.context(["default", _STYLE]):
        _draw(result).savefig(data, format=format, dpi=300, metadata=_METADATA[format])
    write_bytes(path, data.getvalue())


def _draw(result: StudyResult) -> "Figure":
    from matplotlib.figure import Figure

    variants = list(dict.fromkeys(point.variant for point in result.roles[0].curves))
    columns = max(1, _LEGEND_CHARACTERS // (max(map(len, variants)) + 8))
    legend_inches = 0.17 * math.ceil(len(variants) / columns)
    size = (_INCHES_WIDE, _INCHES_A_ROLE * len(result.roles) + legend_inches)
    figure = Figure(figsize=size, layout="constrained")
    rows = figure.subplots(
        len(result.roles), 3, sharey="row", squeeze=False, width_ratios=_PANEL_WIDTHS
    )
    for role, (by_steps, by_seconds, ends) in zip(result.roles, rows, strict=True):
        lines = []
        for place, variant in enumerate(variants):
            curve = [point for point in role.curves if point.variant == variant]
            lines.append(_draw_curve(by_steps, curve, "steps", place))
            _draw_curve(by_seconds, curve, "seconds", place)
            _draw_last_point(ends, role, curve[-1], place)
        _label_costs(by_steps, role, "steps")
        _label_costs(by_seconds, role, "seconds")
        by_steps.set_ylabel(f"{role.role}: {role.scale}" if result.roles[1:] else role.scale)
        ends.set(xlabel="Runs at their end", xticks=[], xlim=(-0.6, len(variants) - 0.4))
        _draw_bots([by_steps, by_seconds, ends], role)
    figure.align_labels()
    figure.legend(lines, variants, loc="outside upper center", ncols=columns, frameon=False)
    return figure


def _colour(place: int) -> str:
    return _COLOURS[place % len(_COLOURS)]


def _marker(place: int) -> str:
    return _MARKERS[place % len(_MARKERS)]


def _draw_curve(panel: "Axes", curve: list[CurvePoint], axis: Axis, place: int) -> "Line2D":
    costs = [getattr(point, axis) for point in curve]
    lows = [point.low for point in curve]
    highs = [point.high for point in curve]
    if curve[1:]:
        panel.fill_between(costs, lows, highs, color=_colour(place), alpha=0.15, linewidth=0)
    else:
        panel.vlines(costs, lows, highs, color=_colour(place), alpha=0.4, linewidth=2)
    means = [point.strength for point in curve]
    [line] = panel.plot(costs, means, color=_colour(place), marker=_marker(place))
    return line


def _draw_last_point(panel: "Axes", role: RoleResult, last: CurvePoint, place: int) -> None:
    """The mean with its interval, and beside it every run, since an interval hides a failed one."""
    colour = _colour(place)
    panel.vlines(place - 0.15, last.low, last.high, color=colour)
    panel.plot(place - 0.15, last.strength, color=colour, marker=_marker(place))
    runs = [
        each.strength
        for each in role.snapshots
        if (each.variant, each.point) == (last.variant, last.point)
    ]
    panel.scatter([place + 0.15] * len(runs), runs, s=5, color=colour, alpha=0.7, linewidths=0)


def _draw_bots(panels: list["Axes"], role: RoleResult) -> None:
    """One that lies far from the curves is left out, or it would squeeze them flat."""
    bottom, top = panels[0].get_ylim()
    reach = _BOT_REACH * (top - bottom)
    for bot in role.bots:
        if not bottom - reach < bot.strength < top + reach:
            continue
        for panel in panels:
            panel.axhspan(bot.low, bot.high, color=_BOT_COLOUR, alpha=0.1, linewidth=0, zorder=0)
            panel.axhline(bot.strength, color=_BOT_COLOUR, linestyle="--", linewidth=0.6, zorder=1)
        panels[-1].text(
            1.04,
            bot.strength,
            bot.name,
            transform=panels[-1].get_yaxis_transform(),
            color=_BOT_COLOUR,
            verticalalignment="center",
        )


def _label_costs(panel: "Axes", role: RoleResult, axis: Axis) -> None:
    from matplotlib.ticker import EngFormatter, LogLocator, MaxNLocator, NullFormatter

    totals = [getattr(point, axis) for point in role.last_points]
    if max(totals) > _LOG_SCALE_RATIO * min(totals):
        panel.set_xscale("log")
        left, right = panel.get_xlim()
        panel.xaxis.set_major_locator(LogLocator(subs=(1, 3) if right < 1000 * left else (1,)))
        panel.xaxis.set_minor_formatter(NullFormatter())
    else:
        panel.set_xlim(0, 1.05 * max(totals))
        panel.xaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 2.5, 5, 10]))
    panel.xaxis.set_major_formatter(EngFormatter(sep="") if axis == "steps" else "{x:,.10g}")
    panel.set_xlabel(_COST_LABELS[axis])
