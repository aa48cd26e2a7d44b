"""Choosing the replicas of a part that trains, from the cores and GPUs that are free.

A group is formed at once from what no other learner holds, and is given up at the part's end.
Nothing is waited for or reserved, so two learners cannot hold each other up. Only training holds a
core: other jobs keep their own slots, and share the cores with the replicas.
"""

import secrets
from collections import Counter
from collections.abc import Sequence

from sqlalchemy import select
from sqlalchemy.orm import Session

from selfplay_api.services.jobs import invitations, queueing, routing, workers
from selfplay_api.store.columns import now
from selfplay_api.store.tables import JobRow, WorkerRow
from selfplay_api.store.tables.jobs import Lapse, Replica, ReplicaGroup
from selfplay_league.core.replicas import Attendance, Rendezvous
from selfplay_league.wire.work import ClaimRequest, TrainOrder

_LAPSES_COUNT_SECONDS = 600
# A worker may be late once, as when it has just started.
_ABSENCES_ALLOWED = 1

_GROUPS = select(JobRow.replica_group).where(invitations.IN_A_PART)


def form(session: Session, job: JobRow, order: TrainOrder, claim: ClaimRequest) -> ReplicaGroup:
    leader = Replica(worker=claim.worker, device=claim.device)
    alone = ReplicaGroup(members=[leader], wanted=1, rendezvous=None)
    if order.settings.training.replicas == 1 or order.candidates or not claim.rendezvous_port:
        return alone
    host = session.get(WorkerRow, claim.worker)
    if host is None:
        return alone

    lapses = _recent_lapses(session, job)
    wanted = _wanted(job, order, lapses)
    room = [
        Replica(worker=worker.name, device=device)
        for worker in _partners(session, job, host, lapses)
        for device in worker.report.replica_devices
        if (device == "cpu") == (leader.device == "cpu")
    ]
    others = [group for group in session.scalars(_GROUPS) if group]
    members = [leader, *_followers(leader, wanted, room, others)]
    rendezvous = Rendezvous(
        address=host.report.replica_address,
        port=claim.rendezvous_port,
        key=secrets.token_hex(16),
        invited=len(members),
    )
    return ReplicaGroup(
        members=members, wanted=wanted, rendezvous=rendezvous if members[1:] else None
    )


def record_attendance(session: Session, job: JobRow, attendance: Attendance) -> None:
    group = job.replica_group
    if group is None or attendance == Attendance():
        return
    absent = {each.worker for place, each in enumerate(group.members) if place in attendance.absent}
    at = session.scalars(select(now())).one()
    lapses = _recent_lapses(session, job)
    for worker in sorted(absent):
        lapses.append(Lapse(worker=worker, at=at))
        queueing.note(job, f"a part began without replicas of {worker}, which did not come in time")
    if attendance.broken:
        lapses.append(Lapse(worker=None, at=at))
        queueing.note(job, "a part lost touch with a replica, and was saved early")
    job.lapses = lapses


def _recent_lapses(session: Session, job: JobRow) -> list[Lapse]:
    if not job.lapses:
        return []
    since = session.scalars(select(now())).one() - _LAPSES_COUNT_SECONDS
    return [lapse for lapse in job.lapses if lapse.at > since]


def _wanted(job: JobRow, order: TrainOrder, lapses: Sequence[Lapse]) -> int:
    """A group that keeps failing, as for want of memory, is halved until it works."""
    failures = job.crashes + job.lost_leases + sum(lapse.worker is None for lapse in lapses)
    halvings: int = max(0, failures - 1)
    return max(1, order.settings.training.replicas >> halvings)


def _partners(
    session: Session, job: JobRow, host: WorkerRow, lapses: Sequence[Lapse]
) -> list[WorkerRow]:
    """The workers that may run its replicas, with the leader's first."""
    partners = [host]
    if host.report.joins_others:
        setup = workers.setup(host)
        partners += [
            each
            for each in sorted(routing.takers(session, job), key=lambda each: each.name)
            if each is not host and each.report.joins_others and workers.setup(each) == setup
        ]
    absences = Counter(lapse.worker for lapse in lapses)
    return [each for each in partners if absences[each.name] <= _ABSENCES_ALLOWED]


def _followers(
    leader: Replica, wanted: int, room: Sequence[Replica], others: Sequence[ReplicaGroup]
) -> list[Replica]:
    """Learners that want more than there is get equal shares, each from its next part on."""
    places = set(room)
    rivals = [group for group in others if places.intersection(group.members)]
    equal_share = max(1, len(room) // (len(rivals) + 1))
    left_by_rivals = len(room) - sum(min(group.wanted, equal_share) for group in rivals)
    size = max(1, min(wanted, left_by_rivals))

    held = Counter(member for group in rivals for member in group.members)
    held[leader] += 1
    free = Counter(room) - held
    return list(free.elements())[: size - 1]
