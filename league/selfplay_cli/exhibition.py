"""A person's match in the terminal: what their seat sees, and reading their moves."""

import re
import shutil
import sys
from collections.abc import Sequence

import click

from selfplay_league.client import Client
from selfplay_league.core.errors import BadInput
from selfplay_league.core.exhibitions import Board, LegalMove, Opinion, SeatView, column_name
from selfplay_league.core.printable import printable
from selfplay_league.wire.exhibitions import Exhibition, Insight

_QUIT = "quit"
_HINT = "?"
_MOST_SHOWN = 7  # of an opinion's moves
_MOST_NAMED = 20  # of the legal moves, beside a board or after a wrong one
_WAIT_SECONDS = 2
_COLOURS = {"x": "blue", "o": "yellow"}
_TERMINAL_CODE = re.compile(r"\x1b\[[\d;]*m")


def play_out(client: Client, exhibition: Exhibition, insight: Insight) -> Exhibition:
    """Until it ends, or the person leaves."""
    seats = [f"{each.seat} is {each.snapshot or 'you'}" for each in exhibition.lineup]
    _say(f"{', '.join(seats)}. Type a move, {_HINT} for a hint, or {_QUIT}.")
    told = 0
    while True:
        exhibition = _settled(client, exhibition, insight)
        if exhibition.state == "failed":
            return exhibition
        _show(exhibition, told)
        told = len(exhibition.history)
        move = _ask(client, exhibition) if exhibition.state == "your turn" else None
        if move is None:
            return exhibition
        exhibition = client.move(exhibition, move.id)


def _settled(client: Client, exhibition: Exhibition, insight: Insight) -> Exhibition:
    said = None
    while True:
        exhibition = client.exhibition(exhibition.league, exhibition.key, insight, _WAIT_SECONDS)
        if exhibition.state != "waiting":
            return exhibition
        cause = exhibition.waiting_for or ("the others" if exhibition.view else "the game to load")
        if cause != said:
            click.echo(printable(f"Waiting for {cause}.", " "), err=True)
            said = cause


def _show(exhibition: Exhibition, told: int) -> None:
    """With the moves after the first `told`."""
    click.echo()
    for move in exhibition.history[told:]:
        if move.seat != exhibition.seat:
            _say(f"{_who(exhibition, move.seat)} plays {move.name}")
    for opinion in exhibition.opinions:
        _say(f"{_who(exhibition, opinion.seat)} chose {opinion.played} from: {_odds(opinion)}")
    if exhibition.view:
        _show_view(exhibition.view)
    if exhibition.hint:
        _show_hint(exhibition.hint)


def _who(exhibition: Exhibition, seat: int) -> str:
    occupant = exhibition.lineup[seat]
    return f"{occupant.snapshot} ({occupant.seat})"


def _odds(opinion: Opinion) -> str:
    moves = [f"{move.name} ({move.probability:.0%})" for move in opinion.moves[:_MOST_SHOWN]]
    odds = ", ".join(moves) or "it gives no probabilities"
    return odds if opinion.value is None else f"{odds}; value {opinion.value:+.2f}"


def _show_hint(hint: Opinion | None) -> None:
    if hint:
        _say(f"In your seat, it would play: {_odds(hint)}")
    else:
        _say("There is no hint, since no network in this match can take your seat.")


def _show_view(view: SeatView) -> None:
    if view.board:
        _show_board(view.board)
    for line in _TERMINAL_CODE.sub("", view.text).expandtabs().splitlines():
        _say(line)


def _show_board(board: Board) -> None:
    columns = range(len(board.rows[0]))
    names = [str(column + 1) if board.drops else column_name(column) for column in columns]
    width = max(map(len, names))
    click.echo(" ".join(["  ", *(name.rjust(width) for name in names)]))
    for number, row in enumerate(board.rows, 1):
        cells = [click.style(printable(mark).rjust(width), _COLOURS.get(mark)) for mark in row]
        click.echo(" ".join(["  " if board.drops else f"{number:2}", *cells]))


def _ask(client: Client, exhibition: Exhibition) -> LegalMove | None:
    """None if the person leaves, as at the end of their input."""
    menu = _menu(exhibition.moves)
    board = exhibition.view.board if exhibition.view else None
    has_board = board is not None
    if board:
        _list([move.name for move in unobvious_moves(board, exhibition.moves)])
    else:
        _list([move.name if key == move.name else f"[{key}] {move.name}" for key, move in menu])
    mark = f" ({'xo'[exhibition.seat]})" if has_board else ""
    while True:
        click.echo(f"Your move{mark}: ", nl=False)
        line = sys.stdin.readline()
        typed = line.strip()
        if not sys.stdin.isatty():
            _say(typed)
        try:
            return read_move(typed, exhibition.moves, numbered=not has_board)
        except BadInput as error:
            if not line or typed.lower() == _QUIT:
                return None
            if typed == _HINT:
                _show_hint(client.exhibition(exhibition.league, exhibition.key, "fair").hint)
            elif typed:
                _say(str(error))


def unobvious_moves(board: Board, moves: Sequence[LegalMove]) -> Sequence[LegalMove]:
    """Those that fill no cell, or all if they are few and an empty cell may be none (Othello)."""
    off_board = [move for move in moves if not move.cell]
    takes_any_cell = board.drops or len(moves) - len(off_board) == "".join(board.rows).count(".")
    return off_board if takes_any_cell or len(moves) > _MOST_NAMED else moves


def _menu(moves: Sequence[LegalMove]) -> list[tuple[str, LegalMove]]:
    """What to type for each. They are numbered from 1, unless a number could be a move's name."""
    names = [move.name for move in moves]
    if not any(name.strip().isdecimal() for name in names):
        return [(str(number), move) for number, move in enumerate(moves, 1)]
    if len(set(names)) == len(names):
        return [(move.name, move) for move in moves]
    return [(f"#{number}", move) for number, move in enumerate(moves, 1)]


def read_move(typed: str, moves: Sequence[LegalMove], numbered: bool = True) -> LegalMove:
    """By its name, in any case that leaves no doubt, or by its place in the menu."""
    exact = [move for move in moves if move.name.strip() == typed]
    alike = [move for move in moves if move.name.strip().casefold() == typed.casefold()]
    listed = [move for key, move in _menu(moves) if numbered and key == typed]
    found = (exact or alike or listed) if typed else []
    if len(found) > 1:
        raise BadInput(f"{typed!r} could be any of {len(found)} moves; type one as the list has it")
    if not found:
        names = ", ".join(move.name for move in moves[:_MOST_NAMED])
        more = ", ..." if len(moves) > _MOST_NAMED else ""
        raise BadInput(f"{typed[:60]!r} is not a legal move now; choose from {names}{more}")
    return found[0]


def _list(items: Sequence[str]) -> None:
    """In lines that break only between items."""
    width = shutil.get_terminal_size().columns
    line = "Moves:"
    for item in items:
        if len(line) + len(item) + 2 > width:
            _say(line)
            line = " " * len("Moves:")
        line += f"  {item}"
    if items:
        _say(line)


def _say(line: str) -> None:
    click.echo(printable(line, " "))
