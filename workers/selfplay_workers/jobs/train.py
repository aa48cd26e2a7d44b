"""Train for one part, and save."""

import random

from selfplay_league.checkpoints.checkpoint import read_checkpoint, read_trainable, write_checkpoint
from selfplay_league.core.architecture import Architecture
from selfplay_league.core.errors import BadInput
from selfplay_league.core.faults import blamed
from selfplay_league.core.settings import BUILT_IN_SAMPLERS
from selfplay_league.games.game import Game
from selfplay_league.matchmaking.opponents import LEARNER, Candidate
from selfplay_league.play.margins import measure_margins
from selfplay_league.play.referee import finite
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
    against = ", ".join(o.name for o in order.opponents if order.shares.get(o.id, not order.shares))
    print(
        f"from step {order.done.steps:,} on {context.device.name}, with {against or 'no snapshot'}"
    )

    frozen = {
        each.name: context.roster(order, (o for o in order.opponents if o.role == each.name))
        for each in game.spec.roles
    }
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
    margins = []
    if pairs := [pair for pair in order.pairs if checkpoint or LEARNER not in pair]:
        roster = {key: each for own in frozen.values() for key, each in own.items()}
        partners = {name: max(own) for name, own in frozen.items() if name != role.name}
        margins = measure_margins(
            *(game, role, {**roster, LEARNER: learner.network}, pairs, partners),
            *(settings.opponents.payoff_matches, settings.training.copies, order.seed),
        )
    return Trained(
        learner=context.write(learner.to_bytes()),
        checkpoint=checkpoint,
        progress=part.progress,
        usage=part.usage,
        measurements=part.measurements,
        tasks=part.tasks,
        margins=margins,
        plugin_weights=_plugin_weights(order, game, part, bool(checkpoint)),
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
        old, _ = read_checkpoint(context.read(order.previous), game.plugin)
        if old.architecture == part.snapshot.architecture:
            change = divergence(old.place(context.device), part.snapshot, part.decisions)
            part.measurements[-1].values["snapshot_kl"] = change


def _plugin_weights(
    order: TrainOrder, game: Game, part: Part, snapshot: bool
) -> dict[int, float] | None:
    """Only a worker has the plugin, so each part weighs the candidates for the next."""
    if order.candidates is None:
        return None
    results = {each.snapshot: each.results for each in part.usage if each.results.matches}
    candidates = [
        each._replace(win_rate=results[each.id].points / results[each.id].matches)
        if each.id in results
        else each
        for each in order.candidates
    ]
    if snapshot:
        even = 0.5 if game.spec.role(order.role).competitive else None
        best = max((each.quality for each in candidates), default=0)
        candidates.append(Candidate(LEARNER, order.player, own=True, win_rate=even, quality=best))
    if not candidates:
        return None
    [name] = order.settings.opponents.shares.keys() - set(BUILT_IN_SAMPLERS)
    with blamed(f"the sampler {name!r}", game.play.step_seconds):
        given = game.plugin.find("sampler", name)(candidates, random.Random(order.seed))
        weights = [finite(each, "a weight") for each in given]
        if len(weights) != len(candidates) or min(weights) < 0:
            raise BadInput(f"it should give {len(candidates)} weights, none of them below 0")
    return {each.id: weight for each, weight in zip(candidates, weights, strict=True)}
