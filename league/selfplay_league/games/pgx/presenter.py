"""A Pgx game as one seat may see it. Pgx has no text and no names of its own."""

import math
from functools import cache
from pkgutil import resolve_name
from string import ascii_lowercase
from typing import Any

import numpy as np
from numpy.typing import NDArray

from selfplay_league.core.exhibitions import Board
from selfplay_league.core.turns import Observation
from selfplay_league.games.pgx.arena import PgxArena
from selfplay_league.games.pgx.camera import BOARDS
from selfplay_league.games.pgx.rules import LEAF
from selfplay_league.games.presenter import Presenter

_NAMED_MOVES = {
    "kuhn_poker": ("Bet", "Pass"),
    "leduc_holdem": ("Call", "Raise", "Fold"),
}
# By name, since importing either game takes seconds.
_CHESS_TARGETS = {
    "chess": "pgx._src.games.chess:FROM_PLANE",
    "gardner_chess": "pgx.gardner_chess:TO_MAP",
}
_UNDERPROMOTIONS = "rrrbbbnnn"  # a square's first kinds of move
_RANKS = "JQK"


class PgxPresenter(Presenter):
    def __init__(self, arena: PgxArena, name: str, hides_nothing: bool) -> None:
        super().__init__(arena, hides_nothing)
        self._picture = arena.picture
        self._game = name

    @property
    def moves_are_public(self) -> bool:
        return self.hides_nothing or self._game in _NAMED_MOVES

    def _board(self, seat: int) -> Board | None:
        if self._game not in BOARDS:
            return None
        rows: Any = self._picture().view
        return Board(rows=rows, style=BOARDS[self._game], drops=self._game == "connect_four")

    def _text_and_image(self, seat: int, observation: Observation) -> tuple[str, str | None]:
        if self._game in _NAMED_MOVES:
            return _poker_text(observation[LEAF], self._game == "leduc_holdem"), None
        return super()._text_and_image(seat, observation)

    def _name(self, seat: int, move: int) -> str:
        if self._game in _NAMED_MOVES:
            return _NAMED_MOVES[self._game][move]
        if self._game in _CHESS_TARGETS:
            return _chess_move(_chess_targets(self._game), seat, move)
        if self._game in BOARDS:  # whose last move fills no cell
            return "swap" if self._game == "hex" else "pass"
        return str(move)


def _poker_text(flags: NDArray[Any], has_table: bool) -> str:
    """The flags are one's card, perhaps the table's, one's own chips and the other seat's."""
    lines = [f"Your card: {_RANKS[flags[:3].argmax()]}"]
    if has_table and flags[3:6].any():
        lines.append(f"On the table: {_RANKS[flags[3:6].argmax()]}")
    own, other = np.split(flags[6 if has_table else 3 :], 2)
    lines.append(f"Chips at your last turn: {own.argmax()} of yours, {other.argmax()} of theirs")
    return "\n".join(lines)


@cache
def _chess_targets(game: str) -> NDArray[Any]:
    """`[squares, kinds of move]`: the square that each leads to."""
    return np.asarray(resolve_name(_CHESS_TARGETS[game]))


def _chess_move(targets: NDArray[Any], seat: int, move: int) -> str:
    """Like `e2e4`. Squares count up each file, from the mover's own side."""
    width = math.isqrt(len(targets))
    origin, kind = divmod(move, targets.shape[1])
    name = ""
    for square in (origin, int(targets[origin, kind])):
        file, rank = divmod(square, width)
        name += f"{ascii_lowercase[file]}{width - rank if seat else rank + 1}"
    return name + _UNDERPROMOTIONS[kind : kind + 1]
