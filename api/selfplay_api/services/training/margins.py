"""PSRO's payoff table, measured by evaluation parts whose matches are neither kept nor rated."""

import random
from itertools import chain, islice, repeat

from sqlalchemy.orm import Session

from selfplay_api.services.jobs import rounds
from selfplay_api.services.leagues import leagues, snapshots
from selfplay_api.services.training.menagerie import Menagerie, keep_population
from selfplay_api.store.columns import upsert
from selfplay_api.store.tables import JobRow, MarginRow, PlayerRow
from selfplay_league.core.errors import BadInput
from selfplay_league.core.progress import Budget
from selfplay_league.core.records import Record
from selfplay_league.core.settings import LeagueSettings
from selfplay_league.matchmaking import psro
from selfplay_league.matchmaking.lineups import new_seed, plan_round
from selfplay_league.wire.work import Evaluated, EvaluateOrder

_MOST_ROUNDS = 10_000  # in a part


class PairTotal(Record):
    """What has been seen of a pair whose matches go on in the next part."""

    pair: psro.Pair
    matches: int = 0
    total: float = 0  # of their margins


def due(
    session: Session, player: PlayerRow, own: Menagerie, settings: LeagueSettings
) -> list[psro.Pair]:
    """The pairs to measure. If there are any, their snapshots become the player's population.

    That has room for one more than usual, so that a newcomer meets all before one must go.
    """
    if not own.population:
        return []
    ids = [each.id for each in own.candidates]
    room = settings.opponents.at_once + 1
    members = psro.population(ids, player.population or [], own.margins, room)
    pairs = psro.unmeasured(members, own.margins)
    if pairs:
        keep_population(session, player, members)
    return pairs


def order(
    session: Session,
    job: JobRow,
    settings: LeagueSettings,
    menageries: dict[str, Menagerie],
    pairs: list[psro.Pair],
    begun: PairTotal | None,
) -> EvaluateOrder:
    """Pair after pair. Other roles are filled by the newest snapshot that the learner meets."""
    spec = leagues.spec(job.league)
    role = spec.role(job.role)
    partners = {
        name: max(id for id, weight in menagerie.frozen().items() if weight > 0)
        for name, menagerie in menageries.items()
        if name != role.name
    }
    rounds_left = dict.fromkeys(pairs, _matches_wanted(settings) // 2)
    if begun and begun.pair in pairs:
        # It goes first, and has a round even if `payoff_matches` has been lowered meanwhile.
        left = max(1, rounds_left.pop(begun.pair) - begun.matches // 2)
        rounds_left = {begun.pair: left, **rounds_left}
    queue = chain.from_iterable(repeat(pair, count) for pair, count in rounds_left.items())
    most_rounds = rounds.most_in_a_part(job.league, 2, _MOST_ROUNDS)
    contenders = list(islice(queue, most_rounds))  # of each round

    rng = random.Random(f"{job.seed}:{contenders[0]}:{begun.matches if begun else 0}")
    seated = sorted({*chain.from_iterable(contenders), *partners.values()})
    return EvaluateOrder(
        **leagues.for_order(job.league, settings=settings),
        role=role.name,
        budget=Budget(),
        done=job.saved,
        snapshots=[snapshots.ref(snapshots.find(session, id)) for id in seated],
        rounds=[plan_round(spec, role, pair, new_seed(rng), partners) for pair in contenders],
    )


def record(
    session: Session, job: JobRow, order: EvaluateOrder, outcome: Evaluated, begun: PairTotal | None
) -> PairTotal | None:
    """Store the margin of each pair that has had its matches, and return the one that has not."""
    spec = leagues.spec(job.league)
    role = spec.role(job.role)
    fixtures = list(chain.from_iterable(rounds.played(order, outcome)))
    if [len(result.scores) for result in outcome.results] != [spec.seats] * len(fixtures):
        raise BadInput("the outcome should have a score for each seat of whole rounds")

    samples: dict[psro.Pair, list[float]] = {}
    for fixture, result in zip(fixtures, outcome.results, strict=True):
        pair, margin = psro.margin_in(role, fixture.lineup, result.scores)
        samples.setdefault(pair, []).append(margin)

    unfinished = None
    for pair, margins in samples.items():
        before = begun if begun and begun.pair == pair else PairTotal(pair=pair)
        matches = before.matches + len(margins)
        total = before.total + sum(margins)
        if matches < _matches_wanted(order.settings):
            unfinished = PairTotal(pair=pair, matches=matches, total=total)
        else:
            _keep(session, pair, total / matches)
    return unfinished


def _matches_wanted(settings: LeagueSettings) -> int:
    """In whole rounds of two."""
    return settings.opponents.payoff_matches // 2 * 2


def _keep(session: Session, pair: psro.Pair, margin: float) -> None:
    """Another learner may have measured the same pair."""
    first, second = pair
    row = upsert(session, MarginRow).values(first_id=first, second_id=second, margin=margin)
    session.execute(row.on_conflict_do_nothing())
