"""An analysis, as tables."""

import click

from selfplay_cli.tables import Figure, margin_interval, print_table
from selfplay_league.core.leaderboard import Analysis
from selfplay_league.core.printable import printable

_SHOWN = 12


def show_analysis(analysis: Analysis) -> None:
    table = analysis.payoffs
    if not table.names:
        click.echo("Nothing is rated yet.")
        return
    shown = range(min(_SHOWN, len(table.names)))
    more = f" The best {_SHOWN}; --json has more." if table.names[_SHOWN:] else ""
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

    if analysis.disagreement:
        click.echo(f"\n{printable(analysis.disagreement.message)}")

    click.echo(f"\nThe Nash mixture. {analysis.measured:.0%} of the pairs have met.")
    mixture = sorted(analysis.nash.items(), key=lambda each: -each[1])
    print_table(
        ["name", "weight"], [[name, f"{share:.1%}"] for name, share in mixture if share >= 5e-4]
    )

    click.echo(f"\nCyclicity: {analysis.cyclicity:.2f}, where 0 is a ladder and 1 all cycles.")
    for cycle in analysis.cycles:
        steps = "".join(
            f"{name} beats ({edge}) " for name, edge in zip(cycle.names, cycle.edges, strict=True)
        )
        click.echo(printable(f"  {steps}{cycle.names[0]}"))

    if analysis.seats and analysis.measure == "score":
        click.echo("\nWhat each seat is worth, in score.")
        seats = sorted(analysis.seats, key=lambda each: -abs(each.margin or 0))[:_SHOWN]
        worth = [[each.seat, Figure.of(each.margin), margin_interval(each)] for each in seats]
        print_table(["seat", "margin", "95%"], worth)
    elif analysis.seats:
        click.echo("\nWhat each seat is worth, in Elo.")
        seats = sorted(analysis.seats, key=lambda each: -abs(each.elo))[:_SHOWN]
        rows = [
            [each.seat, round(each.elo), f"{each.elo_low:.0f} to {each.elo_high:.0f}"]
            for each in seats
        ]
        print_table(["seat", "elo", "95%"], rows)
