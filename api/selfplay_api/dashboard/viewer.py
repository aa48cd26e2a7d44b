"""Who is looking at a page, and so what it may show."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Annotated

from fastapi import Depends

from selfplay_api.http.access import Allow, Anyone
from selfplay_api.services.exhibitions import exhibitions, lineups
from selfplay_api.store.tables import LeagueRow, SnapshotRow, TokenRow

ANY_BROWSER = Allow("read", "submit", "worker", anyone=True)


@dataclass(frozen=True)
class Viewer:
    token: TokenRow | None

    @property
    def admin(self) -> bool:
        return self.token is not None and self.token.scope == "admin"

    @property
    def reads_all(self) -> bool:
        return self.token is not None and self.token.scope in ("admin", "read")

    def enters(self, league: LeagueRow) -> bool:
        return self.token is not None and self.token.league == league.name

    def may_play(self, league: LeagueRow) -> bool:
        is_welcome = exhibitions.is_welcome(league, self.token)
        return is_welcome and not lineups.why_unplayable(league.spec)

    def owns(self, snapshot: SnapshotRow) -> bool:
        """Whether the weights are theirs to take."""
        own = self.token is not None and self.token.player == snapshot.player.name
        return self.admin or (own and self.enters(snapshot.league))

    def owns_any(self, snapshots: Iterable[SnapshotRow]) -> bool:
        return any(map(self.owns, snapshots))

    def knows(self, snapshot: SnapshotRow) -> bool:
        """Whether they may read its notes, and why it was rejected or forfeited."""
        return self.reads_all or self.owns(snapshot)

    def sees(self, snapshot: SnapshotRow) -> bool:
        """Whether they may open its page, in a league that they may watch."""
        is_listed = snapshot.state in ("active", "retired") and not snapshot.is_candidate
        return is_listed or self.knows(snapshot)


async def _viewer(token: Anyone) -> Viewer:
    return Viewer(token)


Viewing = Annotated[Viewer, Depends(_viewer)]
