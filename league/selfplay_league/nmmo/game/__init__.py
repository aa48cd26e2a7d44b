"""Neural MMO: the 2023 competition's game, a small one, and the minigames."""

import numpy as np

from selfplay_league.nmmo.game.adapter import open_adapter

__all__ = ["open_adapter"]

# nmmo's tasks call it, and numpy 2.4 has removed it.
vars(np).setdefault("in1d", np.isin)
