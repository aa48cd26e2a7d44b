"""Which games and learners can search. The API asks too, and knows only a game's description."""

from selfplay_league.core.architecture import Architecture
from selfplay_league.core.errors import BadInput
from selfplay_league.core.plays import simulations_of
from selfplay_league.core.settings import LeagueSettings, NetworkSettings
from selfplay_league.core.spec import GameSpec


def check_can_search(game: GameSpec, network: Architecture | NetworkSettings, subject: str) -> None:
    """`subject` is what asks for a search."""
    if reason := _why_unsearchable(game):
        raise BadInput(
            f"{subject} needs a game of turns with perfect information, whose states a search can "
            f"copy; {game.name} is not one, since {reason}"
        )
    if len(game.roles) > 1:
        raise BadInput(
            f"{subject} searches with one network for every seat, but this league has the roles "
            f"{', '.join(role.name for role in game.roles)}; give all seats one role in play.roles"
        )
    if network.memory != "none":
        raise BadInput(
            f"{subject} searches states, and so takes no network with memory; "
            f"this has a {network.memory}"
        )
    if network.masks:
        raise BadInput(f"{subject} tries every legal move, and so takes no network with masks")


def check_learner(game: GameSpec, settings: LeagueSettings, built_in: bool) -> None:
    """`settings` are one learner's. Unless `built_in`, its algorithm is its plugin's."""
    training = settings.training
    network = settings.network
    if built_in and training.algorithm == "alphazero":
        check_can_search(game, network, "the algorithm `alphazero`")
        if training.reward:
            raise BadInput(
                "the algorithm `alphazero` searches by the game's own rewards, so it takes no "
                "training.reward"
            )
    check_way_to_play(game, network, training.plays)


def check_way_to_play(game: GameSpec, network: Architecture | NetworkSettings, plays: str) -> None:
    """That of a learner's snapshots."""
    if simulations_of(plays):
        check_can_search(game, network, f"training.plays = {plays!r}")


def _why_unsearchable(game: GameSpec) -> str | None:
    if game.searchable is not None:
        return game.why_unsearchable
    # 0.1.0 gave that bot to games of turns with perfect information, if they pay only at the end.
    if any("mcts-100" in role.bots for role in game.roles):
        return None
    return (
        "it has no `mcts-100`, which is all that release 0.1.0 recorded of that; "
        "a new league would find out more"
    )
