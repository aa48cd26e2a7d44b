"""One environment, whatever its library, in the one form that the arena reads."""

from collections.abc import Collection, Hashable, Mapping
from typing import Any, NamedTuple, Protocol

from selfplay_league.errors import BadInput

Agent = Hashable


class Frame(NamedTuple):
    """An environment after a reset or a step. Its match is over when nobody acts."""

    acting: Collection[Agent]
    observations: Mapping[Agent, Any]  # of those who act, and of those truncated if it has them
    infos: Mapping[Agent, Any]
    rewards: Mapping[Agent, Any] = {}
    terminated: Collection[Agent] = ()
    truncated: Collection[Agent] = ()


class Driver(Protocol):
    env: Any
    spaces: Mapping[Agent, tuple[Any, Any]]
    """Each possible agent's observation space and action space."""
    turn_based: bool

    def reset(self, seed: int) -> Frame: ...

    def step(self, actions: Mapping[Agent, Any]) -> Frame: ...


def unpack(returned: Any, call: str, *names: str) -> tuple[Any, ...]:
    if not (isinstance(returned, tuple | list) and len(returned) == len(names)):
        found = f"{len(returned)} values" if isinstance(returned, tuple) else f"{returned!r:.60}"
        raise BadInput(f"{call} should return ({', '.join(names)}), but returned {found}")
    return tuple(returned)


def by_agent(values: Any, what: str) -> Mapping[Agent, Any]:
    if not isinstance(values, Mapping):
        raise BadInput(f"the {what} should be a dict by agent, but are {values!r:.60}")
    return values


def flagged(flags: Any, what: str) -> list[Agent]:
    return [agent for agent, flag in by_agent(flags, what).items() if flag]


RESET = ("observation", "info")
STEP = ("observation", "reward", "terminated", "truncated", "info")
