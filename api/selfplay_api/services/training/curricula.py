"""A league's curricula. The newest is the one in use."""

from sqlalchemy import select
from sqlalchemy.orm import Session

from selfplay_api.services.competition import finals
from selfplay_api.services.jobs import queueing
from selfplay_api.services.jobs.kinds import evaluate
from selfplay_api.services.leagues import leagues
from selfplay_api.services.operations import files
from selfplay_api.services.rating import ratings
from selfplay_api.store.paging import Window
from selfplay_api.store.storage import Storage
from selfplay_api.store.tables import CurriculumRow, JobRow, LeagueRow, PlayerRow, SnapshotRow
from selfplay_league.checkpoints.manifest import UNKNOWN_EMBEDDING
from selfplay_league.core.curriculum import Curriculum, built_in_curriculum
from selfplay_league.core.errors import Conflict, NotFound
from selfplay_league.wire.jobs import OPEN_STATES
from selfplay_league.wire.leagues import IN_PLAY, Page
from selfplay_league.wire.tasks import CurriculumVersion


def check(session: Session, league: LeagueRow, curriculum: Curriculum) -> None:
    if league.spec:
        curriculum.check_fits(league.spec)
    if curriculum.embedding == leagues.embedding(league):
        return
    if finals.competition(session, league).tasks:
        raise Conflict(
            f"the final's tasks have the embedding {leagues.embedding(league)!r}, and this "
            f"curriculum's is {curriculum.embedding!r}; embed it as those were"
        )
    if name := _who_knows_embedding(session, league):
        raise Conflict(
            f"{name} knows tasks by the embedding {leagues.embedding(league)!r}, and this "
            f"curriculum's is {curriculum.embedding!r}; embed it as the league's "
            "was, or add it to a new league"
        )


def _who_knows_embedding(session: Session, league: LeagueRow) -> str | None:
    """The name of a learner that has trained or is about to, or else of such a snapshot."""
    training = select(JobRow.player_id).filter_by(kind="train").where(JobRow.state.in_(OPEN_STATES))
    learners = (
        select(PlayerRow.name)
        .filter_by(league_id=league.id)
        .where(PlayerRow.learner.is_not(None) | PlayerRow.id.in_(training))
    )
    snapshots = (
        select(SnapshotRow.name)
        .filter_by(league_id=league.id)
        .where(SnapshotRow.state.in_(IN_PLAY), SnapshotRow.knows_embedding)
    )
    return session.scalar(learners.limit(1)) or session.scalar(snapshots.limit(1))


def add(session: Session, name: str, curriculum: Curriculum, digest: str) -> CurriculumRow:
    """Sending the curriculum that is in use changes nothing."""
    league = leagues.lock_usable(session, name)
    check(session, league, curriculum)
    last = league.curricula[-1] if league.curricula else None
    if last and last.digest == digest:
        return last
    old_embedding = leagues.embedding(league)
    files.take_up(session, digest)
    game = league.game or ""
    row = CurriculumRow(
        version=len(league.curricula) + 1,
        digest=digest,
        embedding=curriculum.embedding,
        tasks=len(curriculum.weights),
        conditions=curriculum.conditions(game),
        notes=curriculum.notes(game),
        is_newer=curriculum.is_newer,
    )
    league.curricula.append(row)
    queueing.reconsider_waits(session, league)
    if row.embedding != old_embedding:
        _withdraw_warnings(session, league, old_embedding, row.embedding)
    if league.spec:
        league.spec = league.spec.model_copy(update={"embedding": row.embedding})
    conditions = last.conditions if last else built_in_curriculum(game).conditions(game)
    if row.conditions != conditions:
        league.rated_since = row.version
        if restarted := ratings.restart(session, league):
            row.notes = [*row.notes, "evaluation has changed with it, so the ratings start again"]
        for snapshot in restarted:
            evaluate.place(session, snapshot)
    session.flush()
    return row


def _withdraw_warnings(session: Session, league: LeagueRow, was: str, now: str) -> None:
    old = UNKNOWN_EMBEDDING.format(was)
    new = f"the file does not say what made its task vectors; it is now given those of {now}"
    for snapshot in session.scalars(select(SnapshotRow).filter_by(league_id=league.id)):
        if old in snapshot.notes:
            snapshot.notes = [new if note == old else note for note in snapshot.notes]


def file_of(storage: Storage, league_name: str, version: int) -> str:
    with storage.database.read() as session:
        known = leagues.find(session, league_name).curricula
        if not 1 <= version <= len(known):
            raise NotFound(f"{league_name} has {len(known)} curricula, and no version {version}")
        return known[version - 1].digest


def page(session: Session, league: LeagueRow, window: Window) -> Page[CurriculumVersion]:
    query = select(CurriculumRow).filter_by(league_id=league.id)
    return window.by_key(session, query, CurriculumRow.version, view)


def view(row: CurriculumRow) -> CurriculumVersion:
    return CurriculumVersion.model_validate(row, from_attributes=True)
