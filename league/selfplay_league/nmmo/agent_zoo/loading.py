"""Building a policy as its trainer would, for the view that its weights fit."""

import math
import re
from collections.abc import Mapping
from types import ModuleType
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

from selfplay_league.nmmo.agent_zoo import modules
from selfplay_league.nmmo.agent_zoo.views import View, possible_views
from selfplay_league.nmmo.agent_zoo.wrappers import TeamWrapper
from selfplay_league.nmmo.neurips23 import models
from selfplay_league.nmmo.neurips23.player import MatchPolicy, checked_sampler
from selfplay_league.policies.confined.child.requests import Role
from selfplay_league.policies.confined.child.source import Unfit, run_source

_LSTM_LAYER = re.compile(r"policy\.recurrent\.weight_ih_l\d+")


class Loaded(NamedTuple):
    view: View
    policy: nn.Module
    wrapper: Any  # its `RewardWrapper` class, or None


def load(source: str, game: Role, weights: Mapping[str, Tensor]) -> Loaded:
    """The first view in which it loads and can take a step.

    If there is none, the error is that of the view in which the fewest tensors misfit.
    """
    seats = len(game.seats)
    failures: list[tuple[float, Exception]] = []
    for view in possible_views(game):
        misfits = math.inf
        try:
            modules.install(view, seats)
            module = run_source(source)
            wrapper = getattr(module, "RewardWrapper", None)
            if wrapper and issubclass(wrapper, TeamWrapper) != view.of_teams:
                continue
            policy = _build(module, modules.PufferEnv(view, seats), weights)
            misfits = _count_misfits(policy.state_dict(), weights)
            policy.load_state_dict(weights)
            policy.eval()
            _step_once(policy, view)
        except Exception as error:
            failures.append((misfits, error))
        else:
            return Loaded(view, policy, wrapper)
    raise min(failures, key=lambda failure: failure[0])[1]


def _build(module: ModuleType, env: modules.PufferEnv, weights: Mapping[str, Tensor]) -> nn.Module:
    if hasattr(module, "make_policy"):
        return checked_sampler(module.make_policy())
    policies = _subclasses(module, models.PufferPolicy)
    recurrents = _subclasses(module, models.RecurrentWrapper)
    networks = {name: each for name, each in policies.items() if name not in recurrents}
    network = _chosen("Policy", networks)(env)
    # A trainer's flags choose whether there is an LSTM and how deep it is, so the weights tell.
    if not any(name.startswith("policy.policy.") for name in weights):
        return models.Sampler(network)
    layers = sum(bool(_LSTM_LAYER.fullmatch(name)) for name in weights)
    recurrent = _chosen("Recurrent", recurrents)
    return models.RecurrentSampler(recurrent(env, network, num_layers=layers))


def _subclasses(module: ModuleType, base: type) -> dict[str, Any]:
    """Those that the source itself defines, by its names for them."""
    return {
        name: value
        for name, value in vars(module).items()
        if isinstance(value, type)
        and issubclass(value, base)
        and value.__module__ != base.__module__
    }


def _chosen(name: str, classes: Mapping[str, Any]) -> Any:
    if name in classes:
        return classes[name]
    if not classes:
        raise Unfit(f"the source defines no function `make_policy`, and no class `{name}`")
    if len(set(classes.values())) > 1:
        raise Unfit(f"say which of {', '.join(classes)} plays, with a line `{name} = ...`")
    return next(iter(classes.values()))


def _count_misfits(wanted: Mapping[str, Tensor], given: Mapping[str, Tensor]) -> int:
    shapes = [{(name, each.shape) for name, each in state.items()} for state in (wanted, given)]
    return len(shapes[0] ^ shapes[1])


def _step_once(policy: nn.Module, view: View) -> None:
    """On zeros, which its own pipeline shows it for the dead."""
    width = sum(map(math.prod, view.parts.values()))
    MatchPolicy(policy, len(view.choices)).act([0, 1], torch.zeros(2, width))
