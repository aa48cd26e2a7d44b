"""Trading a join key for a name in a league, and a submit token for that name."""

import unicodedata

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from selfplay_api.services.competition import deadline
from selfplay_api.services.leagues import leagues
from selfplay_api.services.operations import tokens
from selfplay_api.store.tables import LeagueRow, PlayerRow, TokenRow
from selfplay_league.core.errors import Conflict
from selfplay_league.core.libraries import is_bot_name
from selfplay_league.core.names import DEFAULT_CANDIDATE, check_name
from selfplay_league.wire.fleet import NewToken, TokenRequest


def join(session: Session, league_name: str, player: str, key: TokenRow) -> NewToken:
    """Under the league's lock, two who join at once share neither a name nor the last place."""
    check_name(player, "player name")
    league = leagues.lock_usable(session, league_name)
    _check_room(session, key)
    _check_free(session, league, player)
    deadline.check_open(session, league, player)
    request = TokenRequest(
        scope="submit",
        label=key.label,
        league=league.name,
        player=player,
        daily_uploads=key.daily_uploads,
    )
    return tokens.create(session, request, joined_with=key.id)


def _check_room(session: Session, key: TokenRow) -> None:
    """An entrant whose token is revoked gives its place back."""
    joined = select(func.count()).where(
        TokenRow.joined_with == key.id, TokenRow.revoked_at.is_(None)
    )
    if key.max_entrants and session.scalars(joined).one() >= key.max_entrants:
        raise Conflict(
            f"this join key is full, with {key.max_entrants:,} of {key.max_entrants:,} places "
            "taken; ask the organiser for another"
        )


def _check_free(session: Session, league: LeagueRow, player: str) -> None:
    """Whoever has a name reads all that was uploaded under it, so no name is given out twice."""
    # A deleted league of the same name has left its revoked tokens behind.
    promised = select(TokenRow.player).where(
        TokenRow.league == league.name,
        TokenRow.created_at >= league.created_at,
        TokenRow.player.is_not(None),
    )
    taken = [
        *session.scalars(promised),
        *session.scalars(select(PlayerRow.name).filter_by(league_id=league.id)),
        *league.settings.learner_roles,
        # The organiser may upload under these later.
        *(name.partition("@")[0] for name in league.settings.competition.baselines),
        DEFAULT_CANDIDATE,
    ]
    wanted = _folded(player)
    if is_bot_name(wanted) or any(name and _folded(name) == wanted for name in taken):
        raise Conflict(
            f"the name {player!r} is taken in {league.name}, so choose another; "
            "if it is yours and you have lost its token, ask the organiser for a new one"
        )


def _folded(name: str) -> str:
    """The same for names that differ only in case or in the form of their letters."""
    return unicodedata.normalize("NFKC", name).casefold()
