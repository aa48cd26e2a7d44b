"""An analysis, as tables."""

import click

from selfplay_cli.rating_tables import elo_interval, margin_interval
from selfplay_cli.tables import Figure, print_table
from selfplay_league.core.leaderboard import Analysis
from selfplay_league.core.printable import printable

_MOST_SHOWN = 12
_LEAST_WEIGHT_SHOWN = 0.0005


def show_analysis(analysis: Analysis) -> None:
    if not analysis.payoffs.names:
        click.echo("Nothing is rated yet.")
        return
    _show_payoffs(analysis)
    if analysis.disagreement:
        click.echo(f"\n{printable(analysis.disagreement.message)}")
    _show_nash_mixture(analysis)
    _show_cycles(analysis)
    if analysis.seats:
        _show_seats(analysis)


def _show_payoffs(analysis: Analysis) -> None:
    table = analysis.payoffs
    shown = range(min(_MOST_SHOWN, len(table.names)))
    more = f" The best {_MOST_SHOWN}; --json has more." if len(table.names) > _MOST_SHOWN else ""
    what = "mean margin" if table.margins else "win rate"
    click.echo(f"Each row's {what} against each column, and their comparisons.{more}")

    def payoff(row: int, column: int) -> str | None:
        rate = table.win_rates[row][column]
        if rate is None:
            return None
        result = Figure.of(table.margins[row][column]) if table.margins else f"{rate:.0%}"
        return f"{result} ({table.counts[row][column]:,.0f})"

    rows = [
        [row + 1, table.names[row], *(payoff(row, column) for column in shown)] for row in shown
    ]
    print_table(["", "name", *(str(column + 1) for column in shown)], rows)


def _show_nash_mixture(analysis: Analysis) -> None:
    click.echo(f"\nThe Nash mixture. {analysis.measured:.0%} of the pairs have met.")
    mixture = sorted(analysis.nash.items(), key=lambda each: -each[1])
    rows = [[name, f"{weight:.1%}"] for name, weight in mixture if weight >= _LEAST_WEIGHT_SHOWN]
    print_table(["name", "weight"], rows)


def _show_cycles(analysis: Analysis) -> None:
    click.echo(f"\nCyclicity: {analysis.cyclicity:.2f}, where 0 is a ladder and 1 all cycles.")
    for cycle in analysis.cycles:
        steps = "".join(
            f"{name} beats ({edge}) " for name, edge in zip(cycle.names, cycle.edges, strict=True)
        )
        click.echo(printable(f"  {steps}{cycle.names[0]}"))


def _show_seats(analysis: Analysis) -> None:
    if analysis.measure == "score":
        click.echo("\nWhat each seat is worth, in score.")
        seats = sorted(analysis.seats, key=lambda each: -abs(each.margin or 0))[:_MOST_SHOWN]
        margins = [[each.seat, Figure.of(each.margin), margin_interval(each)] for each in seats]
        print_table(["seat", "margin", "95%"], margins)
    else:
        click.echo("\nWhat each seat is worth, in Elo.")
        seats = sorted(analysis.seats, key=lambda each: -abs(each.elo))[:_MOST_SHOWN]
        elos = [[each.seat, round(each.elo), elo_interval(each)] for each in seats]
        print_table(["seat", "elo", "95%"], elos)
