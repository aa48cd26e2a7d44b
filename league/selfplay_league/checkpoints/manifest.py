"""What a checkpoint says about itself, and whether that fits a game."""

from typing import Annotated, Literal, Self

from pydantic import Field

from selfplay_league.errors import BadInput
from selfplay_league.games.spec import GameSpec, RoleSpec, Shape
from selfplay_league.records import Record
from selfplay_league.settings import NetworkSettings, Width


def is_board(shape: tuple[int, ...]) -> bool:
    """Whether a leaf reads as (planes, rows, columns)."""
    return len(shape) == 3 and min(shape[1:]) >= 3


class Architecture(Record):
    inputs: Annotated[dict[str, Shape], Field(min_length=1, max_length=256)]
    """The encoding: the observation leaves that the network was trained on."""
    actions: Annotated[int, Field(ge=1, le=2**31)]
    hidden: Annotated[tuple[Width, ...], Field(min_length=1, max_length=16)]
    channels: Annotated[tuple[Width, ...], Field(max_length=16)]
    """Empty in an MLP."""

    @classmethod
    def choose(cls, role: RoleSpec, settings: NetworkSettings) -> Self:
        inputs = {leaf: role.leaves[leaf] for leaf in role.encoding}
        has_board = any(map(is_board, inputs.values()))
        if settings.kind == "conv" and not has_board:
            raise BadInput(
                "network.kind = 'conv' needs an observation shaped (planes, rows, columns), "
                f"but the game's is {_shapes(inputs)}; use 'auto' or 'mlp'"
            )
        channels = settings.channels if has_board and settings.kind != "mlp" else ()
        return cls(inputs=inputs, actions=role.actions, hidden=settings.hidden, channels=channels)


class Manifest(Record):
    """Holds no name and no time, so the same weights always make the same bytes."""

    format: Literal[1] = 1
    game: Annotated[str, Field(max_length=200)]
    architecture: Architecture

    def check_fits(self, game: GameSpec, role: RoleSpec) -> None:
        network = self.architecture
        origin = "" if self.game == game.name else f" (it was trained on {self.game!r})"
        if any(role.leaves.get(leaf) != shape for leaf, shape in network.inputs.items()):
            raise BadInput(
                f"the network reads {_shapes(network.inputs)}{origin}, "
                f"but {game.name} shows {_shapes(role.leaves)}"
            )
        if network.actions != role.actions:
            raise BadInput(
                f"the network has {network.actions} actions{origin}, "
                f"but {game.name} has {role.actions}"
            )


def _shapes(leaves: dict[str, Shape]) -> str:
    return ", ".join(f"{leaf} {list(shape)}" for leaf, shape in leaves.items())
