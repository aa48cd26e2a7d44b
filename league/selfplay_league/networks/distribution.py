"""A distribution over whole actions: a categorical for each choice, a normal for each number."""

import copy
import math
from itertools import accumulate
from typing import Self

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from selfplay_league.core.spec import Actions
from selfplay_league.core.turns import draw
from selfplay_league.networks.transfers import constant

_LOG_ROOT_2PI = 0.5 * math.log(2 * math.pi)


class Distribution:
    """Normals live on a scale where each range runs from -1 to 1. The game clips what is drawn."""

    def __init__(self, actions: Actions, outputs: Tensor, log_std: Tensor, legal: Tensor) -> None:
        self._actions = actions
        self._legal = legal
        self.log_std = log_std
        # Around a small network each operation costs more than its arithmetic, so none is idle.
        logits = outputs
        self.mean = outputs.new_empty(len(outputs), 0)
        if actions.ranges:
            logits, self.mean = torch.split(outputs, [legal.shape[1], len(actions.ranges)], dim=1)
        logits = torch.where(legal, logits, torch.finfo(logits.dtype).min)
        if len(actions.choices) > 1:
            heads = torch.split(logits, list(actions.choices), dim=1)
            self.log_probs = torch.cat([head.log_softmax(dim=1) for head in heads], dim=1)
        else:
            self.log_probs = logits.log_softmax(dim=1)  # [rows, all choices' options]

    def with_tensors(self, log_probs: Tensor, mean: Tensor, log_std: Tensor, legal: Tensor) -> Self:
        """The same distribution, made of these copies of its tensors on another device."""
        moved = copy.copy(self)
        moved.log_probs = log_probs
        moved.mean = mean
        moved.log_std = log_std
        moved._legal = legal
        return moved

    def log_prob(self, actions: Tensor) -> Tensor:
        choices = self._actions.choices
        options = actions[:, : len(choices)].long()
        if len(choices) > 1:
            starts = (0, *accumulate(choices[:-1]))
            options = options + constant(starts, options.dtype, options.device)
        total = self.log_probs.gather(1, options).sum(dim=1)
        if self._actions.ranges:
            centre, radius = range_scales(self._actions, self.mean)
            z = ((actions[:, len(choices) :] - centre) / radius - self.mean) * (-self.log_std).exp()
            total = total - (0.5 * z.square() + self.log_std + _LOG_ROOT_2PI).sum(dim=1)
        return total

    def entropy(self) -> Tensor:
        total = -(self.log_probs.exp() * self.log_probs.where(self._legal, 0)).sum(dim=1)
        if self._actions.ranges:
            total = total + (self.log_std + 0.5 + _LOG_ROOT_2PI).sum()
        return total

    def log_barrier(self) -> Tensor:
        """-mean(log p) over each row's legal options. It grows without bound as any dies out."""
        options = self._legal.sum(dim=1).clamp(min=1)
        return -self.log_probs.where(self._legal, 0).sum(dim=1) / options

    def information(self) -> Tensor:
        """The mutual information of a row and its choices, in nats: H(mean p) - mean H(p)."""
        probabilities = self.log_probs.exp()
        overall = probabilities.mean(dim=0)
        log_ratios = (self.log_probs - (overall + 1e-12).log()).where(self._legal, 0)
        return (probabilities * log_ratios).sum(dim=1).mean()

    def kl_from(self, other: "Distribution") -> Tensor:
        """KL(self || other) for each row, in nats. Both have the same legal options."""
        log_ratios = (self.log_probs - other.log_probs).where(self._legal, 0)
        total = (self.log_probs.exp() * log_ratios).sum(dim=1)
        if self._actions.ranges:
            # Between normals: (std_ratio^2 + shift^2) / 2 - log(std_ratio) - 1/2.
            log_std_ratio = self.log_std - other.log_std
            shift = (self.mean - other.mean) / other.log_std.exp()
            squares = (2 * log_std_ratio).exp() + shift.square()
            total = total + (squares / 2 - log_std_ratio - 0.5).sum(dim=1)
        return total

    def sample(self, noise: NDArray[np.float64]) -> NDArray[np.float32]:
        """The actions at these quantiles, `[rows, action width]`."""
        choices = self._actions.choices
        actions = np.empty(noise.shape, np.float32)
        weights = (self.log_probs.exp() * self._legal).cpu().numpy()
        actions[:, : len(choices)] = draw(weights, choices, noise)
        if self._actions.ranges:
            z = torch.special.ndtri(torch.from_numpy(noise[:, len(choices) :])).to(self.mean)
            centre, radius = range_scales(self._actions, self.mean)
            numbers = centre + radius * (self.mean + self.log_std.exp() * z)
            actions[:, len(choices) :] = numbers.cpu().numpy()
        return actions


def range_scales(actions: Actions, like: Tensor) -> tuple[Tensor, Tensor]:
    """Each range's centre and radius: 0 and 1 where it lacks a bound."""
    spans = []
    for low, high in actions.ranges:
        if low is None or high is None:
            spans.append((0.0, 1.0))
        else:
            spans.append(((low + high) / 2, (high - low) / 2 or 1))
    centre, radius = constant(tuple(spans), like.dtype, like.device).T
    return centre, radius
