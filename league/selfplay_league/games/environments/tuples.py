"""Environments with a tuple of observations, actions and rewards, one of each for every agent."""

import inspect
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from selfplay_league.core.errors import BadInput
from selfplay_league.core.turns import ActionRules, idle_actions
from selfplay_league.games.environments.actions import ActionCodec
from selfplay_league.games.environments.driver import STEP, Agent, Frame, unpack
from selfplay_league.games.environments.observations import MASK
from selfplay_league.games.environments.spaces import kind_of


def is_tuple_of_agents(env: Any) -> bool:
    """This may play a step of `env`: one agent may have Tuple spaces too, but only one reward."""
    observation_spaces = _members(getattr(env, "observation_space", None))
    action_spaces = _members(getattr(env, "action_space", None))
    if not action_spaces or len(observation_spaces) != len(action_spaces):
        return False
    if kind_of(env.action_space) != "Tuple":
        return True  # a list of spaces has no other reading
    observations, info = _reset(env, 0, len(action_spaces))
    reward = env.step(_legal_action(env, observations, info))[1]
    return isinstance(reward, list | tuple) or np.size(reward) > 1


class TupleDriver:
    """The game still wants an action for an agent that has ended, and gets its first option."""

    def __init__(self, env: Any) -> None:
        self.env = env
        pairs = zip(_members(env.observation_space), _members(env.action_space), strict=True)
        self.spaces: Mapping[Agent, tuple[Any, Any]] = {
            f"agent_{number}": pair for number, pair in enumerate(pairs)
        }
        self._codecs = {agent: ActionCodec(space) for agent, (_, space) in self.spaces.items()}

    def reset(self, seed: int) -> Frame:
        observations, info = _reset(self.env, seed, len(self.spaces))
        self._frame = Frame(
            acting=list(self.spaces),
            observations=self._by_agent(observations, "observations"),
            infos=self._infos(info),
        )
        return self._frame

    def step(self, actions: Mapping[Agent, Any]) -> Frame:
        joint = tuple(
            actions[agent] if agent in actions else _idle_action(codec, True)
            for agent, codec in self._codecs.items()
        )
        returned = self.env.step(joint)
        if isinstance(returned, tuple) and len(returned) == 4:
            returned = (*returned[:3], False, returned[3])
        observations, rewards, terminations, truncations, info = unpack(returned, "step", *STEP)
        terminated = self._flagged(terminations, "terminations")
        truncated = self._flagged(truncations, "truncations")
        ended = {*terminated, *truncated}
        self._frame = Frame(
            acting=[agent for agent in self._frame.acting if agent not in ended],
            observations=self._by_agent(observations, "observations"),
            infos=self._infos(info),
            rewards=self._by_agent(rewards, "rewards"),
            terminated=terminated,
            truncated=truncated,
        )
        return self._frame

    def _by_agent(self, values: Any, what: str) -> dict[Agent, Any]:
        count = len(self.spaces)
        if not _is_one_each(values, count):
            raise BadInput(
                f"the {what} should be {count}, one for each agent, but are {values!r:.60}"
            )
        return dict(zip(self.spaces, values, strict=True))

    def _flagged(self, flags: Any, what: str) -> list[Agent]:
        """Those who were still playing and have now ended. One flag stands for all."""
        if np.ndim(flags) == 0:
            flags = [flags] * len(self.spaces)
        by_agent = self._by_agent(flags, what)
        return [agent for agent in self._frame.acting if by_agent[agent]]

    def _infos(self, info: Any) -> dict[Agent, Any]:
        """In an info that all share, a value with an item for each agent is dealt out."""
        count = len(self.spaces)
        if not isinstance(info, Mapping):
            return self._by_agent(info or [{}] * count, "infos")
        shared = dict(info)
        mask = _mask(self.env, info)
        if mask is not None:
            shared[MASK] = list(self._by_agent(mask, f"{MASK}s").values())
        return {
            agent: {
                key: value[number] if _is_one_each(value, count) else value
                for key, value in shared.items()
            }
            for number, agent in enumerate(self.spaces)
        }


def _members(space: Any) -> Sequence[Any]:
    members = space.spaces if kind_of(space) == "Tuple" else space
    return members if isinstance(members, list | tuple) else ()


def _is_one_each(values: Any, count: int) -> bool:
    if isinstance(values, np.ndarray):
        return values.ndim > 0 and len(values) == count
    return isinstance(values, list | tuple) and len(values) == count


def _reset(env: Any, seed: int, count: int) -> tuple[Any, Any]:
    """The observations and the info. The older `gym` has a `seed` method, and gives no info."""
    if "seed" in inspect.signature(getattr(env, "unwrapped", env).reset).parameters:
        returned = env.reset(seed=seed)
    else:
        if callable(getattr(env, "seed", None)):
            env.seed(seed)
        returned = env.reset()
    if _is_one_each(returned, 2) and _is_one_each(returned[0], count):
        observations, info = returned
        dicts = info if _is_one_each(info, count) else [info]
        if all(isinstance(each, Mapping) for each in dicts):
            return observations, info
    return returned, {}


def _mask(env: Any, info: Mapping[str, Any]) -> Any:
    """Games written for sb3-contrib give their mask by a method."""
    if hasattr(env, "has_wrapper_attr") and env.has_wrapper_attr("action_masks"):
        return env.get_wrapper_attr("action_masks")()
    return info.get(MASK)


def _legal_action(env: Any, observations: Any, info: Any) -> Any:
    """One that the masks allow, whether they are one agent's or several agents'."""
    mask = _mask(env, info) if isinstance(info, Mapping) else None
    if mask is None:
        holders = observations if isinstance(info, Mapping) else info
        mask = tuple(each.get(MASK) if isinstance(each, Mapping) else None for each in holders)
    codec = ActionCodec(env.action_space)
    return _idle_action(codec, codec.legal(None, {MASK: mask}))


def _idle_action(codec: ActionCodec, legal: Any) -> Any:
    flags = np.broadcast_to(legal, (1, sum(codec.actions.choices)))
    return codec.nested(idle_actions(codec.actions, ActionRules(), flags)[0])
