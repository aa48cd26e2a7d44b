"""Neural MMO: the 2023 competition's game, a small one, and the minigames."""

import numpy as np

# nmmo's tasks call it, and numpy 2.4 has removed it.
vars(np).setdefault("in1d", np.isin)
