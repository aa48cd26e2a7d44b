"""The bot that every league has."""

from selfplay_league.core.turns import Choice, Turn, random_actions


class RandomBot:
    memory_size = 0

    def act(self, turn: Turn) -> Choice:
        return Choice(random_actions(turn.role.actions, turn.legal, turn.noise))
