"""Gymnasium's environments, and through shimmy those of the older `gym`."""

import inspect
from collections.abc import Callable, Mapping
from contextlib import closing
from typing import Any

import gymnasium
import numpy as np

from selfplay_league.core.errors import BadInput
from selfplay_league.core.faults import blamed
from selfplay_league.core.names import unknown
from selfplay_league.core.settings import PlaySettings
from selfplay_league.core.spec import Options
from selfplay_league.games.adapter import Adapter
from selfplay_league.games.environments.adapter import EnvironmentAdapter
from selfplay_league.games.environments.driver import ONLY_SEAT, RESET, STEP, Agent, Frame, unpack
from selfplay_league.games.environments.observations import MASK
from selfplay_league.games.environments.tuples import TupleDriver, is_tuple_of_agents
from selfplay_league.games.vector.adapter import VectorAdapter

_VECTORISED = "vectorization_mode"


def open_adapter(name: str, options: Options, play: PlaySettings, _: object) -> Adapter:
    # `make` would import whatever stands before a colon, and the GymV ones take such a name.
    known = [id for id in gymnasium.registry if not id.startswith("GymV")]
    if name not in known:
        raise BadInput(_unknown_game(name, known))
    if _VECTORISED in options:
        return _vector_adapter(name, options, play)
    arguments: dict[str, Any] = {"disable_env_checker": True, **options}
    with blamed("making the game", play.step_seconds):
        sample = gymnasium.make(name, **arguments)
        drive = TupleDriver if is_tuple_of_agents(sample) else SingleDriver
        sample.close()
    return EnvironmentAdapter(
        lambda: drive(gymnasium.make(name, **arguments)), gymnasium.__version__, play
    )


def _vector_adapter(name: str, options: Options, play: PlaySettings) -> Adapter:
    if options[_VECTORISED] not in ("vector_entry_point", "sync"):
        raise BadInput(
            f"the option {_VECTORISED} takes 'vector_entry_point' or 'sync', not "
            f"{options[_VECTORISED]!r}; `play.processes` spreads either over processes"
        )
    if "num_envs" in options:
        raise BadInput("each job chooses its own num_envs; set `training.copies` instead")
    arguments: dict[str, Any] = dict(options)

    def make(lanes: int) -> Any:
        return gymnasium.make_vec(name, lanes, **arguments)

    with blamed("making the game", play.step_seconds), closing(make(2)) as sample:
        return VectorAdapter(sample, make, any_width=True, version=gymnasium.__version__, play=play)


def _unknown_game(name: str, known: list[str]) -> str:
    if ":" in name:
        reason = f"unknown Gymnasium game {name!r}, since no module is imported by a game's name"
        full_name = name
    else:
        reason = unknown("Gymnasium game", name, known)
        full_name = f"MODULE:{name}"
    return (
        f"{reason}{'' if reason.endswith('?') else '.'} A plugin can bring another package's game: "
        f"put `@plugin.game` on `def my_game(): return gymnasium.make({full_name!r})`, "
        "and name it plugin:my_game, with --plugin FILE.py"
    )


class SingleDriver:
    def __init__(self, env: Any) -> None:
        self.env = env
        has_masks = isinstance(env, gymnasium.Env) and env.has_wrapper_attr("action_masks")
        self._masks = env.get_wrapper_attr("action_masks") if has_masks else None
        self.spaces: Mapping[Agent, tuple[Any, Any]] = {
            ONLY_SEAT: (env.observation_space, env.action_space)
        }

    def _with_mask(self, info: Any) -> Any:
        """Games written for sb3-contrib give their mask by a method."""
        return {**info, MASK: np.asarray(self._masks())} if self._masks else info

    def reset(self, seed: int) -> Frame:
        observation, info = unpack(self.env.reset(seed=seed), "reset", *RESET)
        return Frame([ONLY_SEAT], {ONLY_SEAT: observation}, {ONLY_SEAT: self._with_mask(info)})

    def step(self, actions: Mapping[Agent, Any]) -> Frame:
        observation, reward, terminated, truncated, info = unpack(
            self.env.step(actions[ONLY_SEAT]), "step", *STEP
        )
        return Frame(
            acting=[] if terminated or truncated else [ONLY_SEAT],
            observations={ONLY_SEAT: observation},
            infos={ONLY_SEAT: self._with_mask(info)},
            rewards={ONLY_SEAT: reward},
            terminated=[ONLY_SEAT] if terminated else [],
            truncated=[ONLY_SEAT] if truncated else [],
        )


def gym_driver(sample: Any) -> Callable[[Any], SingleDriver]:
    """The driver for `gym` environments like `sample`, which this resets to learn its age."""
    try:
        from shimmy.openai_gym_compatibility import GymV21CompatibilityV0, GymV26CompatibilityV0
    except ImportError:
        raise BadInput("a `gym` environment needs shimmy; run `pip install shimmy`") from None
    takes_seed = "seed" in inspect.signature(sample.unwrapped.reset).parameters
    first = sample.reset(seed=0) if takes_seed else None
    if isinstance(first, tuple) and len(first) == 2 and isinstance(first[1], dict):
        return lambda env: SingleDriver(GymV26CompatibilityV0(env=env))

    def drive(env: Any) -> SingleDriver:
        # shimmy seeds an old game through its `seed` method, which it may lack.
        if takes_seed:
            env.seed = lambda seed: env.reset(seed=seed)
        elif not hasattr(env, "seed"):
            env.seed = lambda _: None
        return SingleDriver(GymV21CompatibilityV0(env=env))

    return drive
