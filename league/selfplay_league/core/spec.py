"""What a game looks like from outside. The API keeps this, and never loads the game itself."""

import json
from typing import Annotated, Literal

from pydantic import AfterValidator, Field, JsonValue

from selfplay_league.core.errors import BadInput
from selfplay_league.core.names import unknown
from selfplay_league.core.records import Name, Record

Size = Annotated[int, Field(ge=1, le=2**31)]


def _storable(options: dict[str, JsonValue]) -> dict[str, JsonValue]:
    try:
        json.dumps(options, allow_nan=False)
    except ValueError:
        raise ValueError("numbers must be finite") from None
    return options


Options = Annotated[dict[str, JsonValue], AfterValidator(_storable)]

# What a match is for: learning, or judging policies that share it, or one that has it to itself.
Mode = Literal["training", "pvp", "pve"]

UNVERSIONED = "unversioned"
SEAT = "seat"  # the leaf that tells a policy which seat it has


class Leaf(Record):
    """One array of an observation."""

    shape: tuple[Size, ...]
    dtype: str = "float32"
    kind: Literal["unit", "real", "pixels", "classes"] = "unit"
    """Numbers about as large as 1, numbers of any size, 0 to 255, or a class for each element."""
    classes: tuple[tuple[int, Size], ...] = ()
    """Each element's first class, and how many it has."""
    planes_last: bool = False
    """Whether a board or an image is (rows, columns, planes)."""

    def __str__(self) -> str:
        counts = [count for _, count in self.classes]
        if counts and not self.shape:
            return f"one of {counts[0]} classes"
        return f"{list(self.shape)} of {counts} classes" if counts else str(list(self.shape))


class Actions(Record):
    """An action is one row: an index for each choice, and then a number for each range."""

    choices: Annotated[tuple[Size, ...], Field(max_length=10_000)] = ()
    ranges: Annotated[tuple[tuple[float | None, float | None], ...], Field(max_length=10_000)] = ()
    """Lowest and highest values; null where there is no bound."""
    labels: Annotated[tuple[str, ...], Field(max_length=10_000)] = ()
    """The choices' names, like `Move.Direction`, in games whose networks go by them."""

    @property
    def width(self) -> int:
        return len(self.choices) + len(self.ranges)

    @property
    def is_one_choice(self) -> bool:
        return len(self.choices) == 1 and not self.ranges

    def __str__(self) -> str:
        parts = [f"choices among {list(self.choices)}"] if self.choices else []
        if self.ranges:
            spans = sorted({f"{low} to {high}" for low, high in self.ranges})
            parts.append(f"{len(self.ranges)} numbers from {', '.join(spans)}")
        return " and ".join(parts)


class Spaces(Record):
    """What one seat is shown, and what it may do."""

    leaves: dict[str, Leaf]
    encoding: tuple[str, ...]
    """The leaves that a new network reads."""
    actions: Actions


class RoleSpec(Spaces):
    name: Name
    seats: Annotated[tuple[int, ...], Field(min_length=1)]
    """Where this role's seats are in a lineup."""
    sides: tuple[tuple[int, ...], ...]
    """Those seats, grouped by team. One in no team is a side by itself."""
    competitive: bool
    """Whether the sides play against each other, so that one match compares them."""
    bots: tuple[Name, ...]


class GameSpec(Record):
    name: str
    version: str
    seat_names: tuple[str, ...]
    roles: Annotated[tuple[RoleSpec, ...], Field(min_length=1)]
    random_opening: int
    """How many random first moves vary a training match without changing what is best to play."""
    late_rewards: bool = True
    """Whether a seat may be paid after its own play has ended."""
    roles_cooperate: bool = False
    """Whether it has several roles, and pays all their seats alike."""
    embedding: str | None = None
    """What made the task vectors, in a game that takes a curriculum."""
    searchable: bool | None = None
    """Whether a search can copy and step its states. Null if release 0.1.0 described it."""
    why_unsearchable: str | None = None

    @property
    def seats(self) -> int:
        return len(self.seat_names)

    def role(self, name: str | None = None) -> RoleSpec:
        """The role of that name. A game with one role needs no name."""
        roles = {role.name: role for role in self.roles}
        if not name:
            if len(roles) > 1:
                raise BadInput(
                    f"{self.name} has the roles {', '.join(roles)}; "
                    "name one as `role`, or with --role"
                )
            return self.roles[0]
        if name not in roles:
            raise BadInput(unknown("role", name, roles))
        return roles[name]

    def role_of(self, seat: int) -> RoleSpec:
        return next(role for role in self.roles if seat in role.seats)


def describe_leaves(leaves: dict[str, Leaf]) -> str:
    return ", ".join(f"{name} {leaf}" for name, leaf in leaves.items())
