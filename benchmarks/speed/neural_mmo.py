"""Neural MMO with new networks, beside the time inside `env.step`."""

from benchmarks.neural_mmo import GAME, kits_league, timed
from benchmarks.speed.served import Pair, served
from selfplay_league.games.game import open_game
from selfplay_league.matchmaking.lineups import plan_round
from selfplay_league.play.evaluation import evaluate
from selfplay_league.wire.jobs import EvaluateRequest, TrainRequest
from tests.support.networks import new_learner


def _raw_speed(settings, networks, mode, seed):
    """Over a match of the same kind, since a step's cost depends on how many seats are alive."""
    game = open_game(GAME)
    roster = {key + 1: new_learner(game, key, **dict(settings.network)).network for key in networks}
    [fixture, *_] = plan_round(game.spec, game.spec.role(), list(roster), seed)
    with timed() as spent:
        [match] = evaluate(game, roster, [fixture], mode=mode)
    return match.steps / spent["step"]


def nmmo_training(seed):
    settings = kits_league(
        opponents={"mirror": 1},
        ppo={"epochs": 3, "minibatch": 1024, "learning_rate": 1.5e-4, "clip": 0.1},
        training={"part_seconds": 3600},
    )
    with served(settings) as service:
        speed = service.run(TrainRequest(matches=2, seed=seed))
    return Pair(speed.per_core, _raw_speed(settings, [seed], "training", seed))


def nmmo_evaluation(seed):
    """One round of four matches."""
    settings = kits_league()
    with served(settings) as service:
        names = service.enter(open_game(GAME), 4)
        speed = service.run(EvaluateRequest(matches=4, snapshots=names, seed=seed))
    return Pair(speed.per_core, _raw_speed(settings, range(4), "pvp", seed))
