"""What a checkpoint says about itself, and whether that fits a game."""

from typing import Annotated, Literal, Self

from pydantic import Field, ValidationInfo, field_validator

from selfplay_league.checkpoints.foreign import Graph, Layers
from selfplay_league.errors import BadInput
from selfplay_league.games.spec import Actions, GameSpec, Leaf, Options, RoleSpec, describe_leaves
from selfplay_league.records import Record, Stored
from selfplay_league.settings import MemoryKind, NetworkSettings, Width

# Stored in snapshots' notes, and found there by its text: a new wording needs a migration.
UNKNOWN_EMBEDDING = (
    "the file does not say what made its task vectors, so this league's ({}) may not be those "
    "that it learned; an admin can give it those, with `selfplay curriculum import` and `add`"
)


class Architecture(Record):
    family: Literal["standard", "nmmo", "starter_kit", "foreign"] = "standard"
    inputs: Annotated[dict[str, Leaf], Field(min_length=1, max_length=256)]
    """The encoding: the observation leaves that the network was trained on."""
    normalised: tuple[str, ...] = ()
    actions: Actions
    hidden: Annotated[tuple[Width, ...], Field(max_length=16)]
    channels: Annotated[tuple[Width, ...], Field(max_length=16)]
    """Empty in an MLP."""
    module: str | None = None
    """The name of a plugin's network, which takes the place of `hidden` and `channels`."""
    options: Options = Field(default={})
    memory: MemoryKind = "none"
    memory_width: Width = 64
    embedding: Annotated[str, Field(max_length=300)] | None = None
    """What made the task vectors that it learned from, if that is known."""
    foreign: Layers | Graph | None = Field(
        default=None, discriminator="kind", exclude_if=lambda value: value is None
    )
    """Another library's network, which takes the place of `hidden` and `channels`."""

    @field_validator("hidden")
    @classmethod
    def _has_a_layer(cls, hidden: tuple[int, ...], known: ValidationInfo) -> tuple[int, ...]:
        if not hidden and known.data.get("family") != "foreign":
            raise ValueError("it needs at least one layer")
        return hidden

    @property
    def why_untrainable(self) -> str | None:
        """None if a learner can start from such a network."""
        return self.foreign.why_untrainable if self.foreign else None

    @classmethod
    def choose(
        cls, role: RoleSpec, settings: NetworkSettings, embedding: str | None = None
    ) -> Self:
        inputs = {name: role.leaves[name] for name in role.encoding}
        is_nmmo = role.actions.is_nmmo
        if settings.kind in ("nmmo", "starter_kit") and not is_nmmo:
            raise BadInput(f"network.kind = {settings.kind!r} is only for Neural MMO; use 'auto'")
        if is_nmmo and settings.kind not in ("mlp", "conv") and not settings.module:
            return cls(
                family="starter_kit" if settings.kind == "starter_kit" else "nmmo",
                inputs=inputs,
                actions=role.actions,
                channels=(),
                embedding=embedding,
                **settings.model_dump(include={"hidden", "memory", "memory_width"}),
            )
        has_board = any(map(_is_board, inputs.values()))
        if settings.kind == "conv" and not has_board:
            raise BadInput(
                "network.kind = 'conv' needs an observation shaped like a board or an image, "
                f"but the game's is {describe_leaves(inputs)}; use 'auto' or 'mlp'"
            )
        normalises = {None: ("real",), True: ("real", "unit", "pixels"), False: ()}
        return cls(
            inputs=inputs,
            normalised=tuple(n for n in inputs if inputs[n].kind in normalises[settings.normalise]),
            actions=role.actions,
            channels=settings.channels if has_board and settings.kind != "mlp" else (),
            embedding=embedding,
            **settings.model_dump(
                include={"hidden", "module", "options", "memory", "memory_width"}
            ),
        )


class Manifest(Stored):
    """Holds no name and no time, so the same weights always make the same bytes."""

    game: Annotated[str, Field(max_length=200)]
    architecture: Architecture

    def check_fits(self, game: GameSpec, role: RoleSpec) -> list[str]:
        """Raise `BadInput` if it cannot play this role, and return what its owner should know."""
        network = self.architecture
        origin = "" if self.game == game.name else f" (it was trained on {self.game!r})"
        target = game.name if len(game.roles) == 1 else f"the role {role.name} of {game.name}"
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


def _form(leaf: Leaf | None) -> object:
    """How a network scales its numbers is its own affair."""
    return leaf and (leaf.shape, leaf.classes, leaf.kind == "classes", leaf.planes_last)


def _is_board(leaf: Leaf) -> bool:
    grid = leaf.shape[:2] if leaf.planes_last else leaf.shape[1:]
    return leaf.kind != "classes" and len(leaf.shape) == 3 and min(grid) >= 3
