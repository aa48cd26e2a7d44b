"""What a game library's adapter must offer."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import IO, Any, Protocol

import numpy as np
from numpy.typing import NDArray

from selfplay_league.core.curriculum import Curriculum
from selfplay_league.core.errors import BadInput
from selfplay_league.core.names import unknown
from selfplay_league.core.spec import GameSpec, Mode, Spaces
from selfplay_league.core.turns import ActionRules, Observation, Policy
from selfplay_league.games.arena import Arena
from selfplay_league.games.presenter import Presenter
from selfplay_league.games.translator import Mover, Translator
from selfplay_league.games.tree import GameTree


@dataclass(frozen=True)
class Wants:
    """What the user of an arena needs of it."""

    leaves: Collection[str] = ()  # an adapter need compute no others
    infos: bool = False
    fresh: bool = False  # a new copy of the game for every match
    mode: Mode = "pvp"
    task_weights: Sequence[float] | None = None  # in training, in place of the curriculum's own
    task: str | None = None  # for every seat
    replay: IO[bytes] | None = None  # takes one match, if the game has a format for that
    prefers_text: bool = False  # in a replay of a game that can also draw images


class Adapter(Protocol):
    version: str
    seats: Mapping[str, Spaces]
    """By name, in the order of a lineup. Without the seat leaf, which the roles decide."""
    knows_seat: bool = False
    """Whether the encoding already shows each seat the game from its own side."""
    competitive: bool | None = None
    """Whether seats play against each other, if the game says."""
    bots: tuple[str, ...] = ()
    bots_help: str = ""
    """What a refusal of a bot's name ends with."""
    random_opening: int = 0
    teams: tuple[tuple[str, ...], ...] = ()
    score: str = "return"
    """What is rated, unless the league says otherwise."""
    late_rewards: bool = True
    copies: int = 512
    """How many matches are worth playing at once, where no league says."""
    curriculum: Curriculum | None = None
    """None in a game without tasks."""
    action_rules: ActionRules = ActionRules()
    spreads: bool = True
    """Whether `play.processes` has any effect."""
    unseeded: str | None = None
    """Why a seed does not decide a rated match, if that is known without playing."""
    why_unsearchable: str | None = "its states cannot be copied"
    """None in a game of turns with perfect information, whose arena is `Searchable`."""
    hides_nothing: bool = False
    """Whether it is known that every seat may see the whole game, and every move."""
    notes: tuple[str, ...] = ()
    """What else users should know of how the game is played, a sentence each."""

    def arena(self, spec: GameSpec, copies: int, wants: Wants) -> Arena: ...

    def check(self, spec: GameSpec) -> None:
        """Raise now what the league's options would raise only once a job used them."""
        return

    def has_bot(self, name: str) -> bool:
        """A league may choose others than the `bots` that it has by default."""
        return name in self.bots

    def bot(self, name: str, arena: Arena) -> Policy:
        """One that it has, which may look inside the arena."""
        raise BadInput(unknown("bot", name, self.bots))

    def tree(self) -> GameTree | None:
        """The whole game, if it can be walked and is small."""
        return None

    def presenter(self, arena: Arena, hides_nothing: bool) -> Presenter:
        """What shows one of its arenas to a person who plays in it."""
        return Presenter(arena, hides_nothing)

    def observation(self, seat: int, leaves: Observation, legal: NDArray[np.bool_]) -> Any:
        """One seat's leaves, in the form that the game itself gives them."""

    def action(self, seat: int, action: Any) -> NDArray[np.float32]:
        """An action in the game's own form, as a row."""

    def translator(self, seat: int, spaces: Spaces) -> Translator:
        """For a network with these spaces, which are not the seat's if it had other options."""

    def mover(self, observation: Any, seat: int) -> Mover | None:
        """If the observation is a state that says who decides. `seat` is whom the user named."""
        return None
