"""What an entrant is shown of its own."""

from collections.abc import Sequence
from datetime import datetime, timedelta

import click

from selfplay_cli.tables import Figure, fields, print_json, show
from selfplay_cli.text import one_line, printable_lines
from selfplay_league.core.leaderboard import Standing
from selfplay_league.wire.entrants import Allowance, OwnMatch, Printout, Side
from selfplay_league.wire.leagues import Snapshot

_LAST_ENTRIES = 10


def show_allowance(allowance: Allowance) -> None:
    click.echo(f"{allowance.player} in {allowance.league}")
    if allowance.deadline and allowance.seconds_left:
        left = timedelta(seconds=int(allowance.seconds_left))
        click.echo(f"Time left: {left}, until {_local(allowance.deadline)}")
    elif allowance.deadline:
        click.echo(f"Uploads closed at {_local(allowance.deadline)}.")
    is_open = allowance.seconds_left != 0
    if is_open and allowance.daily_uploads:
        line = f"Uploads left: {allowance.uploads_left} of {allowance.daily_uploads} in 24 hours"
        if allowance.next_upload_at:
            line += f"; the next at {_local(allowance.next_upload_at)}"
        click.echo(line)
    click.echo(f"Replays left: {allowance.replays_left}\n")


def show_entries(own: Sequence[Snapshot], standings: Sequence[Standing]) -> None:
    ranks = {row.snapshot: row.rank for row in standings}
    columns = {
        **fields("name", "state"),
        "rank": lambda snapshot: ranks.get(snapshot.id),
        **fields("forfeits"),
        "seconds a match": lambda snapshot: Figure.of(snapshot.seconds_per_match),
        "reason": lambda snapshot: one_line(snapshot.reason),
    }
    if_empty = "No entries yet; `selfplay submit` uploads one."
    show(own[-_LAST_ENTRIES:], columns, as_json=False, if_empty=if_empty)


def show_matches(matches: Sequence[OwnMatch], with_reasons: bool, as_json: bool) -> None:
    columns = {
        **fields("id", "played_at", "purpose"),
        "yours": lambda match: [_side(side) for side in match.sides if side.own],
        "others": lambda match: [_side(side) for side in match.sides if not side.own],
    }
    show(matches, columns, as_json, "No forfeits." if with_reasons else "No matches yet.")
    if with_reasons and not as_json:
        by_reason: dict[str, list[str]] = {}
        for match in matches:
            for reason in filter(None, (side.reason for side in match.sides)):
                by_reason.setdefault(reason, []).append(str(match.id))
        for reason, ids in by_reason.items():
            click.echo(f"\nIn match {', '.join(ids)}:\n{printable_lines(reason)}")


def show_printouts(printouts: Sequence[Printout], name: str, as_json: bool) -> None:
    if as_json:
        print_json(printouts)
        return
    if not printouts:
        click.echo(f"{name} has printed nothing.")
    for each in printouts:
        click.echo(
            f"--- During {each.during}, at {_local(each.created_at)}\n{printable_lines(each.text)}"
        )


def _side(side: Side) -> str:
    text = f"{side.name} {Figure(side.score)}"
    return f"{text} (forfeit)" if side.forfeited else text


def _local(moment: datetime) -> str:
    return moment.astimezone().strftime("%Y-%m-%d %H:%M:%S %Z")
