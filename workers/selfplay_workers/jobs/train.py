"""Train for one part, and save."""

from selfplay_league.checkpoints.checkpoint import read_checkpoint, read_trainable, write_checkpoint
from selfplay_league.core.architecture import Architecture
from selfplay_league.core.errors import BadInput
from selfplay_league.games.game import Game
from selfplay_league.training.divergence import divergence
from selfplay_league.training.learner import Learner
from selfplay_league.training.part import Part, PartPlan, train_part
from selfplay_league.wire.work import Trained, TrainOrder
from selfplay_workers.jobs.context import JobContext


def train(order: TrainOrder, context: JobContext) -> Trained:
    game = context.game(order)
    settings = order.settings
    role = game.spec.role(order.role)
    learner = _learner(order, context, game)
    against = ", ".join(opponent.name for opponent in order.opponents)
    print(
        f"from step {order.done.steps:,} on {context.device.name}, with {against or 'no snapshot'}"
    )

    frozen = {}
    for each in game.spec.roles:
        opponents = [opponent for opponent in order.opponents if opponent.role == each.name]
        frozen[each.name] = context.roster(order, opponents)
    plan = PartPlan(
        game=game,
        role=role,
        settings=settings,
        budget=order.budget,
        seed=order.seed,
        frozen=frozen,
        shares=order.shares,
        done=order.done,
        pause_at=order.snapshot_in,
        life=order.life,
    )
    part = train_part(learner, plan, context.go_on)
    print(part.progress)

    checkpoint = None
    if part.progress.fraction == 1 or part.progress.steps - order.done.steps >= order.snapshot_in:
        checkpoint = context.write(write_checkpoint(part.snapshot, game.spec.name))
        _measure_change(order, context, game, part)
    return Trained(
        learner=context.write(learner.to_bytes()),
        checkpoint=checkpoint,
        progress=part.progress,
        usage=part.usage,
        measurements=part.measurements,
        tasks=part.tasks,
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
