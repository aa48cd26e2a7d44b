"""What we know of Pgx's own games, which they do not say themselves."""

import math
from typing import NamedTuple


class PgxTraits(NamedTuple):
    twin: str | None = None  # the game of OpenSpiel whose settings a new league starts from
    hidden: bool = False  # whether a seat sees less than the state
    chance: bool = False  # whether a step draws any
    highest: float = 1  # of one seat's return
    opening: int = 0  # random first moves that vary a training match


def _board(twin: str, opening: int = 8) -> PgxTraits:
    return PgxTraits(twin, opening=opening)


_ARCADE = PgxTraits(hidden=True, chance=True, highest=math.inf)

GAMES = {
    "2048": PgxTraits("2048", chance=True, highest=math.inf),
    "animal_shogi": _board("chess", opening=4),
    "backgammon": PgxTraits("backgammon", chance=True, highest=3),
    "chess": _board("chess"),
    "connect_four": _board("connect_four"),
    "gardner_chess": _board("chess", opening=4),
    "go_9x9": _board("go"),
    "go_19x19": _board("go"),
    "hex": _board("hex"),
    "kuhn_poker": PgxTraits("kuhn_poker", hidden=True),
    "leduc_holdem": PgxTraits("leduc_poker", hidden=True),
    "minatar-asterix": _ARCADE,
    "minatar-breakout": _ARCADE,
    "minatar-freeway": _ARCADE,
    "minatar-seaquest": _ARCADE,
    "minatar-space_invaders": _ARCADE,
    "othello": _board("othello"),
    "shogi": _board("chess"),
    "sparrow_mahjong": PgxTraits("gin_rummy", hidden=True),
    "tic_tac_toe": _board("tic_tac_toe", opening=1),
}
