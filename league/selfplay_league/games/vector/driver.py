"""A vector environment, whose three ways of restarting a lane are made one here."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from selfplay_league.core.errors import BadInput
from selfplay_league.games.environments.driver import RESET, STEP, unpack
from selfplay_league.games.environments.observations import MASK

_OWN_VECTORISERS = ("SyncVectorEnv", "AsyncVectorEnv")


class VectorStep(NamedTuple):
    """What a step did. Each array is `[lanes]`."""

    rewards: NDArray[np.float64]
    terminated: NDArray[np.bool_]
    truncated: NDArray[np.bool_]


class VectorDriver:
    """A lane is `fresh` while it shows the start of an episode, and `spent` once that has ended."""

    observations: Any  # nested as one lane's are, with the lanes first in every leaf

    def __init__(self, env: Any) -> None:
        self.env = env
        self.lanes = int(env.num_envs)
        self.fresh = np.zeros(self.lanes, np.bool_)
        self.spent = np.zeros(self.lanes, np.bool_)
        self._infos: Mapping[str, Any] = {}
        self._masks: Any = None
        self._started = False
        mode = env.metadata.get("autoreset_mode", "NextStep")
        self._mode = getattr(mode, "value", mode)
        if self._mode not in ("NextStep", "SameStep", "Disabled"):
            raise BadInput(f"metadata['autoreset_mode'] should be an AutoresetMode, not {mode!r}")
        base = env.unwrapped
        classes = {cls.__name__ for cls in type(base).__mro__}
        self.has_processes = "AsyncVectorEnv" in classes
        vectorised = not classes.isdisjoint(_OWN_VECTORISERS)
        self._masks_by_method = vectorised and all(base.call("has_wrapper_attr", "action_masks"))
        # Only these are known to honour `reset_mask` with a list of seeds, from Gymnasium 1.1.
        # Others may pass over the mask and restart every lane, and a wrapper may mix the lanes.
        self.seeds_lanes = type(env).__name__ in _OWN_VECTORISERS and hasattr(env, "autoreset_mode")

    def reset_all(self, seed: int) -> None:
        self._reset(np.ones(self.lanes, np.bool_), seed=seed)

    def reset_lanes(self, lanes: NDArray[np.bool_], seeds: NDArray[np.int64]) -> None:
        """Only if it `seeds_lanes`."""
        chosen = lanes if self._started else np.ones(self.lanes, np.bool_)
        self._reset(chosen, seed=seeds.tolist(), options={"reset_mask": chosen.copy()})

    def restart_spent(self) -> None:
        """Where the environment leaves that to its user."""
        if self._mode == "Disabled" and self.spent.any():
            self._reset(self.spent.copy(), options={"reset_mask": self.spent.copy()})

    def step(self, actions: Any) -> VectorStep:
        observations, rewards, terminated, truncated, infos = unpack(
            self.env.step(actions), "step", *STEP
        )
        outcome = VectorStep(
            rewards=self._by_lane(rewards, "rewards").astype(np.float64),
            terminated=self._by_lane(terminated, "terminations").astype(np.bool_),
            truncated=self._by_lane(truncated, "truncations").astype(np.bool_),
        )
        ended = outcome.terminated | outcome.truncated
        if self._mode == "SameStep":
            self.fresh = ended
        else:
            self.fresh = self.spent
            self.spent = ended & ~self.fresh
        self._show(observations, infos)
        return outcome

    def observation(self, lane: int) -> Any:
        return _lane_of(self.observations, lane)

    def info(self, lane: int) -> dict[str, Any]:
        info = _info_of(self._infos, lane)
        if self._masks is not None:
            info[MASK] = np.asarray(self._masks[lane])
        return info

    def final_observation(self, lane: int) -> Any:
        """Of a lane whose episode the last step ended."""
        if not self.fresh[lane]:
            return self.observation(lane)
        if "final_obs" not in self._infos:
            raise BadInput("it restarts a lane in the same step, so its info needs 'final_obs'")
        return self._infos["final_obs"][lane]

    def final_info(self, lane: int) -> dict[str, Any]:
        if not self.fresh[lane]:
            return self.info(lane)
        return dict(self.info(lane).get("final_info", {}))

    def has_masks(self) -> bool:
        observed = isinstance(self.observations, Mapping) and MASK in self.observations
        return observed or MASK in self._infos or self._masks_by_method

    def flat_masks(self) -> NDArray[Any] | None:
        """Every lane's mask, if they come as one array."""
        if isinstance(self.observations, Mapping) and MASK in self.observations:
            masks = self.observations[MASK]
        elif self._masks_by_method or not np.all(self._infos.get(f"_{MASK}", True)):
            return None
        else:
            masks = self._infos.get(MASK)
        return masks if isinstance(masks, np.ndarray) and masks.dtype.kind in "biuf" else None

    def first_lane(self) -> Any:
        """As an environment that a camera can draw."""
        base = self.env.unwrapped
        return base.envs[0] if hasattr(base, "envs") else _FirstLane(base)

    def game_object(self) -> object:
        """What holds the first lane's state. None if that is in another process."""
        base = self.env.unwrapped
        if self.has_processes:
            return None
        return base.envs[0].unwrapped if hasattr(base, "envs") else base

    def _reset(self, lanes: NDArray[np.bool_], **arguments: Any) -> None:
        observations, infos = unpack(self.env.reset(**arguments), "reset", *RESET)
        self._started = True
        self.fresh = lanes.copy()
        self.spent = self.spent & ~lanes
        self._show(observations, infos)

    def _show(self, observations: Any, infos: Any) -> None:
        if not isinstance(infos, Mapping):
            raise BadInput(f"the infos should be one dict of arrays, but are {infos!r:.60}")
        self.observations = observations
        self._infos = infos
        if self._masks_by_method:
            self._masks = self.env.unwrapped.call("action_masks")

    def _by_lane(self, values: Any, what: str) -> NDArray[Any]:
        array = np.asarray(values)
        if array.shape != (self.lanes,) or array.dtype.kind not in "biuf":
            raise BadInput(
                f"the {what} should be {self.lanes} numbers, one for each lane, "
                f"but are {values!r:.60}"
            )
        return array


class _FirstLane:
    def __init__(self, env: Any) -> None:
        self._env = env
        self.metadata = env.metadata
        self.render_mode = env.render_mode

    def render(self) -> Any:
        self._env.render_mode = self.render_mode
        frames = self._env.render()
        if frames is None or frames[0] is None:
            raise BadInput(f"it drew nothing; make it with render_mode={self.render_mode!r}")
        return frames[0]


def _lane_of(value: Any, lane: int) -> Any:
    if isinstance(value, Mapping):
        return {key: _lane_of(part, lane) for key, part in value.items()}
    if isinstance(value, tuple):
        return tuple(_lane_of(part, lane) for part in value)
    return value[lane]


def _info_of(infos: Mapping[str, Any], lane: int) -> dict[str, Any]:
    """The flags under `_key` say which lanes have `key`. A lone value is every lane's."""
    info = {}
    for key, value in infos.items():
        is_flags = str(key).startswith("_") and key[1:] in infos
        flags = infos.get(f"_{key}")
        if is_flags or (flags is not None and not flags[lane]):
            continue
        if isinstance(value, Mapping):
            info[key] = _info_of(value, lane)
        elif isinstance(value, list | tuple) or np.ndim(value):
            info[key] = value[lane]
        else:
            info[key] = value
    return info
