"""What an algorithm is: how a learner acts in training, what it keeps, and how it updates."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Protocol

from pydantic import JsonValue
from torch import Tensor

from selfplay_league.core.settings import LeagueSettings
from selfplay_league.core.spec import RoleSpec
from selfplay_league.core.turns import Policy
from selfplay_league.games.adapter import Wants
from selfplay_league.games.arena import Arena
from selfplay_league.games.game import Game
from selfplay_league.networks.network import Network
from selfplay_league.play.loop import Tick
from selfplay_league.training.replicas.group import Replicas


@dataclass(frozen=True)
class AlgorithmState:
    """What outlives a part beside the network, such as an optimiser's moments or a replay buffer.

    A league's algorithm can be retuned, so an algorithm takes the entries that it knows, and
    starts afresh where one is missing. They share a file with the learner's own: see `Learner`.
    """

    tensors: Mapping[str, Tensor] = field(default_factory=dict)
    fields: Mapping[str, JsonValue] = field(default_factory=dict)

    def under(self, prefix: str) -> dict[str, Tensor]:
        """The tensors whose names start so, by the rest of their names."""
        return {
            name.removeprefix(prefix): tensor
            for name, tensor in self.tensors.items()
            if name.startswith(prefix)
        }


@dataclass(frozen=True)
class AlgorithmSetup:
    """What an algorithm is started with, anew for each part."""

    game: Game
    role: RoleSpec
    settings: LeagueSettings
    network: Network  # the learner's, which it changes in place
    state: AlgorithmState  # as the last part left it; empty in a new learner
    copies: int  # of the game, played at once
    seed: int  # differs between replicas
    replicas: Replicas = field(default_factory=Replicas)  # to call in `share` and `state` alone


class Algorithm(Protocol):
    """The part's loop decides who plays, when an update happens and when to stop."""

    wants: Wants
    """The leaves and infos that it needs of the arena, beyond what the network reads."""

    def actor(self, arena: Arena) -> Policy:
        """What acts in the learner's seats. A search may look inside the arena."""

    def record(self, tick: Tick) -> None:
        """Keep what is needed of a step. The learner's moves are those of the key `LEARNER`."""

    def can_update(self, last: bool) -> bool:
        """Whether it has kept enough. At the part's `last` chance, less may do."""

    def update(self, spent: float) -> dict[str, float]:
        """Learn, and return metrics by name. Schedules follow `spent`, which runs from 0 to 1."""

    def share(self) -> None:
        """Merge what the replicas keep beside the network. Its weights were just combined."""

    def snapshot(self) -> Network:
        """What a snapshot copies: the learner's network, or another such as its average."""

    def state(self) -> AlgorithmState:
        """Every replica is asked. The first one's is saved, and all start the next part from it."""
