"""Showing a match to a person who plays in it. Unlike a replay, it shows one seat's view."""

import sys
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from selfplay_league.core.exhibitions import LONGEST_TEXT, Board, LegalMove, SeatView, column_name
from selfplay_league.core.faults import blamed
from selfplay_league.core.turns import Observation
from selfplay_league.games.arena import Arena, Inspectable
from selfplay_league.games.pictures import Pictured

_MOST_NUMBERS = 2000  # of one array, beyond which only its corners are shown


class Presenter:
    """Of an arena's first copy. This one serves any game, and a library's own knows more."""

    def __init__(self, arena: Arena, hides_nothing: bool) -> None:
        self.hides_nothing = hides_nothing
        self._arena = arena

    @property
    def moves_are_public(self) -> bool:
        return self.hides_nothing

    def view(self, seat: int, observation: Observation) -> SeatView:
        """`observation` is the last that the seat was shown."""
        if board := self._board(seat):
            return SeatView(board=board)
        text, image = self._text_and_image(seat, observation)
        return SeatView(text=text.replace("\0", "")[:LONGEST_TEXT], image=image)

    def moves(self, seat: int, ids: Sequence[int]) -> list[LegalMove]:
        """Before one of them is made, since a name may depend on the state."""
        board = self._board(seat)
        return [
            (board and _on_board(board, id)) or LegalMove(id=id, name=self._name(seat, id)[:200])
            for id in ids
        ]

    def _board(self, seat: int) -> Board | None:
        return None

    def _text_and_image(self, seat: int, observation: Observation) -> tuple[str, str | None]:
        """What a game draws may show what is hidden from the seat."""
        if not (self.hides_nothing and isinstance(self._arena, Pictured)):
            return observation_text(observation), None
        picture = self._arena.picture()
        if picture.kind == "image":
            return observation_text(observation), str(picture.view)
        return str(picture.view), None

    def _name(self, seat: int, move: int) -> str:
        """By the convention of Gymnasium's Atari games."""
        game: Any = self._arena.game_object() if isinstance(self._arena, Inspectable) else None
        if not hasattr(game, "get_action_meanings"):
            return str(move)
        with blamed(f"the name of move {move}, from `get_action_meanings`"):
            return str(game.get_action_meanings()[move])


def _on_board(board: Board, move: int) -> LegalMove | None:
    """Columns are named from `1` where pieces fall, and cells from `a1` at the top left."""
    if board.drops:
        lowest = max(row for row, marks in enumerate(board.rows) if marks[move] == ".")
        return LegalMove(id=move, name=str(move + 1), cell=(lowest, move))
    row, column = divmod(move, len(board.rows[0]))
    if row >= len(board.rows):
        return None
    return LegalMove(id=move, name=f"{column_name(column)}{row + 1}", cell=(row, column))


def observation_text(observation: Observation) -> str:
    parts = []
    for name, leaf in observation.items():
        text = _array_text(leaf)
        parts.append(f"{name}:\n{text}" if "\n" in text else f"{name}: {text}")
    return "\n".join(parts)


def _array_text(leaf: NDArray[Any]) -> str:
    numbers = np.asarray(leaf) * 1  # flags as 0 and 1
    if numbers.ndim == 3 and numbers.shape[2] < min(numbers.shape[:2]):
        numbers = np.moveaxis(numbers, 2, 0)  # a board, plane by plane
    width = 100 if numbers.ndim < 2 else sys.maxsize
    return np.array2string(
        numbers, width, precision=3, suppress_small=True, threshold=_MOST_NUMBERS
    )
