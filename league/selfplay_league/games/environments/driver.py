"""One environment, whatever its library, in the one form that the arena reads."""

from collections.abc import Collection, Hashable, Mapping
from typing import Any, NamedTuple, Protocol

from selfplay_league.core.errors import BadInput

Agent = Hashable

ONLY_SEAT = "player"  # its name, in a game that has one
SEEDS = 2**31  # `np.random.seed`, which many games call, takes no larger seed
# What Gymnasium's two calls return.
RESET = ("observation", "info")
STEP = ("observation", "reward", "terminated", "truncated", "info")


class Frame(NamedTuple):
    """An environment after a reset or a step. Its match is over when nobody acts."""

    acting: Collection[Agent]
    observations: Mapping[Agent, Any]  # of those who act, and of those who ended if it has them
    infos: Mapping[Agent, Any]
    rewards: Mapping[Agent, Any] = {}
    terminated: Collection[Agent] = ()
    truncated: Collection[Agent] = ()


class Driver(Protocol):
    env: Any
    spaces: Mapping[Agent, tuple[Any, Any]]
    """Each possible agent's observation space and action space."""

    def reset(self, seed: int) -> Frame: ...

    def step(self, actions: Mapping[Agent, Any]) -> Frame: ...


class Departures:
    """Many games leave an agent that has ended among the living.

    It acts again only if it has been away in between, as when it is revived.
    """

    def __init__(self) -> None:
        self._lingering: set[Agent] = set()

    def acting(self, present: Collection[Agent], ended: Collection[Agent]) -> list[Agent]:
        self._lingering = self._lingering.union(ended).intersection(present)
        return [agent for agent in present if agent not in self._lingering]


def close_env(env: Any) -> None:
    getattr(env, "close", lambda: None)()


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
