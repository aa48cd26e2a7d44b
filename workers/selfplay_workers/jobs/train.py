"""Train for one part, and save."""

from selfplay_league.checkpoints.checkpoint import write_checkpoint
from selfplay_league.checkpoints.manifest import Architecture
from selfplay_league.training.learner import Learner
from selfplay_league.training.part import train_part
from selfplay_league.wire.work import Trained, TrainOrder
from selfplay_workers.jobs.bench import Bench


def train(order: TrainOrder, bench: Bench) -> Trained:
    game = bench.game(order)
    role = game.spec.role(order.role)
    if order.learner:
        learner = Learner.from_bytes(bench.read(order.learner), bench.device, game.plugin)
    else:
        architecture = Architecture.choose(role, order.settings.network, game.spec.embedding)
        learner = Learner.fresh(architecture, order.seed, bench.device, game.plugin)
    against = ", ".join(opponent.name for opponent in order.opponents) or "no frozen seats"
    print(f"from step {order.done.steps:,} on {bench.device.name}, with {against}")

    part = train_part(
        game,
        role,
        learner,
        {
            r.name: bench.roster(order, (o for o in order.opponents if o.role == r.name))
            for r in game.spec.roles
        },
        order.settings,
        order.budget,
        seed=order.seed,
        done=order.done,
        pause_at=order.snapshot_in,
        go_on=bench.go_on,
    )
    print(part.progress)

    checkpoint = None
    if part.progress.fraction == 1 or part.progress.steps - order.done.steps >= order.snapshot_in:
        checkpoint = bench.write(write_checkpoint(learner.network, game.spec.name))
    return Trained(
        learner=bench.write(learner.to_bytes()),
        checkpoint=checkpoint,
        progress=part.progress,
        usage=part.usage,
        measurements=part.measurements,
        tasks=part.tasks,
    )
