"""Standings, as a table."""

from collections.abc import Sequence

import click

from selfplay_cli.tables import Columns, Figure, fields, show
from selfplay_league.core.leaderboard import Disagreement, SeatAdvantage, Standing
from selfplay_league.core.printable import printable


def show_leaderboard(
    standings: Sequence[Standing], as_json: bool = False, disagreement: Disagreement | None = None
) -> None:
    ways = {"plays": lambda row: row.plays or ""} if any(row.plays for row in standings) else {}
    steps = fields("steps") if any(row.steps for row in standings) else {}
    columns = {
        **fields("rank", "name"),
        **ways,
        **rating_columns(standings),
        "ranks": rank_interval,
        **fields("p_best"),
        **_other_measures(standings),
        **fields("matches"),
        **steps,
        "": lambda row: row.caveat or "",
    }
    show(standings, columns, as_json, "Nothing is rated yet.")
    if disagreement:
        click.echo(f"\n{printable(disagreement.message)}", err=as_json)


def rating_columns(standings: Sequence[Standing]) -> Columns:
    """The figure that they are ranked by, and its interval."""
    if _are_ranked_by_tasks(standings):
        return {**fields("weighted_score"), "95%": _weighted_score_interval}
    if _have_margins(standings):
        return {"margin": _margin, "95%": margin_interval}
    return {"elo": _elo, "95%": elo_interval}


def _other_measures(standings: Sequence[Standing]) -> Columns:
    if _are_ranked_by_tasks(standings):
        return {"margin": _margin, "elo": _elo}
    if _have_margins(standings):
        return {"elo": _elo, **fields("score")}
    return fields("mu", "sigma", "score")


def _are_ranked_by_tasks(standings: Sequence[Standing]) -> bool:
    return any(row.weighted_score is not None for row in standings)


def _have_margins(standings: Sequence[Standing]) -> bool:
    return any(row.margin is not None for row in standings)


def _elo(row: Standing) -> int:
    return round(row.elo)


def _margin(row: Standing) -> Figure | None:
    return Figure.of(row.margin)


def elo_interval(row: Standing | SeatAdvantage) -> str:
    return f"{round(row.elo_low)} to {round(row.elo_high)}"


def margin_interval(row: Standing | SeatAdvantage) -> str | None:
    if row.margin is None:
        return None
    return f"{Figure.of(row.margin_low)} to {Figure.of(row.margin_high)}"


def _weighted_score_interval(row: Standing) -> str | None:
    if row.weighted_score is None:
        return None
    return f"{row.weighted_score_low:.2f} to {row.weighted_score_high:.2f}"


def rank_interval(row: Standing) -> str | None:
    return f"{row.rank_low} to {row.rank_high}" if row.rank_low else None
