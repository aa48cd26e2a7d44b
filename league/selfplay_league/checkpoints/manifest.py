"""What a checkpoint says about itself, and whether that fits a game."""

from typing import Annotated, Literal, Self

from pydantic import Field

from selfplay_league.core.architecture import Architecture
from selfplay_league.core.errors import BadInput
from selfplay_league.core.plays import SAMPLING, Plays, simulations_of
from selfplay_league.core.records import Stored
from selfplay_league.core.searching import check_can_search
from selfplay_league.core.spec import GameSpec, Leaf, RoleSpec, describe_leaves

# Stored in snapshots' notes, and found there by its text: a new wording needs a migration.
UNKNOWN_EMBEDDING = (
    "the file does not say what made its task vectors, so this league's ({}) may not be those "
    "that it learned; an admin can give it those, with `selfplay curriculum import` and `add`"
)


class Manifest(Stored):
    """Holds no name and no time, so the same weights always make the same bytes."""

    newest_format = 2

    format: Literal[1, 2] = 1  # type: ignore[assignment]
    game: Annotated[str, Field(max_length=200)]
    architecture: Architecture
    plays: Plays = Field(default=SAMPLING, exclude_if=lambda plays: plays == SAMPLING)

    @classmethod
    def of(cls, game: str, architecture: Architecture, plays: str) -> Self:
        format = format_for(architecture, plays)
        return cls(format=format, game=game, architecture=architecture, plays=plays)

    def check_fits(self, game: GameSpec, role: RoleSpec) -> list[str]:
        """Raise `BadInput` if it cannot play this role, and return what its owner should know."""
        network = self.architecture
        origin = "" if self.game == game.name else f" (it was trained on {self.game!r})"
        target = role_in_words(game, role)
        if any(
            _form(role.leaves.get(name)) != _form(leaf) for name, leaf in network.inputs.items()
        ):
            raise BadInput(
                f"the network reads {describe_leaves(network.inputs)}{origin}, "
                f"but {target} shows {describe_leaves(role.leaves)}"
            )
        if network.actions != role.actions:
            raise BadInput(
                f"the network's actions are {network.actions}{origin}, "
                f"but those of {target} are {role.actions}"
            )
        if simulations_of(self.plays):
            check_can_search(game, network, f"playing by `{self.plays}`")
        notes = []
        if origin:
            notes.append(f"trained on {self.game!r}, whose observations and actions fit this game")
        if game.embedding and not network.embedding:
            notes.append(UNKNOWN_EMBEDDING.format(game.embedding))
        elif game.embedding not in (None, network.embedding):
            raise BadInput(
                f"the network learned from the task embedding {network.embedding!r}, but this "
                f"league's is {game.embedding!r}; post it to a league that has its curriculum"
            )
        return notes


def role_in_words(game: GameSpec, role: RoleSpec) -> str:
    return game.name if len(game.roles) == 1 else f"the role {role.name} of {game.name}"


def format_for(architecture: Architecture, plays: str) -> Literal[1, 2]:
    """Release 0.1.0 reads format 1 alone, and would sample, unmasked, from whatever it read."""
    return 2 if plays != SAMPLING or architecture.is_newer else 1


def _form(leaf: Leaf | None) -> object:
    """How a network scales its numbers is its own affair."""
    return leaf and (leaf.shape, leaf.classes, leaf.kind == "classes", leaf.planes_last)
