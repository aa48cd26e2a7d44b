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
from selfplay_league.matchmaking.lineups import FixtureQueue, new_seed, training_fixtures
from selfplay_league.matchmaking.opponents import LEARNER
from selfplay_league.networks.network import Network
from selfplay_league.play.loop import MatchRunner
from selfplay_league.play.seating import Roster, open_runner
from selfplay_league.policies.frozen import frozen_groups
from selfplay_league.training.algorithm import Algorithm, AlgorithmSetup
from selfplay_league.training.divergence import Decisions
from selfplay_league.training.learner import Learner
from selfplay_league.training.replicas.exchanges import Exchanges
from selfplay_league.training.replicas.group import Replicas
from selfplay_league.training.replicas.pooling import PartAccount, pooled
from selfplay_league.training.replicas.scaling import copies_of_one, updates_between_exchanges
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
    replicas: Replicas | None = None,
) -> Part:
    """Train `learner` in place. Replicas all call this with the same plan, and the first is saved.

    After `plan.pause_at` steps or `training.part_seconds`, no match is started and the running
    ones are played out, so long games still reach their rewards. `go_on` is asked after every
    step, and ends the part at once by answering no.
    """
    started = clock()
    replicas = replicas or Replicas()
    training = plan.settings.training
    plan = _for_replica(plan, replicas.rank)
    copies = _copies(plan, replicas.count)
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
            replicas=replicas,
        )
    )
    every = updates_between_exchanges(replicas.count, training)
    exchanges = Exchanges(replicas, every, learner, algorithm, tally)

    def may_start() -> bool:
        in_time = clock() - started < training.part_seconds
        return tally.steps == 0 or (in_time and tally.steps * replicas.count < plan.pause_at)

    def paced() -> Progress:
        """As if every replica were as far as this one, so that none depends on another's speed."""
        steps = tally.steps * replicas.count
        matches = tally.matches * replicas.count
        return _progress(plan, tally, steps, matches, clock() - started)

    def progress() -> Progress:
        steps = tally.steps + exchanges.others_steps
        matches = tally.matches + exchanges.others_matches
        return _progress(plan, tally, steps, matches, clock() - started)

    def update() -> None:
        tally.updated(algorithm.update(_spent(plan, paced())))
        exchanges.updated()

    interrupted = False
    fixtures = _fixtures(plan, replicas)
    with _open_runner(plan, learner, algorithm, copies) as runner:
        for tick in runner.play_from(lambda free: fixtures.take(free if may_start() else 0)):
            tally.add(tick)
            algorithm.record(tick)
            if algorithm.can_update(last=False):
                update()
            if paced().fraction == 1 or exchanges.must_stop:
                break
            if not go_on(progress()):
                interrupted = True
                break
    reached = tally.reached(plan.budget.target_return)
    if algorithm.can_update(last=True) and not reached:
        update()
    exchanges.finish(stop_others=interrupted or reached, go_on=lambda: go_on(progress()))

    learner.algorithm_state = exchanges.state()
    now = progress()
    account = _account(plan, tally, replicas, now)
    learner.recent_returns = list(tally.returns)
    learner.task_history = remembered(learner.task_history, account.tries)
    return Part(
        progress=now,
        snapshot=algorithm.snapshot(),
        usage=account.usage,
        measurements=account.measurements,
        tasks=TaskReport.of(account.tries),
        decisions=tally.sample.decisions(),
    )


def _for_replica(plan: PartPlan, rank: int) -> PartPlan:
    """Each plays other matches. The first alone judges whether the target is reached."""
    if rank == 0:
        return plan
    budget = plan.budget.model_copy(update={"target_return": None})
    return replace(plan, budget=budget, seed=new_seed(random.Random(f"{plan.seed}:{rank}")))


def _copies(plan: PartPlan, replicas: int) -> int:
    steps_left = plan.budget.steps - plan.done.steps if plan.budget.steps else math.inf
    steps = min(steps_left, plan.pause_at) / replicas
    copies = copies_of_one(replicas, plan.settings.training.copies)
    return math.ceil(min(copies, steps / _LEAST_STEPS_PER_COPY))


def _progress(plan: PartPlan, tally: Tally, steps: int, matches: int, seconds: float) -> Progress:
    """Of the whole job, after so much of this part."""
    steps += plan.done.steps
    matches += plan.done.matches
    seconds += plan.done.seconds
    reached = tally.reached(plan.budget.target_return)
    return Progress(
        fraction=1.0 if reached else plan.budget.spent(steps, matches, seconds),
        steps=steps,
        matches=matches,
        seconds=seconds,
        mean_return=tally.mean_return,
    )


def _account(plan: PartPlan, tally: Tally, replicas: Replicas, now: Progress) -> PartAccount:
    steps = now.steps - plan.done.steps
    measurements = tally.measurements(steps / max(now.seconds - plan.done.seconds, 1e-9))
    if plan.settings.training.replicas > 1:
        for measurement in measurements:
            measurement.values["replicas"] = replicas.count
    own = PartAccount(
        usage=tally.usage(_opponents(plan)), measurements=measurements, tries=tally.tries
    )
    return pooled(own, replicas, steps)


def _spent(plan: PartPlan, now: Progress) -> float:
    """Schedules run over the job, or over the life of a learner that is reset at each snapshot."""
    if plan.life is None:
        return now.fraction
    age = plan.life + now.steps - plan.done.steps
    return min(1, age / plan.settings.training.snapshot_every)


def _opponents(plan: PartPlan) -> Roster:
    return {key: member for roster in plan.frozen.values() for key, member in roster.items()}


def _fixtures(plan: PartPlan, replicas: Replicas) -> FixtureQueue:
    """This replica's share of as many as the budget has left."""
    seated = {
        role: [key for key in roster if not plan.shares or plan.shares.get(key)]
        for role, roster in plan.frozen.items()
    }
    opening = plan.settings.training.random_opening
    if opening is None:
        opening = plan.game.spec.random_opening
    fixtures = training_fixtures(
        plan.game.spec,
        plan.role,
        seated,
        plan.settings.opponents,
        opening,
        random.Random(plan.seed),
        plan.shares,
    )
    if not plan.budget.matches:
        return FixtureQueue(fixtures, None)
    share = range(plan.done.matches + replicas.rank, plan.budget.matches, replicas.count)
    return FixtureQueue(fixtures, len(share))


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
