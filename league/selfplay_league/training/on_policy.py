"""What PPO shares with plugins' algorithms: sampled play, advantages by GAE, and Adam."""

import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np
import torch

from selfplay_league.core.errors import BadInput
from selfplay_league.core.records import parse
from selfplay_league.core.settings import PPOSettings
from selfplay_league.core.turns import Policy
from selfplay_league.games.adapter import Wants
from selfplay_league.games.arena import Arena
from selfplay_league.networks.network import Network
from selfplay_league.play.loop import Tick
from selfplay_league.policies.neural import NeuralPolicy
from selfplay_league.training.adam import Adam
from selfplay_league.training.algorithm import AlgorithmSetup, AlgorithmState
from selfplay_league.training.batch import Batch
from selfplay_league.training.experience import Recorder
from selfplay_league.training.moments import load_moments, moments_of
from selfplay_league.training.replicas import scaling
from selfplay_league.training.reward_scale import RewardScale
from selfplay_league.training.trajectories import Trajectories

_AWAITS = "awaits_outcome"

# Takes its gradient steps on one batch, and returns metrics by name.
Update = Callable[
    [Network, torch.optim.Optimizer, Batch, PPOSettings, torch.Generator], dict[str, float]
]


class OnPolicy:
    """Hands each batch of the learner's latest decisions, once, to `update`."""

    def __init__(self, setup: AlgorithmSetup, update: Update) -> None:
        ppo = _for_one_of(setup.replicas.count, setup.settings.ppo)
        if not setup.game.spec.roles_cooperate:
            ppo = ppo.model_copy(update={"signalling_weight": 0})
        shaping = setup.settings.training.reward
        self.wants = Wants(infos=bool(shaping))
        self._network = setup.network
        self._settings = ppo
        self._update = update
        self._generator = torch.Generator().manual_seed(setup.seed)
        self._recorder = Recorder(setup.game, setup.role, setup.network, shaping)
        self._sequence = ppo.sequence if setup.network.memory_size else 1
        horizon = ppo.horizon
        if horizon > 1:  # fragments hold whole sequences
            horizon = math.ceil(horizon / self._sequence) * self._sequence
        self._trajectories = Trajectories(
            setup.copies, setup.game.spec.seats, ppo.batch, ppo.gamma, horizon
        )
        betas = scaling.adam_betas(setup.replicas.count)
        self._optimiser = Adam(setup.network.parameters(), betas=betas, eps=1e-5, fused=True)
        load_moments(self._optimiser, setup.network, setup.state)
        saved_scale = setup.state.fields.get("reward_scale", {})
        self._reward_scale = parse(RewardScale, saved_scale, "the learner's reward scale")
        self._agreed_scale = self._reward_scale
        self._replicas = setup.replicas
        self._awaits_outcome = ppo.wait_for_outcome and setup.state.fields.get(_AWAITS, True)

    def actor(self, arena: Arena) -> Policy:
        return NeuralPolicy(self._network)

    def record(self, tick: Tick) -> None:
        self._recorder.record(tick, self._trajectories)

    def can_update(self, last: bool) -> bool:
        if last:
            return self._trajectories.closed >= 2  # standardising advantages takes two of them
        return self._trajectories.ready >= self._settings.batch

    def update(self, spent: float) -> dict[str, float]:
        settings = self._settings
        trajectories = self._trajectories
        early = trajectories.ready < settings.batch  # as it is only at the part's end
        self._reward_scale = self._reward_scale.including(trajectories.discounted_rewards(early))
        self._awaits_outcome = self._awaits_outcome and not trajectories.has_outcome
        batch = trajectories.take(
            settings.gae_lambda, self._reward_scale.value, self._sequence, early
        )
        if self._awaits_outcome:  # once standardised, their noise would end all exploration
            batch = replace(batch, advantages=np.zeros_like(batch.advantages))
        self._optimiser.param_groups[0]["lr"] = learning_rate(settings, spent, len(batch.actions))

        self._network.train()
        metrics = self._update(self._network, self._optimiser, batch, settings, self._generator)
        self._network.eval()
        if not all(map(math.isfinite, metrics.values())):
            raise BadInput(f"training diverged ({metrics}); lower ppo.learning_rate")
        # Afterwards, so that the update saw each observation as the learner did when it acted.
        self._network.observe(batch.observation)
        return metrics

    def share(self) -> None:
        self._reward_scale = self._reward_scale.merged(self._agreed_scale, self._replicas)
        self._agreed_scale = self._reward_scale

    def snapshot(self) -> Network:
        return self._network

    def state(self) -> AlgorithmState:
        return AlgorithmState(
            tensors=moments_of(self._optimiser, self._network),
            fields={"reward_scale": self._reward_scale.model_dump(), _AWAITS: self._awaits_outcome},
        )


def _for_one_of(replicas: int, settings: PPOSettings) -> PPOSettings:
    scaled = {
        "batch": max(2, round(settings.batch / scaling.on_policy_batch_divisor(replicas))),
        "minibatch": max(2, math.ceil(settings.minibatch / scaling.size_divisor(replicas))),
        "learning_rate": settings.learning_rate * scaling.on_policy_rate_share(replicas),
    }
    return settings.model_copy(update=scaled)


def learning_rate(settings: PPOSettings, spent: float, decisions: int) -> float:
    """For a batch of so many decisions. Annealing falls in a straight line to a tenth."""
    decay = 1 - 0.9 * spent if settings.anneal else 1
    # What is left at the end of a part may be a handful of decisions, which earn a smaller step.
    fullness = min(1, decisions / min(settings.minibatch, settings.batch))
    return settings.learning_rate * decay * fullness
