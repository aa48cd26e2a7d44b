"""What the mover sees of a Pgx game, as a board or as text."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from selfplay_league.core.exhibitions import BoardStyle
from selfplay_league.games.pictures import Picture

# Their first two planes are the mover's stones and the other seat's.
BOARDS: dict[str, BoardStyle] = {
    "connect_four": "discs",
    "go_9x9": "discs",
    "go_19x19": "discs",
    "hex": "discs",
    "othello": "discs",
    "tic_tac_toe": "marks",
}
_CHESSMEN = "PNBRQK"  # by plane: the mover's, and then the other seat's


def picture_of(name: str | None, observation: NDArray[Any], mover: int, caption: str) -> Picture:
    if name in BOARDS:
        rows = _cells(observation, "ox" if mover else "xo")
        return Picture("board", ["".join(row) for row in rows], caption, BOARDS[name])
    if name in ("chess", "gardner_chess"):
        symbols = _CHESSMEN + _CHESSMEN.lower()
        if mover:  # who sees the board from the far side
            rows = _cells(observation[::-1], symbols.swapcase())
        else:
            rows = _cells(observation, symbols)
    elif name == "2048":
        tiles = observation.argmax(axis=2).tolist()
        rows = [[f"{2**power if power else '.':>5}" for power in row] for row in tiles]
    elif name and name.startswith("minatar-"):
        rows = _cells(observation, "0123456789"[: observation.shape[2]])
    else:
        with np.printoptions(precision=3, suppress=True, threshold=200):
            return Picture("text", str(observation * 1), caption)
    return Picture("text", "\n".join(" ".join(row) for row in rows), caption)


def _cells(planes: NDArray[Any], symbols: str) -> list[list[str]]:
    """In each cell, the symbol of the first plane that holds something there, or else a dot."""
    held = planes[:, :, : len(symbols)] > 0
    rows: list[list[str]] = np.where(
        held.any(axis=2), np.array(list(symbols))[held.argmax(axis=2)], "."
    ).tolist()
    return rows
