"""A network's shape, as data: enough to build it again, with no torch in sight."""

from typing import Annotated, Self

from pydantic import Field, ValidationInfo, field_validator

from selfplay_league.core.errors import BadInput
from selfplay_league.core.foreign import Exported, Graph, Layers
from selfplay_league.core.libraries import NETWORK_KINDS, entry_of
from selfplay_league.core.records import Name, OneOf, Record
from selfplay_league.core.settings import MemoryKind, NetworkSettings, Width
from selfplay_league.core.spec import Actions, GameSpec, Leaf, Options, RoleSpec, describe_leaves

# The kinds of leaf that get running statistics, by `network.normalise`.
_NORMALISED_KINDS = {None: ("real",), True: ("real", "unit", "pixels"), False: ()}
_AS_SET = {"hidden", "layer_norm", "options", "masks", "memory", "memory_width"}


class Architecture(Record):
    family: Annotated[str, OneOf(("standard", *NETWORK_KINDS, "foreign"))] = "standard"
    inputs: Annotated[dict[str, Leaf], Field(min_length=1, max_length=256)]
    """The encoding: the observation leaves that the network was trained on."""
    normalised: tuple[str, ...] = ()
    actions: Actions
    hidden: Annotated[tuple[Width, ...], Field(max_length=16)]
    channels: Annotated[tuple[Width, ...], Field(max_length=16)]
    """Empty in an MLP."""
    layer_norm: bool = Field(default=False, exclude_if=lambda is_on: not is_on)
    module: str | None = None
    """The name of a plugin's network, which takes the place of `hidden` and `channels`."""
    options: Options = Field(default={})
    masks: Annotated[tuple[Name, ...], Field(max_length=16)] = Field(
        default=(), exclude_if=lambda masks: not masks
    )
    """The names of the rules for options that it never takes."""
    memory: MemoryKind = "none"
    memory_width: Width = 64
    embedding: Annotated[str, Field(max_length=300)] | None = None
    """What made the task vectors that it learned from, if that is known."""
    foreign: Layers | Graph | Exported | None = Field(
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

    @property
    def is_newer(self) -> bool:
        """Whether it has something that release 0.1.0 would pass over, or cannot read."""
        is_export = isinstance(self.foreign, Exported)
        has_own_options = self.options and self.family in NETWORK_KINDS
        return is_export or bool(self.masks or self.layer_norm or has_own_options)

    @property
    def has_critic(self) -> bool:
        """One without gives values of zero."""
        match self.foreign:
            case Layers(critic=None) | Graph() | Exported(has_critic=False):
                return False
        return True

    @classmethod
    def choose(cls, game: GameSpec, role: RoleSpec, settings: NetworkSettings) -> Self:
        """That of a new network, as the settings describe it."""
        inputs = {name: role.leaves[name] for name in role.encoding}
        if family := _library_family(game, settings):
            return cls(
                family=family,
                inputs=inputs,
                actions=role.actions,
                channels=(),
                embedding=game.embedding,
                **settings.model_dump(include=_AS_SET),
            )
        has_board = any(map(_is_board, inputs.values()))
        if settings.kind == "conv" and not has_board:
            raise BadInput(
                "network.kind = 'conv' needs an observation shaped like a board or an image, "
                f"but the game's is {describe_leaves(inputs)}; use 'auto' or 'mlp'"
            )
        kinds = _NORMALISED_KINDS[settings.normalise]
        return cls(
            inputs=inputs,
            normalised=tuple(name for name, leaf in inputs.items() if leaf.kind in kinds),
            actions=role.actions,
            channels=settings.channels if has_board and settings.kind != "mlp" else (),
            embedding=game.embedding,
            module=settings.module,
            **settings.model_dump(include=_AS_SET),
        )


def _library_family(game: GameSpec, settings: NetworkSettings) -> str | None:
    """The network of the game's own library that the settings mean, if they mean one."""
    own = entry_of(game.name).networks
    if settings.kind in NETWORK_KINDS and settings.kind not in own:
        owner = NETWORK_KINDS[settings.kind].title
        raise BadInput(f"network.kind = {settings.kind!r} is only for {owner}; use 'auto'")
    if settings.module:
        return None
    if settings.kind == "auto":
        return next(iter(own), None)
    return settings.kind if settings.kind in own else None


def _is_board(leaf: Leaf) -> bool:
    grid = leaf.shape[:2] if leaf.planes_last else leaf.shape[1:]
    return leaf.kind != "classes" and len(leaf.shape) == 3 and min(grid) >= 3
