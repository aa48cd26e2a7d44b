"""Whether a learner that plays only itself is improving, which its own matches cannot show."""

import random
from statistics import fmean

from selfplay_league.matchmaking.lineups import FixtureQueue, training_fixtures
from selfplay_league.matchmaking.opponents import LEARNER
from selfplay_league.networks.network import Network
from selfplay_league.play.evaluation import evaluate
from selfplay_league.play.seating import Member
from selfplay_league.training.part import Part, PartPlan

_TRAINING_MATCHES_EACH = 40  # which keeps the cost in proportion, however long a match is
_LEAST_MATCHES = 8
_MOST_MATCHES = 400


def matches_to_spare(plan: PartPlan, part: Part) -> int:
    """For each rival. None are needed where training itself has met other policies."""
    if not plan.role.competitive or plan.settings.opponents.mirror < 1:
        return 0
    matches = (part.progress.matches - plan.done.matches) // _TRAINING_MATCHES_EACH
    return min(matches, _MOST_MATCHES) if matches >= _LEAST_MATCHES else 0


def lead(plan: PartPlan, network: Network, rival: Member, matches: int) -> float:
    """The network's mean score less the rival's, where they share their role's seats evenly."""
    other_roles = {role: roster for role, roster in plan.frozen.items() if role != plan.role.name}
    seated = {role: list(roster) for role, roster in other_roles.items()}
    roster = {key: member for each in other_roles.values() for key, member in each.items()}
    rival_key = max(roster, default=LEARNER) + 1
    evenly = plan.settings.opponents.model_copy(update={"mirror": 0, "learner_share": 0.5})
    endless = training_fixtures(
        plan.game.spec,
        plan.role,
        seated | {plan.role.name: [rival_key]},
        evenly,
        opening=0,
        rng=random.Random(f"{plan.seed}:yardstick"),
    )
    roster |= {LEARNER: network, rival_key: rival}
    played = evaluate(plan.game, roster, list(FixtureQueue(endless, None).take(matches)))

    def mean_score(key: int) -> float:
        return fmean(
            score
            for match in played
            for seated, score in zip(match.fixture.lineup, match.scores, strict=True)
            if seated == key
        )

    return mean_score(LEARNER) - mean_score(rival_key)
