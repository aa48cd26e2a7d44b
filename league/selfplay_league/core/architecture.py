"""A network's shape, as data: enough to build it again, with no torch in sight."""

from typing import Annotated, Literal, Self

from pydantic import Field, ValidationInfo, field_validator

from selfplay_league.core.errors import BadInput
from selfplay_league.core.foreign import Graph, Layers
from selfplay_league.core.records import Record
from selfplay_league.core.settings import MemoryKind, NetworkSettings, Width
from selfplay_league.core.spec import Actions, Leaf, Options, RoleSpec, describe_leaves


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


def _is_board(leaf: Leaf) -> bool:
    grid = leaf.shape[:2] if leaf.planes_last else leaf.shape[1:]
    return leaf.kind != "classes" and len(leaf.shape) == 3 and min(grid) >= 3
