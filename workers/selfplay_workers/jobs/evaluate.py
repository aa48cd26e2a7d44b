"""Play rated rounds."""

from selfplay_league.games.libraries import open_game
from selfplay_league.play import evaluation
from selfplay_league.wire.work import Evaluated, EvaluateOrder, Result
from selfplay_workers.jobs.bench import Bench


def evaluate(order: EvaluateOrder, bench: Bench) -> Evaluated:
    game = open_game(order.game, order.options)
    fixtures = [fixture for round in order.rounds for fixture in round]
    matches = evaluation.evaluate(game, bench.roster(order.entrants), fixtures)
    print(f"played {len(matches)} matches among {', '.join(e.name for e in order.entrants)}")
    results = [Result(scores=match.scores, steps=match.steps) for match in matches]
    return Evaluated(game_version=game.spec.version, results=results)
