"""Other people's text, as a command prints it."""

import click

from selfplay_league.core.printable import printable


def printable_lines(text: str) -> str:
    return "\n".join(map(printable, text.splitlines()))


def one_line(text: str | None) -> str | None:
    return text and " ".join(text.split())


def print_note(note: str) -> None:
    click.echo(f"Note: {printable(note)}", err=True)
