"""A worker plays pairs of games between two snapshots, until a sequential test has its answer."""

from sqlalchemy.orm import Session

from selfplay_api.services.jobs import rounds
from selfplay_api.services.leagues import leagues, snapshots
from selfplay_api.services.rating import matches
from selfplay_api.store.tables import JobRow
from selfplay_league.core.errors import BadInput
from selfplay_league.core.progress import Progress
from selfplay_league.ratings.entries import Entries
from selfplay_league.ratings.gate import judge, pair_bins
from selfplay_league.wire.jobs import GateRequest, GateResult
from selfplay_league.wire.work import Evaluated, EvaluateOrder

_FIRST_PAIRS = 16  # later parts grow with the evidence, so that few games are played in vain


def order(session: Session, job: JobRow) -> EvaluateOrder:
    league, request = job.league, job.request
    assert isinstance(request, GateRequest)
    if job.snapshot and job.player and not job.saved.matches:  # another may have passed since
        newest = snapshots.active(session, job.player)[-1:]
        request = request.model_copy(update={"against": newest[0].name} if newest else {})
    pair = [
        snapshots.named(session, league, job.role, n) for n in (request.candidate, request.against)
    ]
    if pair[0] is pair[1]:
        raise BadInput(f"{pair[0].name} cannot be tested against itself")
    for snapshot in pair:
        if snapshot.state == "rejected":
            raise BadInput(f"{snapshot.name} was rejected: {snapshot.reason}")
        snapshots.held_by(job, snapshot)
    # A player's name must not come to mean a newer snapshot halfway.
    job.request = request.model_copy(update={"candidate": pair[0].name, "against": pair[1].name})
    done = job.saved.matches // 2
    count = min(
        max(_FIRST_PAIRS, done // 2), rounds.most_in_a_part(league, 2), request.max_pairs - done
    )
    role, mode = leagues.spec(league).role(job.role), league.settings.rating.mode
    groups = [(pair[0].id, pair[1].id)] * count
    return rounds.order(session, job, role, groups, mode, rounds.chance(job))


def apply(session: Session, job: JobRow, order: EvaluateOrder, outcome: Evaluated) -> Progress:
    """The test ends at the first pair that decides it. Later ones are kept, and not counted."""
    request = job.request
    assert isinstance(request, GateRequest)
    candidate = snapshots.named(session, job.league, job.role, request.candidate)
    played = matches.record(
        session, job, order, "gate", rounds.played(order, outcome), outcome, order.mode
    )
    bins = job.result.bins if isinstance(job.result, GateResult) else [0] * 5
    for pair in played:
        added = pair_bins(Entries.from_rounds([pair]), candidate.id)
        bins = [had + more for had, more in zip(bins, added, strict=True)]
        evidence = judge(bins, request)
        if evidence.verdict != "continue":
            break
    job.result = GateResult(**dict(evidence), candidate=request.candidate, against=request.against)
    if job.snapshot and evidence.verdict == "pass":
        snapshots.activate(session, job.snapshot)
    elif job.snapshot and evidence.verdict != "continue":
        against = f"{evidence.elo:+.0f} Elo against {request.against} in {evidence.pairs:,} pairs"
        snapshots.reject(job.snapshot, f"it did not pass the gate: {against}")
    progress = rounds.progress(job, outcome)
    return (
        progress if evidence.verdict == "continue" else progress.model_copy(update={"fraction": 1})
    )


def abandon(session: Session, job: JobRow, reason: str, input_at_fault: bool) -> None:
    """A learner's snapshot that waited on it cannot pass now."""
    if job.snapshot:
        snapshots.reject(job.snapshot, reason)
