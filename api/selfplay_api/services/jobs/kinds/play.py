"""A worker takes an exhibition up to the person's next turn. Each of their moves brings one."""

from sqlalchemy import select
from sqlalchemy.orm import Session

from selfplay_api.services.jobs.kind import Kind
from selfplay_api.services.leagues import leagues, snapshots
from selfplay_api.store.tables import ExhibitionRow, JobRow
from selfplay_league.core.errors import NotFound
from selfplay_league.core.exhibitions import PERSON
from selfplay_league.core.progress import Progress
from selfplay_league.matchmaking.lineups import Fixture
from selfplay_league.wire.jobs import WorkKind
from selfplay_league.wire.work import PlayedOn, PlayOrder


class PlayJob(Kind):
    name = "play"
    sealed = True  # an error may quote the seed, and a game may print the cards

    def if_cancelled(self) -> str:
        return "The person's match ends with no result."

    def work(self) -> WorkKind:
        return "play"

    def order(self, session: Session, job: JobRow) -> PlayOrder:
        exhibition = _exhibition_of(session, job)
        ids = sorted(set(exhibition.lineup) - {PERSON})
        return PlayOrder(
            **leagues.for_order(job.league),
            snapshots=[snapshots.held_by(job, snapshots.find(session, id)) for id in ids],
            fixture=Fixture(tuple(exhibition.lineup), exhibition.seed),
            decisions=exhibition.decisions,
        )

    def apply(self, session: Session, job: JobRow, order: PlayOrder, outcome: PlayedOn) -> Progress:
        exhibition = _exhibition_of(session, job)
        exhibition.decisions = outcome.decisions
        exhibition.awaited = outcome.awaited
        exhibition.position = outcome.position
        return Progress(fraction=1)  # with no steps, whose number some games hide


def _exhibition_of(session: Session, job: JobRow) -> ExhibitionRow:
    exhibition = session.scalar(select(ExhibitionRow).filter_by(job_id=job.id))
    if exhibition is None:  # the janitor deletes it just before its job
        raise NotFound(f"the exhibition of job {job.id} has been deleted")
    return exhibition
