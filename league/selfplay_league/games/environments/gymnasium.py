"""Gymnasium's environments, and through shimmy those of the older `gym`."""

import inspect
from collections.abc import Mapping
from typing import Any

import gymnasium

from selfplay_league.errors import BadInput
from selfplay_league.games.adapter import Adapter
from selfplay_league.games.environments.adapter import EnvironmentAdapter
from selfplay_league.games.environments.driver import RESET, STEP, Agent, Frame, unpack
from selfplay_league.games.spec import Options
from selfplay_league.names import unknown
from selfplay_league.settings import PlaySettings

_SEAT = "player"


def open_adapter(name: str, options: Options, play: PlaySettings, _: object) -> Adapter:
    # `make` would import whatever stands before a colon, and the GymV ones take such a name.
    known = [id for id in gymnasium.registry if not id.startswith("GymV")]
    if name not in known:
        raise BadInput(unknown("Gymnasium game", name, known))
    arguments: dict[str, Any] = {"disable_env_checker": True, **options}
    return EnvironmentAdapter(
        lambda: SingleDriver(gymnasium.make(name, **arguments)), gymnasium.__version__, play
    )


class SingleDriver:
    turn_based = False

    def __init__(self, env: Any) -> None:
        self.env = env
        self.spaces: Mapping[Agent, tuple[Any, Any]] = {
            _SEAT: (env.observation_space, env.action_space)
        }

    def reset(self, seed: int) -> Frame:
        observation, info = unpack(self.env.reset(seed=seed), "reset", *RESET)
        return Frame([_SEAT], {_SEAT: observation}, {_SEAT: info})

    def step(self, actions: Mapping[Agent, Any]) -> Frame:
        observation, reward, terminated, truncated, info = unpack(
            self.env.step(actions[_SEAT]), "step", *STEP
        )
        return Frame(
            acting=[] if terminated or truncated else [_SEAT],
            observations={_SEAT: observation},
            infos={_SEAT: info},
            rewards={_SEAT: reward},
            terminated=[_SEAT] if terminated else [],
            truncated=[_SEAT] if truncated else [],
        )


def from_gym(env: Any) -> SingleDriver:
    try:
        from shimmy.openai_gym_compatibility import GymV21CompatibilityV0, GymV26CompatibilityV0
    except ImportError:
        raise BadInput("a `gym` environment needs shimmy; run `pip install shimmy`") from None
    if "seed" in inspect.signature(env.unwrapped.reset).parameters:
        return SingleDriver(GymV26CompatibilityV0(env=env))
    if not hasattr(env, "seed"):
        env.seed = lambda _: None
    return SingleDriver(GymV21CompatibilityV0(env=env))
