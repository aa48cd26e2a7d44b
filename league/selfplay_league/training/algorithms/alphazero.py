"""Gumbel AlphaZero (Danihelka and others, 2022): a network learns what its own search finds."""

import math

import numpy as np
import torch
from torch import Tensor

from selfplay_league.core.errors import BadInput
from selfplay_league.core.searching import check_can_search
from selfplay_league.core.settings import AlphaZeroSettings
from selfplay_league.core.turns import Choice, Policy, Turn
from selfplay_league.games.adapter import Wants
from selfplay_league.games.arena import Arena
from selfplay_league.matchmaking.opponents import LEARNER
from selfplay_league.networks.network import Network
from selfplay_league.play.loop import Tick
from selfplay_league.policies.search.gumbel import SearchBudget, SearchResult
from selfplay_league.policies.search.leaves import ValueUnits
from selfplay_league.policies.search.policy import SearchPolicy
from selfplay_league.training.algorithm import Algorithm, AlgorithmSetup, AlgorithmState
from selfplay_league.training.muon import MuonAndAdam
from selfplay_league.training.replay.buffer import Examples, ReplayBuffer
from selfplay_league.training.replay.packing import deal, pack
from selfplay_league.training.replay.targets import ValueTargets
from selfplay_league.training.replicas.scaling import size_divisor

_SAVED_BYTES = 2**25  # of the replay buffer
_BUFFER = "replay_buffer/"


def start(setup: AlgorithmSetup) -> Algorithm:
    # Its network may be that of a snapshot, and not the one that its settings describe.
    check_can_search(setup.game.spec, setup.network.architecture, "the algorithm `alphazero`")
    return AlphaZero(setup)


class _Actor(SearchPolicy):
    """Keeps what its last search found."""

    searched: SearchResult

    def act(self, turn: Turn) -> Choice:
        self.searched = self.search(turn)
        return Choice(self.searched.actions[:, None])


class AlphaZero:
    wants = Wants()
    _actor: _Actor
    _targets: ValueTargets

    def __init__(self, setup: AlgorithmSetup) -> None:
        network = setup.network
        architecture = network.architecture
        replicas = setup.replicas
        self._setup = setup
        self._settings = _for_one_of(replicas.count, setup.settings.alphazero)
        self._rng = np.random.default_rng(setup.seed)
        self._returns = np.zeros((setup.copies, setup.game.spec.seats))  # before the next step
        self._fresh = 0  # positions since the last update

        [actions] = architecture.actions.choices
        self._buffer = ReplayBuffer(architecture.inputs, actions, self._settings.buffer)
        if saved := _saved_packs(setup.state):
            self._buffer.extend(deal(saved, replicas.rank, replicas.count))

        self._optimiser = MuonAndAdam(network, self._settings.weight_decay, setup.state)

    def actor(self, arena: Arena) -> Policy:
        settings = self._settings
        budget = SearchBudget(settings.simulations, settings.considered, noise=1)
        self._actor = _Actor(self._setup.network, arena, budget, repeatable=False)
        units = ValueUnits(self._actor.payoffs)
        seats = arena.spec.seats
        self._targets = ValueTargets(self._buffer, units, arena.copies, seats, settings.td_lambda)
        return self._actor

    def record(self, tick: Tick) -> None:
        for move in tick.moves:
            if move.policy == LEARNER:
                self._keep(move.turn, self._actor.searched)
            elif move.policy > LEARNER:
                self._keep(move.turn, None)

        after = tick.after
        cut = after.roles[self._setup.role.name].truncated.any(axis=1)
        ended = np.flatnonzero(after.over & ~cut)
        self._targets.end(ended, after.returns[ended])
        self._targets.cut_short(np.flatnonzero(after.over & cut))
        self._returns = np.where(after.over[:, None], 0, after.returns)

    def _keep(self, turn: Turn, searched: SearchResult | None) -> None:
        """An opponent's position teaches its value alone.

        Without those, a learner that beats its opponent would learn that whoever is to move wins.
        """
        rows = len(turn.copies)
        if searched:
            policy = searched.policy
            values = searched.values
        else:
            policy = np.zeros(turn.legal.shape, np.float32)
            values = np.full((rows, self._setup.game.spec.seats), np.nan)
        unknown = np.full(rows, np.nan, np.float32)
        numbers = self._buffer.add(Examples(turn.observation, turn.legal, policy, unknown))
        so_far = self._returns[turn.copies, turn.seats]
        self._targets.add(turn.copies, numbers, turn.seats, so_far, values)
        self._fresh += rows

    def can_update(self, last: bool) -> bool:
        return self._fresh >= (1 if last else self._settings.batch)

    def update(self, spent: float) -> dict[str, float]:
        settings = self._settings
        network = self._setup.network
        steps = math.ceil(settings.reuse * self._fresh / settings.minibatch)
        self._fresh = 0
        rate = settings.learning_rate * (1 - 0.95 * spent if settings.anneal else 1)

        network.train()
        measured = []
        for _ in range(steps):
            examples = self._buffer.sample(settings.minibatch, self._rng)
            losses = _losses(network, examples)
            network.zero_grad()
            total = losses["policy_loss"] + settings.value_weight * losses["value_loss"]
            total.backward()  # type: ignore[no-untyped-call]
            self._optimiser.step(rate)
            measured.append(torch.stack(list(losses.values())).detach())
        network.eval()
        network.observe(examples.observation)

        metrics = dict(zip(losses, torch.stack(measured).mean(dim=0).tolist(), strict=True))
        if not all(map(math.isfinite, metrics.values())):
            raise BadInput(f"training diverged ({metrics}); lower alphazero.learning_rate")
        return metrics | {"buffer": len(self._buffer) * self._setup.replicas.count}

    def share(self) -> None:
        """Each replica learns from its own share of the buffer, until `state` pools them."""

    def snapshot(self) -> Network:
        return self._setup.network

    def state(self) -> AlgorithmState:
        replicas = self._setup.replicas
        most_bytes = _SAVED_BYTES // replicas.count
        packs = replicas.gather(pack(self._buffer.columns(), most_bytes))
        if replicas.broken and (saved := _saved_packs(self._setup.state)):
            # What the others played in this part is lost with them, but not what they were dealt.
            others = [rank for rank in range(replicas.count) if rank != replicas.rank]
            packs += [pack(deal(saved, rank, replicas.count), most_bytes) for rank in others]
        tensors = {
            f"{_BUFFER}{rank}": torch.frombuffer(bytearray(data), dtype=torch.uint8)
            for rank, data in enumerate(packs)
        }
        return AlgorithmState(tensors | self._optimiser.moments())


def _saved_packs(state: AlgorithmState) -> list[bytes]:
    return [each.numpy().tobytes() for each in state.under(_BUFFER).values()]


def _for_one_of(replicas: int, settings: AlphaZeroSettings) -> AlphaZeroSettings:
    divisor = size_divisor(replicas)
    sizes = {
        "buffer": math.ceil(settings.buffer / replicas),
        "batch": math.ceil(settings.batch / divisor),
        "minibatch": math.ceil(settings.minibatch / divisor),
    }
    return settings.model_copy(update=sizes)


def _losses(network: Network, examples: Examples) -> dict[str, Tensor]:
    """Each is a mean over the rows that have its target.

    policy_loss = -sum(the search's policy * log(the network's))
    value_loss  = (value - target)^2
    """
    tensor = network.tensor
    legal = tensor(examples.legal)
    observation = {name: tensor(leaf) for name, leaf in examples.observation.items()}
    distribution, values, _ = network(observation, legal, torch.zeros(len(legal), 0))

    policy = tensor(examples.policy)
    cross_entropy = -(policy * distribution.log_probs.where(legal, 0)).sum()
    known = ~np.isnan(examples.value)
    errors = (values - tensor(np.nan_to_num(examples.value))) * tensor(known)
    return {
        "policy_loss": cross_entropy / policy.sum().clamp(min=1),
        "value_loss": errors.square().sum() / max(1, known.sum()),
        "entropy": distribution.entropy().mean(),
    }
