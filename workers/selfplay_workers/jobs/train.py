"""Train for one part, and save."""

from contextlib import AbstractContextManager, nullcontext

from selfplay_league.checkpoints.checkpoint import read_checkpoint, read_trainable, write_checkpoint
from selfplay_league.checkpoints.manifest import format_for
from selfplay_league.core.architecture import Architecture
from selfplay_league.core.errors import BadInput
from selfplay_league.core.names import RANDOM_BOT
from selfplay_league.core.plays import SAMPLING
from selfplay_league.core.replicas import Attendance
from selfplay_league.core.searching import check_way_to_play
from selfplay_league.games.game import Game
from selfplay_league.networks.network import Network
from selfplay_league.training import yardsticks
from selfplay_league.training.divergence import divergence
from selfplay_league.training.exploitability import exploitability
from selfplay_league.training.learner import Learner
from selfplay_league.training.part import Part, PartPlan, train_part
from selfplay_league.training.replicas.group import Replicas
from selfplay_league.training.replicas.joining import following, leading
from selfplay_league.wire.work import HandedBack, Trained, TrainOrder
from selfplay_workers.jobs.context import JobContext


def train(order: TrainOrder, context: JobContext) -> Trained | HandedBack:
    """Only the leader has anything to save, so the other replicas hand back."""
    training = order.settings.training
    against = ", ".join(opponent.name for opponent in order.opponents) or "no snapshot"
    print(f"from step {order.done.steps:,} on {context.device.name}, with {against}")
    with _join(order, context) as replicas:
        if replicas is None:
            return HandedBack()
        if training.replicas > 1:
            print(f"replicas: {replicas.count} of {training.replicas}")
        game = context.game(order)
        learner = _learner(order, context, game)
        # Its network may be that of a snapshot, and not the one that its settings describe.
        architecture = learner.network.architecture
        check_way_to_play(game.spec, architecture, training.plays)
        plan = _plan(order, context, game)
        part = train_part(learner, plan, context.go_on, replicas=replicas)
    print(part.progress)
    if replicas.rank:
        return HandedBack(error="it lost touch with the others" if replicas.broken else None)

    steps = part.progress.steps - order.done.steps
    checkpoint = None
    if part.progress.fraction == 1 or steps >= order.snapshot_in:
        checkpoint = _take_snapshot(order, context, plan, part)
    return Trained(
        learner=context.write(learner.to_bytes()),
        checkpoint=checkpoint,
        format=format_for(architecture, training.plays),
        progress=part.progress,
        usage=part.usage,
        measurements=part.measurements,
        tasks=part.tasks,
        attendance=Attendance(absent=list(replicas.absent), broken=replicas.broken),
        device=context.device_kind,
        versions=context.versions(game),
    )


def _take_snapshot(order: TrainOrder, context: JobContext, plan: PartPlan, part: Part) -> str:
    """Write its checkpoint, whose digest is returned, and add its metrics to the part's last."""
    metrics = part.measurements[-1].values
    metrics.update(_comparisons(plan, part, _previous(order, context, plan.game)))
    part.snapshot.plays = order.settings.training.plays
    checkpoint = context.write(write_checkpoint(part.snapshot, plan.game.spec.name))
    if (exact := exploitability(plan.game, part.snapshot)) is not None:
        metrics["exploitability"] = exact
    return checkpoint


def _join(order: TrainOrder, context: JobContext) -> AbstractContextManager[Replicas | None]:
    group = context.group
    seconds = order.settings.training.exchange_seconds
    if group is None:
        return nullcontext(Replicas())
    if group.place:
        return following(group.rendezvous, group.place, context.device, seconds)
    return leading(group.rendezvous, group.listener, context.device, seconds)


def _plan(order: TrainOrder, context: JobContext, game: Game) -> PartPlan:
    frozen = {}
    for each in game.spec.roles:
        opponents = [opponent for opponent in order.opponents if opponent.role == each.name]
        frozen[each.name] = context.roster(order, opponents)
    return PartPlan(
        game=game,
        role=game.spec.role(order.role),
        settings=order.settings,
        budget=order.budget,
        seed=order.seed,
        frozen=frozen,
        shares=order.shares,
        done=order.done,
        pause_at=order.snapshot_in,
        life=order.life,
    )


def _learner(order: TrainOrder, context: JobContext, game: Game) -> Learner:
    if order.learner:
        return Learner.from_bytes(context.read(order.learner), context.device, game.plugin)
    embedding = game.spec.embedding
    if order.start:
        network = read_trainable(context.read(order.start), game.plugin)
        network.architecture = network.architecture.model_copy(update={"embedding": embedding})
        return Learner(network.place(context.device))
    architecture = Architecture.choose(
        game.spec, game.spec.role(order.role), order.settings.network
    )
    return Learner.fresh(architecture, order.seed, context.device, game.plugin)


def _previous(order: TrainOrder, context: JobContext, game: Game) -> Network | None:
    """The learner's last snapshot, which is to sample its actions, as the learner does."""
    if not order.previous:
        return None
    try:
        network, _ = read_checkpoint(context.read(order.previous), game.plugin)
    except BadInput as error:  # a few metrics are not worth a finished part
        print(f"snapshot_kl is left out, since the last snapshot does not load: {error}")
        return None
    network.plays = SAMPLING
    return network.place(context.device)


def _comparisons(plan: PartPlan, part: Part, previous: Network | None) -> dict[str, float]:
    """The metrics of a new snapshot beside the one before, and beside the random bot."""
    new = part.snapshot
    values = {}
    if previous and part.decisions and previous.architecture == new.architecture:
        values["snapshot_kl"] = divergence(previous, new, part.decisions)
    if matches := yardsticks.matches_to_spare(plan, part):
        values["lead_over_random"] = yardsticks.lead(plan, new, RANDOM_BOT, matches)
        if previous:
            values["lead_over_previous"] = yardsticks.lead(plan, new, previous, matches)
    return values
