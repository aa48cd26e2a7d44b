"""Train for one part, and save."""

from contextlib import AbstractContextManager, nullcontext

from selfplay_league.checkpoints.checkpoint import read_checkpoint, read_trainable, write_checkpoint
from selfplay_league.core.architecture import Architecture
from selfplay_league.core.errors import BadInput
from selfplay_league.core.replicas import Attendance
from selfplay_league.core.searching import check_way_to_play
from selfplay_league.games.game import Game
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
    against = ", ".join(opponent.name for opponent in order.opponents)
    print(
        f"from step {order.done.steps:,} on {context.device.name}, with {against or 'no snapshot'}"
    )
    with _join(order, context) as replicas:
        if replicas is None:
            return HandedBack()
        if order.settings.training.replicas > 1:
            print(f"replicas: {replicas.count} of {order.settings.training.replicas}")
        game = context.game(order)
        learner = _learner(order, context, game)
        # Its network may be that of a snapshot, and not the one that its settings describe.
        memory = learner.network.architecture.memory
        check_way_to_play(game.spec, memory, order.settings.training.plays)
        part = train_part(learner, _plan(order, context, game), context.go_on, replicas=replicas)
    print(part.progress)
    if replicas.rank:
        return HandedBack(error="it lost touch with the others" if replicas.broken else None)

    checkpoint = None
    if part.progress.fraction == 1 or part.progress.steps - order.done.steps >= order.snapshot_in:
        part.snapshot.plays = order.settings.training.plays
        checkpoint = context.write(write_checkpoint(part.snapshot, game.spec.name))
        _measure_change(order, context, game, part)
        if (exact := exploitability(game, part.snapshot)) is not None:
            part.measurements[-1].values["exploitability"] = exact
    return Trained(
        learner=context.write(learner.to_bytes()),
        checkpoint=checkpoint,
        progress=part.progress,
        usage=part.usage,
        measurements=part.measurements,
        tasks=part.tasks,
        attendance=Attendance(absent=list(replicas.absent), broken=replicas.broken),
    )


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


def _measure_change(order: TrainOrder, context: JobContext, game: Game, part: Part) -> None:
    if order.previous and part.decisions:
        try:
            old, _ = read_checkpoint(context.read(order.previous), game.plugin)
        except BadInput as error:  # one metric is not worth a finished part
            print(f"snapshot_kl is left out, since the last snapshot does not load: {error}")
            return
        if old.architecture == part.snapshot.architecture:
            change = divergence(old.place(context.device), part.snapshot, part.decisions)
            part.measurements[-1].values["snapshot_kl"] = change
