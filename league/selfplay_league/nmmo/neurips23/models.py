"""The base classes of pufferlib 0.4.5 and 0.7, under the names that their state dicts use."""

from types import SimpleNamespace
from typing import Any

import torch
from torch import Tensor, nn
from torch.distributions import Categorical

State = tuple[Tensor, Tensor]  # each [layers, rows, width]


class PufferPolicy(nn.Module):
    """A subclass brings `encode_observations` and `decode_actions`."""

    encode_observations: Any
    decode_actions: Any

    def __init__(self, env: Any) -> None:
        super().__init__()
        self.observation_space = env.single_observation_space
        self.action_space = env.single_action_space
        self.is_multidiscrete = True
        self.unflatten_context = getattr(env, "unflatten_context", None)  # which 0.4.5 lacks

    def forward(self, env_outputs: Tensor) -> Any:
        return self.decode_actions(*self.encode_observations(env_outputs))


class RecurrentWrapper(PufferPolicy):
    def __init__(
        self,
        env: Any,
        policy: PufferPolicy,
        input_size: int = 128,
        hidden_size: int = 128,
        num_layers: int = 1,
    ) -> None:
        super().__init__(env)
        self.policy = policy
        self.input_size = input_size
        self.hidden_size = hidden_size
        self.num_layers = num_layers
        self.recurrent: Any = SimpleNamespace(num_layers=0, hidden_size=0)
        if num_layers:
            self.recurrent = nn.LSTM(input_size, hidden_size, num_layers)

    def forward(self, x: Tensor, state: State | None) -> Any:  # type: ignore[override]
        """One step of each sequence, which is all that play needs."""
        features, lookup = self.policy.encode_observations(x)
        if self.recurrent.num_layers:
            [features], state = self.recurrent(features.unsqueeze(0), state)
        return *self.policy.decode_actions(features, lookup), state


class Sampler(nn.Module):
    """`frameworks.cleanrl.Policy`."""

    def __init__(self, policy: nn.Module) -> None:
        super().__init__()
        self.policy = policy

    def get_action_and_value(self, x: Tensor, action: Any = None, done: Any = None) -> Any:
        logits, value = self.policy(x)
        return *sample_logits(logits, action), value


class RecurrentSampler(nn.Module):
    """`frameworks.cleanrl.RecurrentPolicy`."""

    def __init__(self, policy: Any) -> None:
        super().__init__()
        self.policy = policy

    @property
    def lstm(self) -> Any:
        return self.policy.recurrent if hasattr(self.policy, "recurrent") else self.policy.lstm

    def get_action_and_value(
        self, x: Tensor, state: State | None = None, action: Any = None, done: Any = None
    ) -> Any:
        logits, value, state = self.policy(x, state)
        return *sample_logits(logits, action), value, state


def sample_logits(logits: list[Tensor], action: Any = None) -> tuple[Tensor, Tensor, Tensor]:
    """Actions `[rows, heads]`, their log-probabilities, and the entropies."""
    if any(head.isnan().any() for head in logits):
        raise ValueError("the network's logits are NaN")
    heads: list[Any] = [Categorical(logits=head, validate_args=False) for head in logits]
    if action is None:
        action = torch.stack([head.sample() for head in heads], dim=1)
    log_probs = [head.log_prob(action[:, column]) for column, head in enumerate(heads)]
    entropies = [head.entropy() for head in heads]
    return action, torch.stack(log_probs).sum(dim=0), torch.stack(entropies).sum(dim=0)


def layer_init(layer: Any, std: float = 2**0.5, bias_const: float = 0.0) -> Any:
    nn.init.orthogonal_(layer.weight, std)
    nn.init.constant_(layer.bias, bias_const)
    return layer
