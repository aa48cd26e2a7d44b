"""A policy's own `RewardWrapper`, whose hooks mask its options and amend its actions."""

from functools import reduce
from operator import getitem
from typing import Any

import numpy as np
from numpy.typing import NDArray

from selfplay_league.nmmo.neurips23.layout import nest
from selfplay_league.policies.confined.arrays import Arrays
from selfplay_league.policies.confined.child.source import Unfit


class StatWrapper:
    """The base class in both code bases. Here it keeps no statistics, and steps no game."""

    def __init__(self, env: Any, *_: object, **__: object) -> None:
        self.env = env
        self.config = env.config
        self.possible_agents = env.possible_agents

    def reset(self, **_: object) -> tuple[dict[int, Any], dict[int, Any]]:
        return {}, {}

    def observation(self, agent_id: int, agent_obs: Any) -> Any:
        return agent_obs

    def action(self, agent_id: int, agent_atn: Any) -> Any:
        return agent_atn


class TeamWrapper(StatWrapper):
    """Meta MMO's. Its work is done for all seats at once, before a subclass's hooks."""

    def __init__(
        self,
        env: Any,
        eval_mode: bool = False,
        early_stop_agent_num: int = 0,
        stat_prefix: str | None = None,
        use_custom_reward: bool = True,
        augment_obs: bool = True,
    ) -> None:
        if not augment_obs:
            raise Unfit("Meta MMO's team wrapper is offered only with `augment_obs=True`")
        super().__init__(env)


def amend_observations(wrapper: Any, ids: list[int], parts: Arrays) -> None:
    for row, id in enumerate(ids):
        amended = wrapper.observation(id, nest({path: part[row] for path, part in parts.items()}))
        for path, part in parts.items():
            value = _at(amended, path, "observation")
            if np.shape(value) != part.shape[1:]:
                raise Unfit(
                    f"its wrapper makes {path} {list(np.shape(value))}, and may change only the "
                    f"values of the {list(part.shape[1:])} that it is given"
                )
            part[row] = value


def amend_actions(
    wrapper: Any, ids: list[int], labels: list[str], actions: NDArray[np.float64]
) -> None:
    for row, id in enumerate(ids):
        chosen = dict(zip(labels, map(int, actions[row]), strict=True))
        amended = wrapper.action(id, nest(chosen))
        actions[row] = [_at(amended, label, "action") for label in labels]


def _at(nested: Any, path: str, hook: str) -> Any:
    try:
        return reduce(getitem, path.split("."), nested)
    except (KeyError, TypeError):
        raise Unfit(f"what its wrapper's `{hook}` returns has no {path}") from None
