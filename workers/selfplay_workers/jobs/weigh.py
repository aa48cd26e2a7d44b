"""Run the plugin's sampler, whose code the API does not have."""

import random

from selfplay_league.core.errors import BadInput
from selfplay_league.core.faults import blamed
from selfplay_league.matchmaking.samplers import plugin_sampler
from selfplay_league.play.plugin_numbers import finite
from selfplay_league.wire.work import TrainOrder, Weighed
from selfplay_workers.jobs.context import JobContext


def weigh(order: TrainOrder, context: JobContext) -> Weighed:
    candidates = order.candidates
    name = plugin_sampler(order.settings.opponents)
    assert candidates is not None
    assert name is not None
    with blamed(f"the sampler {name!r}", order.settings.play.step_seconds):
        sampler = context.plugin().find("sampler", name)
        given = sampler(list(candidates), random.Random(order.seed))
        weights = [finite(each, "a weight") for each in given]
        if len(weights) != len(candidates) or min(weights) < 0:
            raise BadInput(f"it should give {len(candidates)} weights, none of them below 0")
    ids = [candidate.id for candidate in candidates]
    return Weighed(weights=dict(zip(ids, weights, strict=True)))
