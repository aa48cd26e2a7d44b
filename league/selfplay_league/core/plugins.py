"""Users' own games, networks, masks, bots, rewards, metrics, algorithms and samplers.

Only whoever starts a process says which plugins it may load. A league names one of those, and
things in it, and never a module.
"""

import hashlib
import importlib.util
import sys
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import partial
from importlib import import_module
from importlib.metadata import entry_points
from pathlib import Path
from typing import Any, Literal, TypeVar, overload

from selfplay_league.core.errors import BadInput
from selfplay_league.core.faults import blamed
from selfplay_league.core.names import RANDOM_BOT, check_name, unknown

_ENTRY_POINTS = "selfplay.plugins"

_Kind = Literal["game", "network", "mask", "bot", "reward", "metrics", "algorithm", "sampler"]
F = TypeVar("F", bound=Callable[..., Any])


@dataclass(frozen=True)
class SeatStep:
    """What reward shaping is told of one of the learner's seats, after each step."""

    seat: str
    reward: float
    observation: Any  # the last that the seat was shown
    info: Mapping[str, Any]
    ended: bool
    previous: Any = None  # the observation of its step before, or that of its first decision
    match: int = 0  # no other match in this process has the same number
    memory: dict[Any, Any] = field(default_factory=dict)  # the seat's own, until its match is over


@dataclass(frozen=True)
class SeatResult:
    """What metrics are told of each seat, when a match is over."""

    seat: str
    role: str
    score: float
    total_reward: float
    info: Mapping[str, Any]  # the last that the seat was given


class Plugin:
    """A module's `plugin`. Each decorator adds a function or a class under its own name."""

    def __init__(self) -> None:
        self._things: dict[tuple[_Kind, str], Callable[..., Any]] = {}
        self._bot_roles: dict[str, str | None] = {}
        self.version: str | None = None  # as it was when `load_plugin` read it

    def game(self, make: F) -> F:
        """`make(**options)` returns a new environment, of any kind that we know."""
        return self._add("game", make)

    def network(self, module: F) -> F:
        """An `nn.Module`, built as `module(shapes, **options)`, from leaves to features."""
        return self._add("network", module)

    def mask(self, rule_out: F) -> F:
        """`rule_out(leaves, legal)` sets to False the options that a network is never to take."""
        return self._add("mask", rule_out)

    @overload
    def bot(self, role: str | None = None) -> Callable[[F], F]: ...

    @overload
    def bot(self, role: F) -> F: ...

    def bot(self, role: str | F | None = None) -> Callable[[F], F] | F:
        """`act(observation, legal, rng)` returns an action. It joins `role`, or every role."""
        if callable(role):  # written like the other decorators, without brackets
            return self._add_bot(None, role)
        return partial(self._add_bot, role)

    def reward(self, shape: F) -> F:
        """`shape(SeatStep)` returns the reward to learn from."""
        return self._add("reward", shape)

    def metrics(self, measure: F) -> F:
        """`measure(SeatResult)` returns numbers by name."""
        return self._add("metrics", measure)

    def algorithm(self, update: F) -> F:
        """`update(network, optimiser, batch, settings, generator)` takes the place of PPO's."""
        return self._add("algorithm", update)

    def sampler(self, weigh: F) -> F:
        """`weigh(candidates, rng)` returns a weight for each `Candidate`."""
        return self._add("sampler", weigh)

    def _add_bot(self, role: str | None, act: F) -> F:
        if act.__name__ == RANDOM_BOT:
            raise BadInput(f"every league has a bot called {RANDOM_BOT!r}; give yours another name")
        self._bot_roles[check_name(act.__name__, "bot's name")] = role
        return self._add("bot", act)

    def _add(self, kind: _Kind, thing: F) -> F:
        self._things[kind, thing.__name__] = thing
        return thing

    def find(self, kind: _Kind, name: str) -> Callable[..., Any]:
        if (kind, name) not in self._things:
            known = self.names(kind)
            hint = "" if known else f"; the league needs a `plugin` that has that {kind}"
            raise BadInput(unknown(f"plugin {kind}", name, known) + hint)
        return self._things[kind, name]

    def names(self, kind: _Kind) -> list[str]:
        return [name for of_kind, name in self._things if of_kind == kind]

    def bots(self, role: str) -> list[str]:
        return [name for name, only in self._bot_roles.items() if only in (None, role)]


NO_PLUGIN = Plugin()


def plugin_name(source: str) -> str:
    """What leagues call the plugin in a `.py` file, a module or an entry point."""
    name = Path(source).stem if source.endswith(".py") else source.rpartition(".")[2]
    return check_name(name, "plugin's name")


def load_plugin(source: str) -> Plugin:
    with blamed(f"the plugin {source}"):
        if source.endswith(".py"):
            found = _run_file(Path(source).resolve())
        elif named := entry_points(group=_ENTRY_POINTS, name=source):
            found = next(iter(named)).load()
        else:
            found = import_module(source)
    plugin = getattr(found, "plugin", found)
    if not isinstance(plugin, Plugin):
        raise BadInput(
            f"{source} needs the line `plugin = Plugin()`, after `from selfplay_league.plugins "
            "import Plugin`, and then a decorator such as `@plugin.game` on each thing that it adds"
        )
    module_file = getattr(found, "__file__", None) or ""
    plugin.version = plugin_version(source) or plugin_version(module_file)
    return plugin


def plugin_version(source: str) -> str | None:
    """What tells one edition of a plugin from another, where that is known without importing it."""
    if source.endswith(".py"):
        return hashlib.sha256(Path(source).read_bytes()).hexdigest()[:8]
    packages = (entry.dist for entry in entry_points(group=_ENTRY_POINTS, name=source))
    return next((package.version for package in packages if package), None)


def _run_file(path: Path) -> object:
    # A name of its own, so that a plugin called `random.py` or `gym.py` hides nothing.
    name = f"selfplay_plugin_{path.stem}"
    spec = importlib.util.spec_from_file_location(name, path)
    if not (path.is_file() and spec and spec.loader):
        raise BadInput("there is no such file")
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    if str(path.parent) not in sys.path:
        sys.path.append(str(path.parent))  # for the modules beside it
    spec.loader.exec_module(module)
    return module
