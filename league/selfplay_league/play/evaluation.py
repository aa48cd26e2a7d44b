"""Playing fixtures for their scores."""

from collections.abc import Sequence

from selfplay_league.games.arena import Game
from selfplay_league.matchmaking.lineups import Fixture
from selfplay_league.play.loop import Played, play
from selfplay_league.play.seating import Roster, open_arena

_MOST_COPIES = 512


def evaluate(game: Game, roster: Roster, fixtures: Sequence[Fixture]) -> list[Played]:
    """The matches, in the fixtures' order."""
    arena, policies = open_arena(game, roster, min(len(fixtures), _MOST_COPIES))
    matches = [match for tick in play(arena, policies, fixtures) for match in tick.finished]
    return sorted(matches, key=lambda match: match.number)
