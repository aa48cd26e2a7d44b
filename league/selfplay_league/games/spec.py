"""What a game looks like from outside. The API keeps this, and never loads the game itself."""

from typing import Annotated

from pydantic import Field, JsonValue

from selfplay_league.errors import BadInput
from selfplay_league.names import unknown
from selfplay_league.records import Name, Record

Shape = tuple[Annotated[int, Field(ge=1, le=2**31)], ...]
Options = dict[str, JsonValue]


class RoleSpec(Record):
    name: Name
    seats: Annotated[tuple[int, ...], Field(min_length=1)]
    """Where this role's seats are in a lineup."""
    leaves: dict[str, Shape]
    """Every array that a seat can be shown."""
    encoding: tuple[str, ...]
    """The leaves that a new network reads."""
    actions: int
    competitive: bool
    """Whether the seats play against each other, so that one match compares them."""


class GameSpec(Record):
    name: str
    version: str
    roles: Annotated[tuple[RoleSpec, ...], Field(min_length=1)]
    bots: tuple[Name, ...]
    random_opening: int
    """How many random first moves vary a training match without changing what is best to play."""

    @property
    def seats(self) -> int:
        return sum(len(role.seats) for role in self.roles)

    def role(self, name: str | None = None) -> RoleSpec:
        """The role of that name. A game with one role needs no name."""
        roles = {role.name: role for role in self.roles}
        if not name:
            if len(roles) > 1:
                raise BadInput(f"{self.name} has the roles {', '.join(roles)}; name one")
            return self.roles[0]
        if name not in roles:
            raise BadInput(unknown("role", name, roles))
        return roles[name]
