"""Which seats a network can take. Its file names a game, but neither the options nor the role."""

from dataclasses import dataclass
from typing import NamedTuple, Self

from selfplay_league.checkpoints.manifest import Manifest
from selfplay_league.core.errors import BadInput
from selfplay_league.core.names import unknown
from selfplay_league.core.spec import SEAT, GameSpec, RoleSpec
from selfplay_league.games.translator import NEEDS_OPTIONS, Mover


class Seat(NamedTuple):
    place: int  # in the lineup
    column: int  # among its role's seats


@dataclass(frozen=True)
class Seats:
    roles: tuple[RoleSpec, ...]
    """Those of the opened game that the network may have played."""
    names: tuple[str, ...]
    """Of all the game's seats. Empty if the network shows that its league had other options."""
    count: int | None
    """How many seats the network tells apart, if it reads the seat leaf."""

    @classmethod
    def find(cls, manifest: Manifest, game: GameSpec, role: str | None, is_stated: bool) -> Self:
        """With `is_stated`, the game has its league's options, and so the network must fit it."""
        roles = (game.role(role),) if role else game.roles
        game = game.model_copy(update={"embedding": None})  # the user's game brings its own tasks
        fitting = []
        faults = []
        for each in roles:
            try:
                manifest.check_fits(game, each)
                fitting.append(each)
            except BadInput as fault:
                faults.append(fault)
        if is_stated and not fitting:
            raise faults[0]
        leaf = manifest.architecture.inputs.get(SEAT)
        count = sum(count for _, count in leaf.classes) if leaf else None
        return cls(tuple(fitting or roles), game.seat_names if fitting else (), count)

    def named(self, name: str) -> Seat:
        if not self.names:
            raise BadInput(
                f"the game's seats are not known by name, since its league had other options "
                f"or roles than the usual ones; give the seat's number, or {NEEDS_OPTIONS}"
            )
        own = {
            self.names[place]: Seat(place, column)
            for role in self.roles
            for column, place in enumerate(role.seats)
        }
        if name in self.names and name not in own:
            raise BadInput(f"the policy plays {', '.join(own):.200}, and not {name}")
        if name not in own:
            raise BadInput(unknown("seat", name, own))
        return own[name]

    def numbered(self, column: int) -> Seat:
        role = max(self.roles, key=lambda role: len(role.seats))
        count = len(role.seats) if self.names else self.count
        if count is not None and column >= count:
            raise BadInput(
                f"`seat` counts the seats of the policy's own role from 0, and that has {count}, "
                f"so none is {column}; if its league had more, {NEEDS_OPTIONS}"
            )
        return Seat(role.seats[column] if self.names else column, column)

    def of_mover(self, mover: Mover) -> Seat:
        if mover.seats == len(self.names):
            return self.named(self.names[mover.seat])
        if self.count not in (None, mover.seats):
            raise BadInput(
                f"the network tells {self.count} seats apart, but the state's game has "
                f"{mover.seats}; if its league had several roles, give the league file as `game`"
            )
        return Seat(mover.seat, mover.seat)
