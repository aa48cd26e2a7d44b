"""A worker plays one match to keep it: a new one, or one on record, whose scores it confirms."""

import math

from sqlalchemy import JSON, Select, select, type_coerce
from sqlalchemy.orm import Session

from selfplay_api.services.competition import printouts
from selfplay_api.services.jobs import queueing
from selfplay_api.services.jobs.kind import Kind
from selfplay_api.services.leagues import leagues, snapshots
from selfplay_api.services.rating import matches
from selfplay_api.store.tables import JobRow, LeagueRow, MatchRow
from selfplay_league.core.errors import BadInput, Conflict, NotFound
from selfplay_league.core.progress import Progress
from selfplay_league.core.spec import Mode
from selfplay_league.matchmaking.lineups import Fixture, plan_round
from selfplay_league.wire.jobs import OPEN_STATES, Replay, ReplayRequest, WorkKind
from selfplay_league.wire.work import Replayed, ReplayOrder

_MATCH = JobRow.kind_state["match"].as_integer()
_FILM = type_coerce(JobRow.result, JSON)["film"].as_string()


class ReplayJob(Kind):
    name = "replay"

    match: int | None
    """The one on record. The other fields are for a new one."""
    players: tuple[str, ...]
    """Their snapshots' names."""
    task: str | None
    mode: Mode | None

    @classmethod
    def start(cls, session: Session, league: LeagueRow, request: ReplayRequest) -> JobRow:
        if request.match:
            role = matches.find(session, request.match, league).round.role
        else:
            role = leagues.role_name(session, league, request.role)
        snapshots.check_names(session, league, role, request.snapshots)
        state = cls(
            match=request.match, players=request.snapshots, task=request.task, mode=request.mode
        )
        return queueing.enqueue(
            session,
            league,
            state,
            role=role,
            request=request,
            awaits_uploads=bool(request.snapshots),
        )

    def if_cancelled(self) -> str:
        return "No replay is made. It can be asked for again."

    def work(self) -> WorkKind:
        return "replay"

    def order(self, session: Session, job: JobRow) -> ReplayOrder:
        league = job.league
        if self.match:
            match = matches.find(session, self.match, league)
            if match.seed is None:
                raise BadInput(f"match {match.id} was imported, so there is no game to play again")
            fixture = Fixture(tuple(match.lineup), match.seed)
            curriculum = match.round.curriculum
            mode = match.round.mode
        else:
            fixture = self._new_fixture(session, job)
            curriculum = None
            mode = self.mode or league.settings.rating.mode
        seated = [snapshots.held_by(job, snapshots.find(session, id)) for id in set(fixture.lineup)]
        return ReplayOrder(
            **leagues.for_order(league, curriculum),
            snapshots=seated,
            fixture=fixture,
            mode=mode,
            task=self.task,
        )

    def apply(
        self, session: Session, job: JobRow, order: ReplayOrder, outcome: Replayed
    ) -> Progress:
        if [len(result.scores) for result in outcome.results] != [len(order.fixture.lineup)]:
            raise BadInput("the results must be those of one match, with a score for every seat")
        difference = _difference(matches.find(session, self.match), outcome) if self.match else None
        job.result = Replay(
            lineup=list(order.fixture.lineup),
            seed=order.fixture.seed,
            scores=outcome.results[0].scores,
            confirmed=not difference if self.match else None,
            reason=difference,
            native=outcome.native,
            film=outcome.film,
        )
        job.result_files = outcome.files()
        for each in order.snapshots:
            report = outcome.sources.get(each.id)
            if report and job.player is snapshots.find(session, each.id).player:  # who asked
                during = f"the replay of match {self.match}"
                printouts.keep(session, each.id, during, report.printed)
        return Progress(fraction=1, steps=outcome.results[0].steps, matches=1)

    def _new_fixture(self, session: Session, job: JobRow) -> Fixture:
        """The snapshots share their role's seats, and the random bot fills the other roles'."""
        spec = leagues.spec(job.league)
        role = spec.role(job.role)
        ids = [snapshots.named(session, job.league, role.name, name).id for name in self.players]
        sharing = role.model_copy(update={"competitive": True})
        bots = snapshots.random_bots(session, job.league)
        return plan_round(spec, sharing, ids, job.seed, bots)[0]


def native_file(job: JobRow) -> str:
    """The digest of its match in the game's own format."""
    if job.kind == ReplayJob.name and job.state in OPEN_STATES:
        raise Conflict(f"job {job.id} is {job.state}; its replay comes when it has succeeded")
    if not (isinstance(job.result, Replay) and job.result.native):
        raise NotFound(f"job {job.id} has no replay in its game's own format")
    return job.result.native


def film_of(job: JobRow | None) -> str | None:
    return job.result.film if job and isinstance(job.result, Replay) else None


def of_match(session: Session, league: LeagueRow, match: int) -> JobRow | None:
    """A job that has the film, or else one that soon will, or else the last that was tried."""
    query = (
        select(JobRow).filter_by(league_id=league.id, kind=ReplayJob.name).where(match == _MATCH)
    )
    query = query.order_by(_FILM.is_(None), JobRow.state.not_in(OPEN_STATES), JobRow.id.desc())
    return session.scalar(query.limit(1))


def filmed(league: LeagueRow) -> Select[int]:
    """The ids of the matches that can be watched now."""
    query = select(_MATCH).where(JobRow.league_id == league.id, JobRow.kind == ReplayJob.name)
    return query.where(_FILM.is_not(None), _MATCH.is_not(None))


def _difference(match: MatchRow, outcome: Replayed) -> str | None:
    [result] = outcome.results
    then = {seat for each in match.forfeits or () for seat in each.seats}
    now = {seat for each in result.forfeits for seat in each.seats}
    if then != now:
        return f"the seats {sorted(then)} forfeited then, and {sorted(now)} now"
    pairs = [
        pair
        for seat, pair in enumerate(zip(match.scores, result.scores, strict=True))
        if seat not in now
    ]
    if match.steps == result.steps and all(math.isclose(*pair) for pair in pairs):
        return None
    round = match.round
    if round.game_version != outcome.game_version:
        return f"it was played on version {round.game_version}, and now on {outcome.game_version}"
    if round.device != outcome.device:
        return (
            f"it was played on {round.device}, and now on {outcome.device}, which rounds otherwise"
        )
    return (
        "the game or a policy has chance that the seed does not decide (`selfplay check` tests "
        "the game), or a network's arithmetic, which varies in its last digits with the processor "
        "and the batch, tipped one choice"
    )
