"""Small games of every kind that users bring. This file is itself a plugin."""

import contextlib
import ctypes
import io
import os
import time
from typing import ClassVar

import gymnasium
import numpy as np
from gymnasium.spaces import Box, Dict, Discrete, MultiBinary, MultiDiscrete, Tuple
from pettingzoo import ParallelEnv

from selfplay_league.core.plugins import Plugin
from selfplay_league.core.settings import PlaySettings
from selfplay_league.games.game import open_game

plugin = Plugin()


def open_ours(name, options=None, **play):
    return open_game(f"plugin:{name}", options, PlaySettings(**play), plugin)


def open_made(make, **play):
    own = Plugin()
    own.game(make)
    return open_game(f"plugin:{make.__name__}", {}, PlaySettings(**play), own)


@plugin.game
class Nested(gymnasium.Env):
    """Every kind of space, with a mask for each part of the action in the info."""

    def __init__(self):
        self.observation_space = Dict(
            image=Box(0, 255, (40, 36, 3), np.uint8),
            pair=Tuple([Discrete(3, start=-1), MultiDiscrete([[2, 3], [4, 5]])]),
            flags=MultiBinary(3),
            more=Dict(far=Box(-100, 100, (2,), np.float64), scalar=Box(0, 1, ())),
        )
        self.action_space = Dict(
            aim=Box(np.float32([0, -np.inf]), np.float32([10, np.inf])),
            keys=Tuple([MultiBinary(2), Discrete(3, start=5)]),
            pick=MultiDiscrete([2, 3]),
        )

    def reset(self, seed=None, options=None):
        self.observation_space.seed(seed)
        self.left = 2 + seed % 3
        return self._observe()

    def _observe(self):
        mask = {"aim": None, "keys": (None, np.int8([1, 0, 1])), "pick": ([1, 1], [0, 1, 1])}
        return self.observation_space.sample(), {"action_mask": mask}

    def step(self, action):
        assert self.action_space.contains(action), action
        assert action["keys"][1] != 6
        assert action["pick"][1] != 0
        self.left -= 1
        observation, info = self._observe()
        return observation, action["aim"][0] + action["keys"][1], False, not self.left, info


@plugin.game
class Relay(ParallelEnv):
    """Two sides whose seats die and join. Each is paid what it picks, which its mask limits."""

    possible_agents: ClassVar = ["red_0", "blue_0", "red_1", "blue_1"]
    SPANS: ClassVar = {"red_0": (0, 2), "blue_0": (0, 5), "red_1": (1, 5), "blue_1": (3, 4)}

    def observation_space(self, agent):
        return Dict(clock=Box(0, 5, (1,)), action_mask=MultiBinary(3))

    def action_space(self, agent):
        return Discrete(3)

    def reset(self, seed=None, options=None):
        self.clock = 0
        return self._observe([]), {}

    def _observe(self, before):
        self.agents = [a for a, (start, end) in self.SPANS.items() if start <= self.clock < end]
        shown = {"clock": np.float32([self.clock]), "action_mask": np.arange(3) != self.clock % 3}
        return dict.fromkeys([*before, *self.agents], shown)

    def step(self, actions):
        assert sorted(actions) == sorted(self.agents)
        assert self.clock % 3 not in actions.values()
        self.clock += 1
        observations = self._observe(actions)
        died = {agent: agent not in self.agents and self.clock < 5 for agent in actions}
        infos = {agent: {"lived": self.clock} for agent in actions}
        return observations, dict(actions), died, dict.fromkeys(actions, self.clock == 5), infos


@plugin.game
class TakingTurns(gymnasium.Env):
    """RLlib's newer manner: one agent moves at a time, and sometimes neither does."""

    def __init__(self):
        self.possible_agents = ["white", "black"]
        self.observation_spaces = dict.fromkeys(self.possible_agents, Discrete(9))
        self.action_spaces = dict.fromkeys(self.possible_agents, Discrete(2))

    def reset(self, *, seed=None, options=None):
        self.clock = 0
        return {"white": 0}, {}

    def step(self, actions):
        assert list(actions) == [["white"], ["black"], []][self.clock % 3]
        self.clock += 1
        gain = sum(actions.values()) + 0.5
        observations = dict.fromkeys([["white"], ["black"], []][self.clock % 3], self.clock)
        rewards = {"white": gain, "black": -gain}
        return observations, rewards, {"__all__": False}, {"__all__": self.clock == 7}, {}


@plugin.game
def old_gym():
    with contextlib.redirect_stderr(io.StringIO()):
        import gym

    class Old(gym.Env):
        observation_space, action_space = gym.spaces.Box(0, 9, (1,)), gym.spaces.Discrete(2)

        def seed(self, seed):
            self.start = seed % 5

        def reset(self):
            self.at = self.start
            return [self.at]

        def step(self, action):
            self.at += 1
            return [self.at], action * self.at, self.at == 9, {}

    return Old()


@plugin.game
def native():
    with contextlib.redirect_stderr(io.StringIO()):
        import pufferlib

    class Batched(pufferlib.PufferEnv):
        """Three agents in one array, each of which restarts by itself."""

        num_agents, done, buf = 3, False, None
        single_observation_space, single_action_space = Box(0, 9, (2,)), Discrete(2)

        def reset(self, seed=None):
            self.left = np.arange(3) + 2 + seed % 2
            self.buf.observations[:] = self.left[:, None]
            return self.buf.observations, {}

        def step(self, actions):
            self.left -= 1
            buf = self.buf
            buf.rewards[:], buf.terminals[:] = actions + 1, self.left == 0
            self.left[buf.terminals] = 9
            buf.observations[:] = self.left[:, None]
            return buf.observations, buf.rewards, buf.terminals, buf.truncations, {}

    return Batched()


@plugin.game
class Faulty(ParallelEnv):
    """Goes wrong for `b` at its third step, in the way that it is told to."""

    possible_agents: ClassVar = ["a", "b"]

    def __init__(self, fault=None):
        self.fault = fault

    def observation_space(self, agent):
        return Dict(body=Dict(pos=Box(-1, 1, (3,)), kind=Discrete(4)), action_mask=MultiBinary(2))

    def action_space(self, agent):
        return Discrete(2)

    def reset(self, seed=None, options=None):
        self.agents, self.clock = ["a", "b"], 0
        return self._observe(), {}

    def _observe(self):
        return {a: {"body": {"pos": [0, 0, 0], "kind": 1}, "action_mask": [1, 1]} for a in "ab"}

    def step(self, actions):
        self.clock += 1
        observations, rewards = self._observe(), {"a": 1, "b": 1}
        seen, dones = observations["b"], dict.fromkeys("ab", self.clock == 5)
        match self.fault if self.clock == 3 else None:
            case {"pos": _} | {"kind": _} as change:
                seen["body"].update(change)
            case {"action_mask": _} as change:
                seen.update(change)
            case {"reward": text}:
                rewards["b"] = float(text)
            case "missing part":
                del seen["body"]["pos"]
            case "no observation":
                del observations["b"]
            case "stranger":
                rewards["c"] = 1
            case "four values":
                return observations, rewards, dones, {}
            case "cut short outside":
                seen["body"]["kind"] = 9
                return observations, rewards, dones, {"b": True}, {}
            case "list of infos":
                return observations, rewards, dones, {}, [{}, {}]
            case "raise":
                raise KeyError("north")
            case "exit":
                os._exit(7)
            case "hang":
                while True:
                    with contextlib.suppress(Exception):
                        time.sleep(60)
            case "deadlock":
                mutex, libc = ctypes.create_string_buffer(64), ctypes.PyDLL(None)
                libc.pthread_mutex_lock(mutex)
                libc.pthread_mutex_lock(mutex)
        return observations, rewards, dones, {}, {}


@plugin.game
class Counter(gymnasium.Env):
    """Pays the number of matches that this copy has played, and never ends."""

    observation_space, action_space = Box(0, 1000, (1,)), Discrete(2)

    def __init__(self):
        self.matches = 0

    def reset(self, seed=None, options=None):
        self.matches += 1
        return np.float32([500]), {}

    def step(self, action):
        return np.float32([500 + 100 * action]), self.matches, False, False, {"pid": os.getpid()}


@plugin.game
class Crowd(ParallelEnv):
    """One step for very many seats."""

    possible_agents: ClassVar = list(range(600))

    def observation_space(self, agent):
        return Discrete(1)

    def action_space(self, agent):
        return Discrete(2)

    def reset(self, seed=None, options=None):
        self.agents = self.possible_agents
        return dict.fromkeys(self.agents, 0), {}

    def step(self, actions):
        rewards = {agent: action - 1 / 3 for agent, action in actions.items()}
        return {}, rewards, dict.fromkeys(actions, True), {}, {}


@plugin.bot(role="player")
def zero(observation, legal, rng):
    return 0


@plugin.bot(role="red")
def highest(observation, legal, rng):
    assert observation["clock"].shape == (1,)
    assert observation["action_mask"].tolist() == legal.tolist()
    return int(np.flatnonzero(legal)[-1])


@plugin.metrics
def lifespan(result):
    return {"lived": result.info["lived"], "paid": result.total_reward}


@plugin.metrics
def process(result):
    return result.info
