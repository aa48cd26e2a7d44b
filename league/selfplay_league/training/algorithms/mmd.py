"""Magnetic mirror descent (Sokota and others, 2023, arXiv:2206.05825), for hidden information.

Plain self-play circles around a mixed equilibrium. A pull towards a magnet policy damps that, and
since the magnet trails the learner, it does not move the point at which they settle. That the
magnet is an average of weights, and that snapshots are another, is ours. So is the barrier: under
entropy alone a bad move becomes so rare that the reply to it is never learned.
"""

import math
from dataclasses import replace

import torch

from selfplay_league.core.records import Natural, Record, parse
from selfplay_league.core.settings import PPOSettings
from selfplay_league.networks.network import Network
from selfplay_league.play.loop import Tick
from selfplay_league.training.algorithm import Algorithm, AlgorithmSetup, AlgorithmState
from selfplay_league.training.algorithms import ppo
from selfplay_league.training.batch import Batch
from selfplay_league.training.moving_average import MovingAverage
from selfplay_league.training.on_policy import OnPolicy


class _Age(Record):
    mmd_steps: Natural = 0


def start(setup: AlgorithmSetup) -> Algorithm:
    return MirrorDescent(setup)


class MirrorDescent(OnPolicy):
    def __init__(self, setup: AlgorithmSetup) -> None:
        super().__init__(setup, self._descend)
        self._mmd = setup.settings.mmd
        self._magnet = MovingAverage("magnet", setup.network, setup.state)
        self._average = MovingAverage("average", setup.network, setup.state)
        self._steps = parse(_Age, setup.state.fields, "the learner's state").mmd_steps
        self._steps_at_update = self._steps
        self._entropy_share = 1.0

    def record(self, tick: Tick) -> None:
        super().record(tick)
        own_steps = sum(len(move.turn.copies) for move in tick.moves)
        self._steps += own_steps * self._replicas.count  # the others play about as many

    def update(self, spent: float) -> dict[str, float]:
        """With `new` steps since the last update, each follower goes a share of its way:

        magnet:  1 - exp(-new / magnet_steps)
        average: 1 - (steps before / steps now) ^ (1 / average_share)

        The average therefore weighs step t by t ^ (1 / average_share - 1), and it trails the
        learner by the same share of a short run as of a long one.
        """
        settings = self._mmd
        self._entropy_share = settings.final_entropy_share**spent
        metrics = super().update(spent)
        new_steps = self._steps - self._steps_at_update
        self._magnet.follow(1 - math.exp(-new_steps / settings.magnet_steps))
        if settings.average_share:
            kept = (self._steps_at_update / self._steps) ** (1 / settings.average_share)
        else:
            kept = 0
        self._average.follow(1 - kept)
        self._steps_at_update = self._steps
        return metrics

    def _descend(
        self,
        network: Network,
        optimiser: torch.optim.Optimizer,
        batch: Batch,
        settings: PPOSettings,
        generator: torch.Generator,
    ) -> dict[str, float]:
        """loss = PPO's + magnet_weight * mean(KL(learner || magnet)) + barrier_weight * barrier"""
        barrier_weight = self._mmd.barrier_weight * self._entropy_share
        entropy_weight = settings.entropy_weight * self._entropy_share
        settings = settings.model_copy(update={"entropy_weight": entropy_weight})
        parameters = list(network.parameters())
        losses = []
        distances = []
        for _ in range(settings.epochs):
            # A copy of the generator deals the magnet the same rows.
            magnets = batch.minibatches(
                self._magnet.network, settings.minibatch, generator.clone_state()
            )
            learners = batch.minibatches(network, settings.minibatch, generator)
            for minibatch, magnet in zip(learners, magnets, strict=True):
                loss = ppo.loss_of(minibatch, settings)
                distance = minibatch.distribution.kl_from(magnet.distribution).mean()
                barrier = minibatch.distribution.log_barrier().mean()
                total = loss.total + self._mmd.magnet_weight * distance + barrier_weight * barrier
                ppo.set_gradients(parameters, total, settings.max_grad_norm)
                optimiser.step()
                losses.append(loss.detached())
                distances.append(distance.detach())
        metrics = ppo.metrics_of(losses, batch, settings.clip)
        return metrics | {"magnet_kl": float(torch.stack(distances).mean())}

    def snapshot(self) -> Network:
        return self._average.network

    def state(self) -> AlgorithmState:
        state = super().state()
        return replace(
            state,
            tensors={**state.tensors, **self._magnet.tensors(), **self._average.tensors()},
            fields={**state.fields, **_Age(mmd_steps=self._steps).model_dump()},
        )
