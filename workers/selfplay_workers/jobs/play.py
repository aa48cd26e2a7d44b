"""Take an exhibition up to the person's next turn."""

from selfplay_league.core.errors import BadInput, PolicyFault
from selfplay_league.play.exhibition import advance
from selfplay_league.wire.work import PlayedOn, PlayOrder
from selfplay_workers.jobs.context import JobContext


def play(order: PlayOrder, context: JobContext) -> PlayedOn:
    try:
        advanced = advance(
            context.game(order),
            context.roster(order, order.snapshots),
            order.fixture,
            order.decisions,
            order.settings.exhibitions.hides_nothing,
        )
    except PolicyFault as fault:
        # It would have the snapshot set aside, and what a person does must cost no entrant a match.
        raise BadInput(f"a snapshot could not play: {fault}") from None
    return PlayedOn(**advanced._asdict())
