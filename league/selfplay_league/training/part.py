"""One bounded part of a train job: play, learn, and stop where the job can be picked up again."""

import math
import random
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from itertools import islice, takewhile

import torch

from selfplay_league.core.errors import BadInput
from selfplay_league.core.faults import blamed
from selfplay_league.core.progress import Budget, Measurement, Progress, SeatUsage
from selfplay_league.core.settings import LeagueSettings
from selfplay_league.core.spec import RoleSpec
from selfplay_league.core.task_results import TaskReport
from selfplay_league.core.turns import Turn
from selfplay_league.games.adapter import Wants
from selfplay_league.games.game import Game
from selfplay_league.matchmaking.lineups import training_fixtures
from selfplay_league.matchmaking.opponents import LEARNER
from selfplay_league.play.referee import named_numbers
from selfplay_league.play.seating import Roster, open_runner
from selfplay_league.policies.frozen import frozen_groups
from selfplay_league.training.algorithms import ppo
from selfplay_league.training.experience import Recorder
from selfplay_league.training.learner import Learner
from selfplay_league.training.tally import Tally
from selfplay_league.training.task_history import learnability_weights, remembered
from selfplay_league.training.trajectories import Trajectories

# A short job plays fewer matches at once, so that some of them end.
_LEAST_STEPS_PER_COPY = 128


@dataclass(frozen=True)
class Part:
    progress: Progress  # of the whole job; its fraction is 1 when the job is done
    usage: list[SeatUsage]
    measurements: list[Measurement]  # at steps counted from the start of this part
    tasks: TaskReport
    turns: list[Turn]  # a few of the learner's last


def train_part(
    game: Game,
    role: RoleSpec,
    learner: Learner,
    frozen: Mapping[str, Roster],
    settings: LeagueSettings,
    budget: Budget,
    *,
    seed: int,
    done: Progress = Progress(),  # noqa: B008
    shares: Mapping[int, float] = {},
    life: int | None = None,
    pause_at: float = math.inf,
    go_on: Callable[[Progress], bool] = lambda _: True,
    clock: Callable[[], float] = time.monotonic,
) -> Part:
    """Train `learner` in place, from `done` towards `budget`, among each role's `frozen` policies.

    After `pause_at` steps or `training.part_seconds`, no match is started and the running ones
    are played out, so long games still reach their rewards. `go_on` is asked after every step,
    and ends the part at once by answering no. A learner that lives for one snapshot, and has
    had `life` steps of that, anneals over that life and not over the job.
    """
    started, training = clock(), settings.training
    steps_left = budget.steps - done.steps if budget.steps else math.inf
    copies = math.ceil(min(training.copies, min(steps_left, pause_at) / _LEAST_STEPS_PER_COPY))
    tally = Tally(role, learner.recent_returns if done.steps else (), copies)
    trajectories = Trajectories(copies, game.spec.seats, settings.ppo.batch, settings.ppo.gamma)
    recorder = Recorder(game, role, learner.network, training.reward)
    generator = torch.Generator().manual_seed(seed)

    def may_start(_: object) -> bool:
        in_time = clock() - started < training.part_seconds
        return tally.steps == 0 or (in_time and tally.steps < pause_at)

    def progress() -> Progress:
        steps, matches = done.steps + tally.steps, done.matches + tally.matches
        seconds = done.seconds + clock() - started
        reached = tally.reached(budget.target_return)
        return Progress(
            fraction=1.0 if reached else budget.spent(steps, matches, seconds),
            steps=steps,
            matches=matches,
            seconds=seconds,
            mean_return=tally.mean_return,
        )

    def learn() -> None:
        spent = progress().fraction
        if life is not None:
            spent = min(1, (life + tally.steps) / training.snapshot_every)
        tally.updated(_update(game, learner, trajectories, settings, spent, generator))

    fixtures = training_fixtures(
        game.spec,
        role,
        {
            name: [key for key in roster if shares.get(key, not shares)]
            for name, roster in frozen.items()
        },
        settings.opponents,
        game.spec.random_opening if training.random_opening is None else training.random_opening,
        random.Random(seed),
        shares,
    )
    matches_left = budget.matches - done.matches if budget.matches else None
    others = {key: member for roster in frozen.values() for key, member in roster.items()}
    roster = {**others, LEARNER: learner.network}
    weights = None
    if training.tasks == "learnability" and (curriculum := game.adapter.curriculum):
        weights = learnability_weights(curriculum.weights, learner.task_history)
    wants = Wants(infos=bool(training.reward), mode="training", task_weights=weights)
    grouped = {key: group for group in frozen_groups(others) for key in group.members}
    with open_runner(game, roster, copies, wants, grouped) as runner:
        for tick in runner.play(takewhile(may_start, islice(fixtures, matches_left))):
            tally.add(tick)
            recorder.record(tick, trajectories)
            if trajectories.closed >= settings.ppo.batch:
                learn()
            now = progress()
            if now.fraction == 1 or not go_on(now):
                break
    if trajectories.closed > 1 and not tally.reached(budget.target_return):
        learn()
    learner.recent_returns, now = list(tally.returns), progress()
    learner.task_history = remembered(learner.task_history, tally.tries)
    speed = tally.steps / max(now.seconds - done.seconds, 1e-9)
    return Part(
        now,
        tally.usage(others),
        tally.measurements(speed),
        TaskReport.of(tally.tries),
        list(tally.turns),
    )


def _update(
    game: Game,
    learner: Learner,
    trajectories: Trajectories,
    settings: LeagueSettings,
    spent: float,
    generator: torch.Generator,
) -> dict[str, float]:
    network, tuning, name = learner.network, settings.ppo, settings.training.algorithm
    decay = 1 - 0.9 * spent if tuning.anneal else 1
    # What is left at the end of a part may be a handful of decisions, which earn a smaller step.
    fullness = min(1, trajectories.closed / min(tuning.minibatch, tuning.batch))
    learner.optimiser.param_groups[0]["lr"] = tuning.learning_rate * decay * fullness
    learner.reward_scale = learner.reward_scale.including(trajectories.discounted_rewards())
    sequence = tuning.sequence if network.memory_size else 1
    batch = trajectories.take(tuning.gae_lambda, learner.reward_scale.value, sequence)

    arguments = network.train(), learner.optimiser, batch, tuning, generator
    if name:
        algorithm = game.plugin.find("algorithm", name)
        with blamed(f"the algorithm {name!r}"):
            metrics = named_numbers(algorithm(*arguments) or {})
    else:
        metrics = ppo.update(*arguments)
    if not all(map(math.isfinite, metrics.values())):
        raise BadInput(f"training diverged ({metrics}); lower ppo.learning_rate")
    # Afterwards, so that the update saw each observation as the learner did when it acted.
    network.eval().observe(batch.observation)
    return metrics
