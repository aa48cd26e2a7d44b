"""One bounded part of a train job: play, learn, and stop where the job can be picked up again."""

import math
import random
import time
from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager
from dataclasses import dataclass, field, replace

from selfplay_league.core.progress import Budget, Measurement, Progress, SeatUsage
from selfplay_league.core.settings import LeagueSettings
from selfplay_league.core.spec import RoleSpec
from selfplay_league.core.task_results import TaskReport
from selfplay_league.core.turns import Policy
from selfplay_league.games.arena import Arena
from selfplay_league.games.game import Game
from selfplay_league.matchmaking.lineups import FixtureQueue, training_fixtures
from selfplay_league.matchmaking.opponents import LEARNER
from selfplay_league.networks.network import Network
from selfplay_league.play.loop import MatchRunner
from selfplay_league.play.seating import Roster, open_runner
from selfplay_league.policies.frozen import frozen_groups
from selfplay_league.training.algorithm import Algorithm, AlgorithmSetup
from selfplay_league.training.divergence import Decisions
from selfplay_league.training.learner import Learner
from selfplay_league.training.starting import start_algorithm
from selfplay_league.training.tally import Tally
from selfplay_league.training.task_history import learnability_weights, remembered

# A short job plays fewer matches at once, so that some of them end.
_LEAST_STEPS_PER_COPY = 128


@dataclass(frozen=True)
class PartPlan:
    game: Game
    role: RoleSpec
    settings: LeagueSettings
    budget: Budget  # of the whole job
    seed: int
    frozen: Mapping[str, Roster] = field(default_factory=dict)  # by role
    shares: Mapping[int, float] = field(default_factory=dict)  # of the frozen seats; empty: even
    done: Progress = field(default_factory=Progress)  # by the job's earlier parts
    pause_at: float = math.inf  # steps of this part after which no match is started
    life: int | None = None  # steps that it has had, if the learner lives for one snapshot


@dataclass(frozen=True)
class Part:
    progress: Progress  # of the whole job; its fraction is 1 when the job is done
    snapshot: Network  # what to copy, if a snapshot is due
    usage: list[SeatUsage]
    measurements: list[Measurement]  # at steps counted from the start of this part
    tasks: TaskReport
    decisions: Decisions | None  # a sample of the learner's


def train_part(
    learner: Learner,
    plan: PartPlan,
    go_on: Callable[[Progress], bool] = lambda _: True,
    clock: Callable[[], float] = time.monotonic,
) -> Part:
    """Train `learner` in place.

    After `plan.pause_at` steps or `training.part_seconds`, no match is started and the running
    ones are played out, so long games still reach their rewards. `go_on` is asked after every
    step, and ends the part at once by answering no.
    """
    started = clock()
    copies = _copies(plan)
    tally = Tally(plan.role, learner.recent_returns if plan.done.steps else (), copies)
    algorithm = start_algorithm(
        AlgorithmSetup(
            game=plan.game,
            role=plan.role,
            settings=plan.settings,
            network=learner.network,
            state=learner.algorithm_state,
            copies=copies,
            seed=plan.seed,
        )
    )

    def may_start() -> bool:
        in_time = clock() - started < plan.settings.training.part_seconds
        return tally.steps == 0 or (in_time and tally.steps < plan.pause_at)

    def progress() -> Progress:
        return _progress(plan, tally, clock() - started)

    def update() -> None:
        tally.updated(algorithm.update(_spent(plan, progress())))

    fixtures = _fixtures(plan)
    with _open_runner(plan, learner, algorithm, copies) as runner:
        for tick in runner.play_from(lambda free: fixtures.take(free if may_start() else 0)):
            tally.add(tick)
            algorithm.record(tick)
            if algorithm.can_update(last=False):
                update()
            now = progress()
            if now.fraction == 1 or not go_on(now):
                break
    if algorithm.can_update(last=True) and not tally.reached(plan.budget.target_return):
        update()

    learner.algorithm_state = algorithm.state()
    learner.recent_returns = list(tally.returns)
    learner.task_history = remembered(learner.task_history, tally.tries)
    now = progress()
    steps_per_second = tally.steps / max(now.seconds - plan.done.seconds, 1e-9)
    return Part(
        progress=now,
        snapshot=algorithm.snapshot(),
        usage=tally.usage(_opponents(plan)),
        measurements=tally.measurements(steps_per_second),
        tasks=TaskReport.of(tally.tries),
        decisions=tally.sample.decisions(),
    )


def _copies(plan: PartPlan) -> int:
    steps_left = plan.budget.steps - plan.done.steps if plan.budget.steps else math.inf
    steps = min(steps_left, plan.pause_at)
    return math.ceil(min(plan.settings.training.copies, steps / _LEAST_STEPS_PER_COPY))


def _progress(plan: PartPlan, tally: Tally, elapsed: float) -> Progress:
    steps = plan.done.steps + tally.steps
    matches = plan.done.matches + tally.matches
    seconds = plan.done.seconds + elapsed
    reached = tally.reached(plan.budget.target_return)
    return Progress(
        fraction=1.0 if reached else plan.budget.spent(steps, matches, seconds),
        steps=steps,
        matches=matches,
        seconds=seconds,
        mean_return=tally.mean_return,
    )


def _spent(plan: PartPlan, now: Progress) -> float:
    """Schedules run over the job, or over the life of a learner that is reset at each snapshot."""
    if plan.life is None:
        return now.fraction
    age = plan.life + now.steps - plan.done.steps
    return min(1, age / plan.settings.training.snapshot_every)


def _opponents(plan: PartPlan) -> Roster:
    return {key: member for roster in plan.frozen.values() for key, member in roster.items()}


def _fixtures(plan: PartPlan) -> FixtureQueue:
    """As many as the budget has left."""
    seated = {
        role: [key for key in roster if not plan.shares or plan.shares.get(key)]
        for role, roster in plan.frozen.items()
    }
    opening = plan.settings.training.random_opening
    fixtures = training_fixtures(
        plan.game.spec,
        plan.role,
        seated,
        plan.settings.opponents,
        plan.game.spec.random_opening if opening is None else opening,
        random.Random(plan.seed),
        plan.shares,
    )
    matches_left = plan.budget.matches - plan.done.matches if plan.budget.matches else None
    return FixtureQueue(fixtures, matches_left)


def _open_runner(
    plan: PartPlan, learner: Learner, algorithm: Algorithm, copies: int
) -> AbstractContextManager[MatchRunner]:
    task_weights = None
    curriculum = plan.game.adapter.curriculum
    if curriculum and plan.settings.training.tasks == "learnability":
        task_weights = learnability_weights(curriculum.weights, learner.task_history)
    wants = replace(algorithm.wants, mode="training", task_weights=task_weights)
    opponents = _opponents(plan)

    def actors(arena: Arena) -> dict[int, Policy]:
        grouped = {key: group for group in frozen_groups(opponents) for key in group.members}
        return {**grouped, LEARNER: algorithm.actor(arena)}

    return open_runner(plan.game, {**opponents, LEARNER: learner.network}, copies, wants, actors)
