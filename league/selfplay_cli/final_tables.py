"""A final, for people to read."""

import click

from selfplay_cli.rating_tables import rank_interval, rating_columns
from selfplay_cli.tables import fields, show
from selfplay_cli.task_tables import show_groups
from selfplay_league.core.finals import FinalStanding, FinalTable
from selfplay_league.core.printable import printable
from selfplay_league.wire.finals import Final


def show_final(final: Final) -> None:
    rules = final.rules
    click.echo(f"Version {final.version} is {final.state}. Deadline: {rules.deadline.isoformat()}.")
    if final.state == "waiting":
        columns = fields("player", "name", "chosen")
        show(final.entries, columns, as_json=False, if_empty="You have no entry to see.")
    else:
        click.echo(f"It has {final.matches:,} matches, and a budget of {rules.budget:,}.")
    if final.items:
        show_table(final, is_done=final.state == "done")
    lines = [f"{player} is disqualified: {why}" for player, why in final.disqualified.items()]
    if final.hidden:
        lines.append("Only admins see its results, until the organiser publishes them.")
    if final.waiting_for:
        lines.append(f"Waiting for: {final.waiting_for}")
    lines += [f"Flag: {flag}" for flag in final.flags]
    lines += [
        f"Version {each.version} ({each.state}) began since {each.reason}"
        for each in final.versions
        if each.reason and len(final.versions) > 1
    ]
    for line in lines:
        click.echo(printable(line))


def show_table(table: FinalTable, is_done: bool) -> None:
    rows = [*table.items, *table.baselines]
    baselines = {row.snapshot for row in table.baselines}
    tied = {tie.place for tie in table.ties}

    def remark(row: FinalStanding) -> str:
        if row.snapshot in baselines:
            return "baseline"
        if row.prize and is_done:
            return "tie" if row.rank in tied else "prize"
        return "withdrawn" if row.withdrawn else ""

    columns = {
        "rank": lambda row: None if row.snapshot in baselines else row.rank,
        **fields("name"),
        **rating_columns(rows),
        "places": rank_interval,
        **fields("p_best", "win_rate", "matches", "forfeits"),
        "": remark,
    }
    show(rows, columns, as_json=False, if_empty="Nobody entered.")
    verdict = "a tie" if is_done else "not settled"
    for tie in table.ties:
        click.echo(printable(f"Place {tie.place} is {verdict}: {', '.join(tie.players)}"))
    if scores := {row.name: row.task_scores for row in rows if row.task_scores}:
        click.echo()
        show_groups(scores)
