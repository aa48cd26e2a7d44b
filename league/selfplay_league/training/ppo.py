"""Proximal policy optimisation: one update from one batch."""

import torch
from torch.nn.utils import clip_grad_norm_

from selfplay_league.policies.network import Network
from selfplay_league.settings import PPOSettings
from selfplay_league.training.progress import UpdateMetrics
from selfplay_league.training.trajectories import Batch


def update(
    network: Network,
    optimiser: torch.optim.Optimizer,
    batch: Batch,
    settings: PPOSettings,
    generator: torch.Generator,
) -> UpdateMetrics:
    observation = {leaf: network.tensor(array) for leaf, array in batch.observation.items()}
    legal, actions, old_log_probs, advantages, returns = map(
        network.tensor,
        (batch.legal, batch.actions, batch.log_probs, batch.advantages, batch.returns),
    )
    advantages = (advantages - advantages.mean()) / (advantages.std(correction=0) + 1e-8)

    measured = []
    minibatches = max(1, len(actions) // settings.minibatch)
    for _ in range(settings.epochs):
        shuffled = torch.randperm(len(actions), generator=generator).to(actions.device)
        for rows in shuffled.tensor_split(minibatches):
            shown = {leaf: array[rows] for leaf, array in observation.items()}
            log_probs, values = network(shown, legal[rows])

            log_ratio = log_probs.gather(1, actions[rows, None]).squeeze(1) - old_log_probs[rows]
            ratio = log_ratio.exp()
            clipped = ratio.clamp(1 - settings.clip, 1 + settings.clip)
            policy_loss = -torch.min(ratio * advantages[rows], clipped * advantages[rows]).mean()
            value_loss = 0.5 * (values - returns[rows]).square().mean()
            entropy = -(log_probs.exp() * log_probs.where(legal[rows], 0)).sum(dim=1).mean()
            loss = (
                policy_loss + settings.value_weight * value_loss - settings.entropy_weight * entropy
            )

            optimiser.zero_grad()
            loss.backward()
            clip_grad_norm_(network.parameters(), settings.max_grad_norm, foreach=True)
            optimiser.step()

            with torch.no_grad():
                kl = (ratio - 1 - log_ratio).mean()
                measured.append(torch.stack([policy_loss, value_loss, entropy, kl]))

    return UpdateMetrics(*torch.stack(measured).mean(dim=0).tolist())
