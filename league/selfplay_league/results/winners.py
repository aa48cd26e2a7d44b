"""The ways in which a pairwise table says who won."""

from selfplay_league.core.errors import BadInput
from selfplay_league.results.columns import Side, word
from selfplay_league.results.table import Row

_DRAWS = ("draw", "drawn", "tie", "tied", "d", "=", "½", "1/2", "0.5", "½-½", "1/2-1/2", "0.5-0.5")
_ANYWHERE = {"1-0": 1.0, "0-1": 0.0, "tie(bothbad)": 0.5} | dict.fromkeys(_DRAWS, 0.5)
# Under `winner`, a 0 might be the first player, the second or neither.
_AS_RESULT = dict.fromkeys(("1", "1.0", "w", "win", "won"), 1.0) | dict.fromkeys(
    ("0", "0.0", "-1", "l", "loss", "lose", "lost"), 0.0
)
_PLAIN = str.maketrans({" ": "", ",": ".", ":": "-", "\u2013": "-", "\u2212": "-"})


def first_players_points(
    header: Row, row: Row, column: int, sides: tuple[Side, Side], names: set[str]
) -> float:
    """1, 0.5 or 0. `names` are the words of all the table's players."""
    cell = row.cell(column)
    players = [row.cell(side.player) for side in sides]
    if cell and cell in players:
        return float(cell == players[0])
    if cell and cell.casefold() in (folded := [player.casefold() for player in players]):
        return float(cell.casefold() == folded[0])

    plain, is_result = cell.lower().translate(_PLAIN), word(header.cell(column)) != "winner"
    # Another row's player is a slip of the pen here, even if it is called `a` or `d`.
    if plain in _ANYWHERE and not (plain.isalpha() and plain in names):
        return _ANYWHERE[plain]
    if is_result and plain in _AS_RESULT:
        return _AS_RESULT[plain]
    if word(cell) and word(cell) not in names and not (is_result and plain.isdigit()):
        for side, points in zip(sides, (1.0, 0.0), strict=True):
            if word(cell) in (side.word, word(header.cell(side.player))):
                return points
    raise BadInput(
        f"{row.where}: the {header.cell(column)!r} cell must be {players[0][:40]!r}, "
        f"{players[1][:40]!r} or 'draw', not {cell[:40]!r}"
    )
