"""A curriculum, as far as training and the API know one. What a task is, is the game's affair."""

from collections.abc import Mapping
from pkgutil import resolve_name
from typing import Protocol

from selfplay_league.core.errors import BadInput
from selfplay_league.core.libraries import LIBRARIES
from selfplay_league.core.library import Curricula
from selfplay_league.core.spec import GameSpec


class Curriculum(Protocol):
    """Tasks to train on, tasks to be judged by, and the vectors that networks know them by."""

    @property
    def embedding(self) -> str:
        """The name of what made the vectors."""

    @property
    def weights(self) -> Mapping[str, float]:
        """Of the training tasks, in their order, by name."""

    @property
    def is_newer(self) -> bool:
        """Whether it has something that release 0.1.0 would pass over, or cannot run."""

    def check_fits(self, game: GameSpec) -> None:
        """Raise `BadInput` if the game cannot show its vectors."""

    def conditions(self, game: str) -> str:
        """A digest of all that evaluation takes from it. When that changes, ratings start again."""

    def notes(self, game: str) -> list[str]:
        """What whoever adds it to a league of this game should know."""


def read_curriculum(game: str | None, data: bytes) -> Curriculum:
    curriculum: Curriculum = resolve_name(_curricula_of(game).read)(data)
    return curriculum


def built_in_curriculum(game: str | None) -> Curriculum:
    curriculum: Curriculum = resolve_name(_curricula_of(game).built_in)
    return curriculum


def _curricula_of(game: str | None) -> Curricula:
    offered = [library.curricula for library in LIBRARIES.values() if library.curricula]
    by_game = {name: curricula for curricula in offered for name in curricula.games}
    if game not in by_game:
        raise BadInput(
            f"only {' and '.join(by_game)} take a curriculum, not {game or 'this league'}"
        )
    return by_game[game]
