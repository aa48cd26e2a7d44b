"""A curriculum whose held-out tasks only the final deals. No route gives it to an entrant."""

from sqlalchemy.orm import Session

from selfplay_api.services.competition import finals
from selfplay_api.services.leagues import leagues
from selfplay_api.services.operations import files
from selfplay_api.store.tables import LeagueRow
from selfplay_league.core.curriculum import Curriculum, built_in_curriculum
from selfplay_league.core.errors import BadInput, Conflict


def check(session: Session, league: LeagueRow, curriculum: Curriculum) -> None:
    if finals.has_started(session, league):
        raise Conflict(f"the final of {league.name} has started, and keeps its tasks")
    if league.spec:
        curriculum.check_fits(league.spec)
    if curriculum.embedding != leagues.embedding(league):
        raise Conflict(
            f"{league.name} knows tasks by the embedding {leagues.embedding(league)!r}, and this "
            f"curriculum's is {curriculum.embedding!r}; embed it as the league's was"
        )
    game = league.game or ""
    seen = {each.conditions for each in league.curricula}
    seen.add(built_in_curriculum(game).conditions(game))
    if curriculum.conditions(game) in seen:
        raise BadInput(
            f"this curriculum is judged by tasks that {league.name} already has, so they are not "
            "unseen; list the final's own as `held_out`"
        )


def seal(session: Session, name: str, curriculum: Curriculum, digest: str) -> None:
    """It takes the place of any that was sealed before."""
    league = leagues.lock_usable(session, name)
    check(session, league, curriculum)
    files.take_up(session, digest)
    competition = finals.competition(session, league)
    competition.tasks = digest
    session.add(competition)
