"""Whether each built-in network computes on a device what it does on the CPU, and its waits."""

import copy
from collections.abc import Callable
from dataclasses import replace
from functools import cache, partial
from itertools import islice
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from selfplay_cli.checkup.cases import NetworkCase
from selfplay_league.core.architecture import Architecture
from selfplay_league.core.device import Device
from selfplay_league.core.settings import PPOSettings
from selfplay_league.core.turns import Choice, Turn
from selfplay_league.games.game import Game, open_game
from selfplay_league.matchmaking.lineups import Fixture
from selfplay_league.networks.network import Network
from selfplay_league.play.seating import open_runner
from selfplay_league.policies.frozen import frozen_groups
from selfplay_league.policies.neural import NeuralPolicy
from selfplay_league.training.adam import Adam
from selfplay_league.training.algorithms import ppo
from selfplay_league.training.batch import Batch
from selfplay_league.training.learner import Learner

# Runs a function, and says how often it waited for the device.
WaitCounter = Callable[[Callable[[], object]], int]

_SEATS = 32
_MINIBATCHES = 4

_opened = cache(open_game)


class NetworkFindings(NamedTuple):
    """A gap is the length of the difference from the CPU's vector, over that vector's length."""

    output_gap: float
    gradient_gap: float
    act_waits: int
    frozen_waits: int | None  # in the act of a frozen group, if such networks form one
    update_waits: int  # in several minibatches and the reading of their metrics


def examine(case: NetworkCase, device: Device, count_waits: WaitCounter) -> NetworkFindings:
    game = _opened(case.game)
    architecture = Architecture.choose(game.spec, game.spec.role(), case.settings)
    reference = Learner.fresh(architecture, seed=0).network
    return examine_on(sample_turn(game, reference), reference, device, count_waits)


def examine_on(
    turn: Turn, reference: Network, device: Device, count_waits: WaitCounter
) -> NetworkFindings:
    """`reference` is on the CPU, and a copy of it goes to the device."""
    network = copy.deepcopy(reference).place(device)
    batch = _batch(turn, NeuralPolicy(reference).act(turn), bool(network.memory_size))
    output_gap = _gap(_outputs(reference, turn), _outputs(network, turn))
    gradient_gap = _gap(_gradient(reference, batch), _gradient(network, batch))

    def settled_waits(work: Callable[[], object]) -> int:
        work()  # the first call may upload constants
        return count_waits(work)

    frozen_waits = None
    for group in frozen_groups({0: network, 1: copy.deepcopy(reference).place(device)}):
        mixed = replace(turn, policies=np.arange(len(turn.legal)) % 2)
        frozen_waits = settled_waits(partial(group.act, mixed))

    optimiser = Adam(network.parameters(), fused=True)
    settings = PPOSettings(epochs=1, minibatch=len(turn.legal) // _MINIBATCHES)
    act_waits = settled_waits(partial(NeuralPolicy(network).act, turn))
    update = partial(ppo.update, network.train(), optimiser, batch, settings, torch.Generator())
    return NetworkFindings(output_gap, gradient_gap, act_waits, frozen_waits, settled_waits(update))


def sample_turn(game: Game, network: Network) -> Turn:
    """The network's fourth turn, in matches against itself."""
    seats = game.spec.seats
    copies = max(1, _SEATS // seats)
    fixtures = [Fixture((1,) * seats, seed) for seed in range(copies)]
    with open_runner(game, {1: network}, copies) as runner:
        [tick] = islice(runner.play(fixtures), 3, 4)
        return tick.moves[0].turn


def _batch(turn: Turn, choice: Choice, in_sequences: bool) -> Batch:
    """The turn's decisions with made-up outcomes, in sequences of two lengths if need be."""
    assert choice.log_probs is not None
    rows = len(turn.legal)
    sequences = np.arange(rows).reshape(-1, 2 if in_sequences else 1)
    sequences[0, 1:] = -1
    outcomes = np.linspace(-1, 1, rows, dtype=np.float32)
    return Batch(
        observation=turn.observation,
        legal=turn.legal,
        memory=turn.memory,
        actions=choice.actions,
        log_probs=choice.log_probs,
        advantages=outcomes,
        returns=outcomes,
        sequences=sequences,
    )


def _outputs(network: Network, turn: Turn) -> Tensor:
    output = NeuralPolicy(network).infer(turn.observation, turn.legal, turn.memory)
    distribution, values, memory = output.on_host(turn.legal)
    parts = [distribution.log_probs.exp(), distribution.mean, values, memory]
    return torch.cat([part.flatten() for part in parts])


def _gradient(network: Network, batch: Batch) -> Tensor:
    generator = torch.Generator().manual_seed(0)
    [minibatch] = batch.minibatches(network.train(), len(batch.actions), generator)
    loss = ppo.loss_of(minibatch, PPOSettings()).total
    gradients = torch.autograd.grad(loss, list(network.parameters()), allow_unused=True)
    network.eval()
    return torch.cat([each.flatten() for each in gradients if each is not None]).cpu()


def _gap(expected: Tensor, found: Tensor) -> float:
    return float(torch.dist(found, expected) / torch.linalg.vector_norm(expected))
