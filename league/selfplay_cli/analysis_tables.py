"""An analysis, as tables."""

import click

from selfplay_cli.tables import print_table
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
    click.echo(f"Each row's win rate against each column, and their comparisons.{more}")

    def payoff(row: int, column: int) -> str | None:
        rate = table.win_rates[row][column]
        return None if rate is None else f"{rate:.0%} ({table.counts[row][column]:,.0f})"

    rows = [
        [row + 1, table.names[row], *(payoff(row, column) for column in shown)] for row in shown
    ]
    print_table(["", "name", *(str(column + 1) for column in shown)], rows)

    click.echo(f"\nThe Nash mixture. {analysis.measured:.0%} of the pairs have met.")
    mixture = sorted(analysis.nash.items(), key=lambda each: -each[1])
    print_table(
        ["name", "weight"], [[name, f"{share:.1%}"] for name, share in mixture if share >= 5e-4]
    )

    click.echo(f"\nCyclicity: {analysis.cyclicity:.2f}, where 0 is a ladder and 1 all cycles.")
    for cycle in analysis.cycles:
        steps = "".join(
            f"{name} beats ({rate:.0%}) "
            for name, rate in zip(cycle.names, cycle.win_rates, strict=True)
        )
        click.echo(printable(f"  {steps}{cycle.names[0]}"))

    if analysis.seats:
        click.echo("\nWhat each seat is worth, in Elo.")
        seats = sorted(analysis.seats, key=lambda each: -abs(each.elo))[:_SHOWN]
        rows = [
            [each.seat, round(each.elo), f"{each.elo_low:.0f} to {each.elo_high:.0f}"]
            for each in seats
        ]
        print_table(["seat", "elo", "95%"], rows)
