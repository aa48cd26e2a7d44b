"""An OpenSpiel state as a board, or else as the game's own text."""

from collections.abc import Mapping
from typing import Any

from selfplay_league.core.exhibitions import BoardStyle
from selfplay_league.games.pictures import Picture

# Their text is a row to a line, of `x` for the first seat, `o` for the second, and `.`.
BOARDS: dict[str, BoardStyle] = {"connect_four": "discs", "tic_tac_toe": "marks"}


def name_moves(state: Any, moves: Mapping[int, int], seat_names: tuple[str, ...]) -> str:
    """Before they are made, since a move's name may depend on the state, as in chess."""
    return ", ".join(
        f"{seat_names[seat]}: {state.action_to_string(seat, move)}" for seat, move in moves.items()
    )


def picture_of(state: Any, caption: str) -> Picture:
    if style := BOARDS.get(state.get_game().get_type().short_name):
        return Picture("board", list(str(state).split()), caption, style)
    return Picture("text", str(state), caption)
