"""Working off a service's jobs without the placements, for tests that read no rating."""

from sqlalchemy import select

from selfplay_api.services.jobs import queueing
from selfplay_api.store.tables import JobRow

_IS_PLACEMENT = (JobRow.kind == "evaluate") & JobRow.background


def claimable(service):
    with service.database.read() as session:
        query = select(JobRow.id).where(queueing.CLAIMABLE, ~_IS_PLACEMENT)
        return list(session.scalars(query.order_by(JobRow.id)))


def drain(service):
    """Gives the orders of the parts that it ran."""
    orders = []
    for _ in range(200):
        if not (waiting := claimable(service)):
            return orders
        if claim := service.run(waiting[0]):
            orders.append(claim.order)
    raise AssertionError("the league never went quiet")


def league(service, name="ttt", **fields):
    """One that is described, and whose bots have yet to be placed."""
    service.create(name, **fields)
    drain(service)
    return name
