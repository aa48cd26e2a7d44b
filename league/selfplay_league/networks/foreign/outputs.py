"""From a foreign network's outputs to a distribution over the game's actions."""

import torch
from torch import Tensor
from torch.nn.functional import one_hot

from selfplay_league.core.foreign import Meaning
from selfplay_league.core.spec import Actions
from selfplay_league.networks.distribution import Distribution, range_scales

NEVER = -1e4  # as a logit: its probability is zero, unless nothing better is legal
_NO_NOISE = -20.0


def width_of(meaning: Meaning, actions: Actions) -> int | None:
    """How many outputs of this meaning the actions need. None if they cannot be played so."""
    options = sum(actions.choices)
    numbers = len(actions.ranges)
    match meaning:
        case "logits":  # and for each number, its mean
            return options + numbers
        case "actions":
            return actions.width
        case "gaussian":
            return None if options else 2 * numbers
    return None if numbers else options


def distribution(
    actions: Actions,
    meaning: Meaning,
    unit_actions: bool,
    outputs: Tensor,
    log_std: Tensor | None,
    legal: Tensor,
) -> Distribution:
    """Without a `log_std`, numbers are played as they are."""
    count = len(actions.choices) if meaning == "actions" else legal.shape[1]
    scores = outputs[:, :count]
    mean = outputs[:, count:]
    if meaning == "gaussian":
        mean, log_std = mean.chunk(2, dim=1)
    if log_std is None:
        log_std = outputs.new_full((len(actions.ranges),), _NO_NOISE)
    if actions.ranges and not unit_actions:
        centre, radius = range_scales(actions, outputs)
        mean = (mean - centre) / radius
        log_std = log_std - radius.log()
    logits = _logits(actions.choices, meaning, scores, legal) if actions.choices else scores
    return Distribution(actions, torch.cat([logits, mean], dim=1), log_std, legal)


def _logits(choices: tuple[int, ...], meaning: Meaning, scores: Tensor, legal: Tensor) -> Tensor:
    match meaning:
        case "probabilities":
            return scores.log().clamp(min=NEVER)
        case "q_values":
            heads = torch.split(scores.where(legal, -torch.inf), list(choices), dim=1)
            taken = torch.stack([head.argmax(dim=1) for head in heads], dim=1)
        case "actions":
            taken = scores.nan_to_num().round().long()
        case _:
            return scores
    flags = [
        one_hot(column.clamp(0, options - 1), options)
        for column, options in zip(taken.T, choices, strict=True)
    ]
    # A NaN must come through, so that the policy is known to be broken.
    logits = (1.0 - torch.cat(flags, dim=1)) * NEVER
    return logits.masked_fill(scores.isnan().any(dim=1, keepdim=True), torch.nan)
