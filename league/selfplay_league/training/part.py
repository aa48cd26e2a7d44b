"""One bounded part of a train job: play, learn, and stop where the job can be picked up again."""

import math
import random
import time
from collections.abc import Callable
from dataclasses import dataclass
from itertools import islice, takewhile

import numpy as np
import torch

from selfplay_league.errors import BadInput
from selfplay_league.games.arena import Game
from selfplay_league.games.spec import RoleSpec
from selfplay_league.matchmaking.lineups import LEARNER, training_fixtures
from selfplay_league.play.loop import Tick, play
from selfplay_league.play.seating import Roster, open_arena
from selfplay_league.policies.neural import NeuralPolicy
from selfplay_league.settings import LeagueSettings
from selfplay_league.training import ppo
from selfplay_league.training.learner import Learner
from selfplay_league.training.progress import Budget, Progress, SeatUsage
from selfplay_league.training.tally import Tally
from selfplay_league.training.trajectories import Trajectories

# A short job plays fewer matches at once, so that some of them end.
_LEAST_STEPS_PER_COPY = 128


@dataclass(frozen=True)
class Part:
    progress: Progress  # of the whole job; its fraction is 1 when the job is done
    usage: list[SeatUsage]


def train_part(
    game: Game,
    role: RoleSpec,
    learner: Learner,
    opponents: Roster,
    settings: LeagueSettings,
    budget: Budget,
    *,
    seed: int,
    done: Progress = Progress(),  # noqa: B008
    pause_at: float = math.inf,
    go_on: Callable[[Progress], bool] = lambda _: True,
    clock: Callable[[], float] = time.monotonic,
) -> Part:
    """Train `learner` in place, from `done` towards `budget`.

    After `pause_at` steps or `training.part_seconds`, no match is started and the running ones
    are played out, so long games still reach their rewards. `go_on` is asked after every step,
    and ends the part at once by answering no.
    """
    started = clock()
    tally = Tally(role, learner.recent_returns if done.steps else ())
    steps_left = budget.steps - done.steps if budget.steps else math.inf
    copies = min(settings.training.copies, min(steps_left, pause_at) / _LEAST_STEPS_PER_COPY)
    arena, policies = open_arena(game, {**opponents, LEARNER: learner.network}, math.ceil(copies))
    trajectories = Trajectories(arena.copies, game.spec.seats, role.actions, settings.ppo.batch)
    generator = torch.Generator().manual_seed(seed)
    entropy = done.entropy

    def may_start(_: object) -> bool:
        in_time = clock() - started < settings.training.part_seconds
        return tally.steps == 0 or (in_time and tally.steps < pause_at)

    def progress() -> Progress:
        steps, matches = done.steps + tally.steps, done.matches + tally.matches
        return Progress(
            fraction=1.0 if tally.reached(budget.target_return) else budget.spent(steps, matches),
            steps=steps,
            matches=matches,
            seconds=done.seconds + clock() - started,
            mean_return=tally.mean_return,
            entropy=entropy,
        )

    def learn() -> float:
        spent = budget.spent(done.steps + tally.steps, done.matches + tally.matches)
        decay = 1 - 0.9 * spent if settings.ppo.anneal else 1
        learner.optimiser.param_groups[0]["lr"] = settings.ppo.learning_rate * decay
        batch = trajectories.take(settings.ppo.gamma, settings.ppo.gae_lambda)
        metrics = ppo.update(learner.network, learner.optimiser, batch, settings.ppo, generator)
        if not all(map(math.isfinite, metrics)):
            raise BadInput(f"training diverged ({metrics}); lower ppo.learning_rate")
        return metrics.entropy

    opening = settings.training.random_opening
    fixtures = training_fixtures(
        role,
        list(opponents),
        settings.opponents.mirror,
        game.spec.random_opening if opening is None else opening,
        random.Random(seed),
    )
    matches_left = budget.matches - done.matches if budget.matches else None
    for tick in play(arena, policies, takewhile(may_start, islice(fixtures, matches_left))):
        tally.add(tick)
        _record(tick, role, learner, trajectories)
        if trajectories.closed >= settings.ppo.batch:
            entropy = learn()
        now = progress()
        if now.fraction == 1 or not go_on(now):
            break
    # A handful of decisions would only add noise, unless they are all that the job has.
    if trajectories.closed >= (settings.ppo.minibatch if entropy is not None else 2):
        entropy = learn()
    learner.recent_returns = list(tally.returns)
    return Part(progress(), tally.usage(opponents))


def _record(tick: Tick, role: RoleSpec, learner: Learner, trajectories: Trajectories) -> None:
    """Keep the learner's own decisions, and no other seat's."""
    for move in tick.moves:
        if move.policy == LEARNER:
            trajectories.decide(move.turn, move.choice)

    returns = (abs(value) for match in tick.finished for value in match.returns)
    learner.reward_scale = max(learner.reward_scale, float(np.abs(tick.rewards).max()), *returns)
    trajectories.reward(tick.rewards / np.float32(learner.reward_scale))

    shown, places = tick.after.roles[role.name], np.array(role.seats)
    copies, columns = np.nonzero(shown.terminated)
    trajectories.end(copies, places[columns])
    if shown.truncated.any():
        cells = copies, columns = np.nonzero(shown.truncated)
        last = {leaf: array[cells] for leaf, array in shown.observation.items()}
        _, values = NeuralPolicy(learner.network).judge(last, shown.legal[cells])
        trajectories.end(copies, places[columns], values)
