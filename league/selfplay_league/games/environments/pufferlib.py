"""pufferlib's environments: emulated ones, and those that batch their agents natively."""

import io
import pkgutil
import re
from collections.abc import Mapping
from contextlib import redirect_stderr
from dataclasses import dataclass
from functools import partial
from importlib import import_module
from importlib.metadata import version
from typing import Any

import numpy as np
from numpy.typing import NDArray

from selfplay_league.core.errors import BadInput
from selfplay_league.core.faults import blamed, missing_module
from selfplay_league.core.names import unknown
from selfplay_league.core.settings import PlaySettings
from selfplay_league.core.spec import Options
from selfplay_league.games.adapter import Adapter
from selfplay_league.games.environments.adapter import EnvironmentAdapter
from selfplay_league.games.environments.driver import Agent, Driver, Frame, close_env
from selfplay_league.games.environments.gymnasium import SingleDriver
from selfplay_league.games.environments.pettingzoo import ParallelDriver
from selfplay_league.games.translator import NEEDS_OPTIONS, PolicyInput, Translator

with redirect_stderr(io.StringIO()):  # it imports `gym`, which prints a notice about itself
    import pufferlib.emulation
    import pufferlib.environments
    import pufferlib.exceptions
    import pufferlib.vector


def open_adapter(name: str, options: Options, play: PlaySettings, _: object) -> Adapter:
    family, _, game = name.partition("/")
    families = [module.name for module in pkgutil.iter_modules(pufferlib.environments.__path__)]
    if family not in families:
        raise BadInput(unknown("pufferlib family", family, families))
    # Some families hand the name to `gym.make`, which would import what stands before a colon.
    if not re.fullmatch(r"[\w.-]+", game) or ":" in str(list(options.values())):
        raise BadInput("a name reads like 'pufferlib:ocean/squared', and options hold no colon")
    with blamed(f"pufferlib:{name}"):
        try:
            package = import_module(f"pufferlib.environments.{family}")
            if family == "ocean":
                known = [
                    maker.removeprefix("make_")
                    for maker in vars(package.environment)
                    if maker.startswith("make_")
                ]
                if game not in known:
                    raise BadInput(unknown("ocean game", game, known))
            make = package.env_creator(game)
            close_env(drive(make(**options)).env)
        except (ImportError, pufferlib.exceptions.EnvironmentSetupError) as error:
            # Its own advice is to install an extra, which would bring in its old pins.
            missing = missing_module(error) or "the game's own packages"
            raise BadInput(f"it needs {missing}; install that by itself with pip") from None
    return EnvironmentAdapter(lambda: drive(make(**options)), version("pufferlib"), play)


def drive(env: Any) -> Driver:
    # Emulation flattens observations to bytes. Our networks read the structure beneath it.
    if isinstance(env, pufferlib.emulation.GymnasiumPufferEnv):
        return _BeneathSingle(env)
    if isinstance(env, pufferlib.emulation.PettingZooPufferEnv):
        return _BeneathParallel(env)
    return NativeDriver(env)


class _BeneathSingle(SingleDriver):
    def __init__(self, emulation: Any) -> None:
        super().__init__(emulation.env)
        self.wrap = partial(_EmulatedTranslator, emulation, self.env.observation_space)


class _BeneathParallel(ParallelDriver):
    def __init__(self, emulation: Any) -> None:
        super().__init__(emulation.env)
        self.wrap = partial(_EmulatedTranslator, emulation, emulation.env_single_observation_space)


@dataclass(frozen=True)
class _EmulatedTranslator:
    """Emulation makes one flat array of a nested observation, and of a nested action."""

    emulation: Any
    observation_space: Any  # beneath the emulation
    beneath: Translator

    def read(self, observation: Any, legal: Any, seat: int) -> PolicyInput:
        emulation = self.emulation
        if emulation.is_obs_emulated:
            flat = emulation.single_observation_space
            if not isinstance(observation, np.ndarray) or observation.shape != flat.shape:
                raise BadInput(
                    f"the observation should be pufferlib's flat array {list(flat.shape)}, but is "
                    f"{observation!r:.60}; if the league's was another, {NEEDS_OPTIONS}"
                )
            observation = pufferlib.emulation.nativize(
                observation.astype(flat.dtype), self.observation_space, emulation.obs_dtype
            )
        return self.beneath.read(observation, legal, seat)

    def action(self, row: NDArray[np.float32]) -> Any:
        emulation = self.emulation
        action = self.beneath.action(row)
        if not emulation.is_atn_emulated:
            return action
        dtype = emulation.single_action_space.dtype
        return pufferlib.emulation.emulate_copy(action, dtype, emulation.atn_dtype)


class NativeDriver:
    """Each agent is a seat. One that restarts by itself sits out the rest of the match."""

    def __init__(self, env: Any) -> None:
        self.env = env
        if not hasattr(env, "emulated"):
            env.emulated = None
        # The vectoriser owns the buffers that a native environment writes into.
        self._vector = pufferlib.vector.Serial([lambda: env], [[]], [{}], 1)
        spaces = env.single_observation_space, env.single_action_space
        self.spaces: Mapping[Agent, tuple[Any, Any]] = dict.fromkeys(range(env.num_agents), spaces)
        self._idle = np.zeros((env.num_agents, *spaces[1].shape), spaces[1].dtype)
        self._ended = np.zeros(env.num_agents, np.bool_)

    def reset(self, seed: int) -> Frame:
        self._ended[:] = False
        self._vector.async_reset(seed)
        observations, *_, present = self._vector.recv()
        return Frame(_agents(present), dict(enumerate(observations)), {})

    def step(self, actions: Mapping[Agent, Any]) -> Frame:
        joint = self._idle.copy()
        joint[np.array(list(actions))] = list(actions.values())
        self._vector.send(joint)
        observations, rewards, terminals, truncations, infos, _, present = self._vector.recv()
        playing = ~self._ended
        terminated = playing & terminals
        truncated = playing & truncations
        self._ended |= terminated | truncated
        info = infos[-1] if infos and isinstance(infos[-1], Mapping) else {}
        return Frame(
            acting=[] if self.env.done else _agents(present & ~self._ended),
            observations=dict(enumerate(observations)),
            infos=dict.fromkeys(_agents(playing), info),
            rewards={agent: rewards[agent] for agent in _agents(playing)},
            terminated=_agents(terminated),
            truncated=_agents(truncated),
        )


def _agents(flags: Any) -> list[Any]:
    return list(np.flatnonzero(flags).tolist())
