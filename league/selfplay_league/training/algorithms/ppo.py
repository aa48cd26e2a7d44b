"""Proximal policy optimisation (Schulman and others, 2017, arXiv:1707.06347)."""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import mse_loss

from selfplay_league.core.settings import PPOSettings
from selfplay_league.networks.network import Network
from selfplay_league.training.algorithm import Algorithm, AlgorithmSetup
from selfplay_league.training.batch import Batch, Minibatch
from selfplay_league.training.on_policy import OnPolicy

# In nats: more than two distinct signals carry. A bonus beyond it would only end exploration.
_ENOUGH_INFORMATION = 0.8


class Loss(NamedTuple):
    total: Tensor
    policy_loss: Tensor
    value_loss: Tensor
    entropy: Tensor
    log_ratio: Tensor  # [rows]

    def detached(self) -> "Loss":
        return Loss(*(each.detach() for each in self))


def start(setup: AlgorithmSetup) -> Algorithm:
    return OnPolicy(setup, update)


def update(
    network: Network,
    optimiser: torch.optim.Optimizer,
    batch: Batch,
    settings: PPOSettings,
    generator: torch.Generator,
) -> dict[str, float]:
    parameters = list(network.parameters())
    losses = []
    for _ in range(settings.epochs):
        for minibatch in batch.minibatches(network, settings.minibatch, generator):
            loss = loss_of(minibatch, settings)
            set_gradients(parameters, loss.total, settings.max_grad_norm)
            optimiser.step()
            losses.append(loss.detached())
    return metrics_of(losses, batch, settings.clip)


def loss_of(minibatch: Minibatch, settings: PPOSettings) -> Loss:
    """The paper's equations 7 and 9, with the sign turned so that less is better.

    ratio       = new probability of the action / its probability when it was taken
    policy_loss = -mean(min(ratio * advantage, clamp(ratio, 1 - clip, 1 + clip) * advantage))
    value_loss  = mean((value - return)^2) / 2
    total       = policy_loss + value_weight * value_loss - entropy_weight * entropy
    """
    advantages = minibatch.advantages
    log_ratio = minibatch.distribution.log_prob(minibatch.actions) - minibatch.old_log_probs
    ratio = log_ratio.exp()
    clipped = ratio.clamp(1 - settings.clip, 1 + settings.clip)
    policy_loss = -torch.min(ratio * advantages, clipped * advantages).mean()
    value_loss = 0.5 * mse_loss(minibatch.values, minibatch.returns)
    entropy = minibatch.distribution.entropy().mean()
    total = policy_loss + settings.value_weight * value_loss - settings.entropy_weight * entropy
    if settings.signalling_weight:
        # A frozen partner rewards no signal until it has learned one, and learns none from noise.
        # This breaks that deadlock, as positive signalling does (Eccles and others, 2019).
        information = minibatch.distribution.information().clamp(max=_ENOUGH_INFORMATION)
        total = total - settings.signalling_weight * information
    return Loss(total, policy_loss, value_loss, entropy, log_ratio)


def metrics_of(losses: Sequence[Loss], batch: Batch, clip: float) -> dict[str, float]:
    """Means over an update, worked out once so that no minibatch waits for the device."""
    log_ratio = torch.cat([loss.log_ratio for loss in losses])
    ratio = log_ratio.exp()
    samples = {
        "policy_loss": torch.stack([loss.policy_loss for loss in losses]),
        "value_loss": torch.stack([loss.value_loss for loss in losses]),
        "entropy": torch.stack([loss.entropy for loss in losses]),
        "kl": ratio - 1 - log_ratio,  # the estimate that others call approx_kl
        "clipfrac": ((ratio - 1).abs() > clip).float(),
    }
    means = torch.stack([values.mean() for values in samples.values()])
    return dict(zip(samples, means.tolist(), strict=True)) | _explained_variance(batch)


def _explained_variance(batch: Batch) -> dict[str, float]:
    """1 - var(return - value) / var(return), or nothing where either has no variance.

    A return is its value plus its advantage, so the advantages are the errors.
    """
    variance = batch.returns.var(dtype="float64")
    if variance == 0 or not batch.advantages.any():
        return {}
    return {"explained_variance": float(1 - batch.advantages.var(dtype="float64") / variance)}


def set_gradients(parameters: Sequence[Tensor], loss: Tensor, longest: float) -> None:
    """`zero_grad`, `backward` and `clip_grad_norm_`, whose wrappers outweigh a small network."""
    for parameter in parameters:
        parameter.grad = None
    loss.backward()  # type: ignore[no-untyped-call]
    gradients = [each.grad for each in parameters if each.grad is not None]
    length = torch.linalg.vector_norm(torch.cat([each.flatten() for each in gradients]))
    scale = (longest / length).clamp(max=1)
    for gradient in gradients:
        gradient.mul_(scale)
