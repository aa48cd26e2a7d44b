"""Telling workers which replicas to run. The job's row decides; a worker follows what it reads."""

from sqlalchemy import and_, select
from sqlalchemy.orm import Session

from selfplay_api.store.database import wake
from selfplay_api.store.tables import JobRow
from selfplay_api.store.tables.jobs import ReplicaGroup
from selfplay_league.wire.work import Follower, Invitation, TrainOrder

IN_A_PART = and_(JobRow.state == "running", JobRow.replica_group.is_not(None))


def topic(worker: str) -> str:
    """On which to wait for a change in the worker's invitations."""
    return f"invitations of {worker}"


def set_group(session: Session, job: JobRow, group: ReplicaGroup | None) -> None:
    for each in (job.replica_group, group):
        for follower in each.members[1:] if each else ():
            wake(session, topic(follower.worker))
    job.replica_group = group


def of_worker(session: Session, worker: str) -> list[Invitation]:
    invitations = []
    for job in session.scalars(select(JobRow).where(IN_A_PART).order_by(JobRow.id)):
        group = job.replica_group
        if group and group.rendezvous and (followers := _followers(group, worker)):
            assert isinstance(job.order, TrainOrder)
            invitation = Invitation(
                job=job.id,
                attempt=job.attempt,
                rendezvous=group.rendezvous,
                followers=followers,
                order=job.order,
            )
            invitations.append(invitation)
    return invitations


def _followers(group: ReplicaGroup, worker: str) -> list[Follower]:
    return [
        Follower(place=place, device=member.device)
        for place, member in enumerate(group.members)
        if place and member.worker == worker
    ]
