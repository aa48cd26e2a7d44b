"""Proximal policy optimisation: one update from one batch."""

from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn.functional import mse_loss

from selfplay_league.core.settings import PPOSettings
from selfplay_league.networks.network import Network
from selfplay_league.training.batch import Batch


def update(
    network: Network,
    optimiser: torch.optim.Optimizer,
    batch: Batch,
    settings: PPOSettings,
    generator: torch.Generator,
) -> dict[str, float]:
    parameters, measured = list(network.parameters()), []
    for _ in range(settings.epochs):
        for now in batch.minibatches(network, settings.minibatch, generator):
            log_ratio = now.distribution.log_prob(now.actions) - now.old_log_probs
            ratio = log_ratio.exp()
            clipped = ratio.clamp(1 - settings.clip, 1 + settings.clip)
            policy_loss = -torch.min(ratio * now.advantages, clipped * now.advantages).mean()
            value_loss = 0.5 * mse_loss(now.values, now.returns)
            entropy = now.distribution.entropy().mean()
            loss = (
                policy_loss + settings.value_weight * value_loss - settings.entropy_weight * entropy
            )

            _set_gradients(parameters, loss, settings.max_grad_norm)
            optimiser.step()

            with torch.no_grad():
                kl = (ratio - 1 - log_ratio).mean()  # how far the policy has moved
                measured.append(torch.stack([policy_loss, value_loss, entropy, kl]))

    means = torch.stack(measured).mean(dim=0).tolist()
    return dict(zip(("policy_loss", "value_loss", "entropy", "kl"), means, strict=True))


def _set_gradients(parameters: Sequence[Tensor], loss: Tensor, longest: float) -> None:
    """`zero_grad`, `backward` and `clip_grad_norm_`, whose wrappers outweigh a small network."""
    for parameter in parameters:
        parameter.grad = None
    loss.backward()  # type: ignore[no-untyped-call]
    gradients = [each.grad for each in parameters if each.grad is not None]
    length = torch.linalg.vector_norm(torch.cat([each.flatten() for each in gradients]))
    scale = (longest / length).clamp(max=1)
    for gradient in gradients:
        gradient.mul_(scale)
