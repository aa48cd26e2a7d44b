"""A study's results, for people."""

import click

from selfplay_cli.tables import Figure, print_table
from selfplay_league.studies.results import RoleResult, StudyResult


def show_study(result: StudyResult) -> None:
    for place, role in enumerate(result.roles):
        if place:
            click.echo()
        title = f"{role.role}: {role.scale}" if len(result.roles) > 1 else role.scale
        click.echo(f"{title}, at the end of training")
        _show_variants(role)
        if role.comparisons:
            click.echo()
            _show_comparisons(role)
    for note in result.notes:
        click.echo(f"Note: {note}")


def _show_variants(role: RoleResult) -> None:
    rows: list[list[object]] = [
        [
            point.variant,
            _strength(role, point.strength),
            _interval(role, point.low, point.high),
            point.seeds,
            point.steps,
            Figure(point.seconds),
        ]
        for point in role.last_points
    ]
    for bot in role.bots:
        interval = _interval(role, bot.low, bot.high)
        rows.append([f"{bot.name} (bot)", _strength(role, bot.strength), interval, "", "", ""])
    print_table(["variant", "strength", "95%", "seeds", "steps", "seconds"], rows)


def _show_comparisons(role: RoleResult) -> None:
    rows = [
        [
            pair.ahead,
            pair.behind,
            _strength(role, pair.difference),
            _interval(role, pair.low, pair.high),
            f"{pair.chance:.0%}" if pair.chance < 0.99 else "over 99%",
            "differs" if pair.differs else "no difference found",
        ]
        for pair in role.comparisons
    ]
    print_table(["ahead", "behind", "by", "95% for all pairs", "chance", "verdict"], rows)
    click.echo(
        "The chance is that of a new run of the first being stronger than one of the second."
    )


def _strength(role: RoleResult, value: float) -> int | Figure:
    return round(value) if role.measure == "wins" else Figure(value)


def _interval(role: RoleResult, low: float, high: float) -> str:
    return f"{_strength(role, low)} to {_strength(role, high)}"
