"""Proximal policy optimisation: one update from one batch."""

import torch
from torch.nn.functional import mse_loss
from torch.nn.utils import clip_grad_norm_

from selfplay_league.policies.network import Network
from selfplay_league.settings import PPOSettings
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

            optimiser.zero_grad()
            loss.backward()  # type: ignore[no-untyped-call]
            clip_grad_norm_(parameters, settings.max_grad_norm, foreach=True)
            optimiser.step()

            with torch.no_grad():
                kl = (ratio - 1 - log_ratio).mean()  # how far the policy has moved
                measured.append(torch.stack([policy_loss, value_loss, entropy, kl]))

    means = torch.stack(measured).mean(dim=0).tolist()
    return dict(zip(("policy_loss", "value_loss", "entropy", "kl"), means, strict=True))
