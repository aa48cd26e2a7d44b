"""Reading any pickle as data. Nothing that it names is imported or called."""

from selfplay_league.checkpoints.pickles.inert import Call, Named
from selfplay_league.checkpoints.pickles.reading import Reading, read_pickle

__all__ = ["Call", "Named", "Reading", "read_pickle"]
