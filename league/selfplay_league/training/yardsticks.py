"""Whether a learner that plays only itself is improving, which its own matches cannot show."""

import random
from statistics import fmean

from selfplay_league.matchmaking.lineups import new_seed, plan_round
from selfplay_league.matchmaking.opponents import LEARNER
from selfplay_league.networks.network import Network
from selfplay_league.play.evaluation import evaluate
from selfplay_league.play.seating import Member
from selfplay_league.training.part import Part, PartPlan

# Shares of the part's own play, which keep the cost in proportion however long a match is.
_USUAL_SHARE = 1 / 40
_LARGEST_SHARE = 1 / 4
_CHEAP_STEPS = 2000  # so many are spared by a short part, up to the largest share
_LEAST_MATCHES = 8
_MOST_MATCHES = 400


def matches_to_spare(plan: PartPlan, part: Part) -> int:
    """For each rival. None are needed where training itself has met other policies."""
    if not plan.role.competitive or plan.settings.opponents.mirror < 1:
        return 0
    steps = max(1, part.progress.steps - plan.done.steps)
    share = min(max(_USUAL_SHARE, _CHEAP_STEPS / steps), _LARGEST_SHARE)
    matches = int(share * (part.progress.matches - plan.done.matches))
    return min(matches, _MOST_MATCHES) if matches >= _LEAST_MATCHES else 0


def lead(plan: PartPlan, network: Network, rival: Member, matches: int) -> float:
    """The network's mean score less the rival's.

    They play rounds, as rated snapshots do, so neither is favoured by its seats or its cards.
    """
    other_roles = {role: roster for role, roster in plan.frozen.items() if role != plan.role.name}
    roster = {key: member for each in other_roles.values() for key, member in each.items()}
    rival_key = max(roster, default=LEARNER) + 1
    roster |= {LEARNER: network, rival_key: rival}

    rng = random.Random(f"{plan.seed}:yardstick")
    contenders = [LEARNER, rival_key]
    fixtures = []
    for _ in range(matches // len(contenders)):
        partners = {role: rng.choice(list(own)) for role, own in other_roles.items()}
        fixtures += plan_round(plan.game.spec, plan.role, contenders, new_seed(rng), partners)
    played = evaluate(plan.game, roster, fixtures)

    def mean_score(key: int) -> float:
        return fmean(
            score
            for match in played
            for seated, score in zip(match.fixture.lineup, match.scores, strict=True)
            if seated == key
        )

    return mean_score(LEARNER) - mean_score(rival_key)
