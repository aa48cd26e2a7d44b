"""A game, opened with a league's rules."""

from dataclasses import dataclass
from pkgutil import resolve_name

from selfplay_league.core import libraries
from selfplay_league.core.curriculum import Curriculum
from selfplay_league.core.errors import BadInput, GameFault
from selfplay_league.core.plugins import NO_PLUGIN, Plugin
from selfplay_league.core.settings import PlaySettings
from selfplay_league.core.spec import GameSpec, Options
from selfplay_league.games import roles
from selfplay_league.games.adapter import Adapter, Wants
from selfplay_league.games.arena import Arena
from selfplay_league.games.probing import probed


@dataclass(frozen=True)
class Game:
    spec: GameSpec
    adapter: Adapter
    play: PlaySettings
    plugin: Plugin

    def arena(self, copies: int, wants: Wants = Wants()) -> Arena:  # noqa: B008
        return self.adapter.arena(self.spec, copies, wants)


def open_game(
    name: str,
    options: Options | None = None,
    play: PlaySettings = PlaySettings(),  # noqa: B008
    plugin: Plugin = NO_PLUGIN,
    known: GameSpec | None = None,
    curriculum: Curriculum | None = None,
) -> Game:
    """With the league's `known` description, nothing is probed, and a game that differs fails."""
    library = libraries.library_of(name)
    libraries.require(library)
    open_adapter = resolve_name(libraries.LIBRARIES[library].adapter)
    adapter: Adapter = open_adapter(name.partition(":")[2], options or {}, play, plugin)
    if curriculum:
        if not adapter.curriculum:
            raise BadInput(f"{name} takes no curriculum")
        adapter.curriculum = curriculum
    play = play.model_copy(
        update={"teams": play.teams or adapter.teams, "score": play.score or adapter.score}
    )
    spec = GameSpec(
        name=name,
        version=adapter.version,
        seat_names=tuple(adapter.seats),
        roles=tuple(roles.find_roles(adapter, play, plugin, known)),
        random_opening=adapter.random_opening,
        late_rewards=adapter.late_rewards,
        embedding=adapter.curriculum.embedding if adapter.curriculum else None,
        searchable=adapter.why_unsearchable is None,
        why_unsearchable=adapter.why_unsearchable,
    )
    if play.score == "win" and len(roles.find_teams(spec.seat_names, play)) < 2:
        raise BadInput(f"play.score = 'win' needs two sides, and {name} has one; use 'return'")

    if known:
        if _shape(known) != _shape(spec):
            raise GameFault(
                f"{name} has other seats or spaces on this worker (version {spec.version}) "
                f"than when the league was made (version {known.version})"
            )
        spec = spec.model_copy(
            update={"roles": known.roles, "roles_cooperate": known.roles_cooperate}
        )
    else:
        spec = probed(adapter, spec, play)
    return Game(spec, adapter, play, plugin)


def _shape(spec: GameSpec) -> list[object]:
    return [(role.name, role.seats, role.leaves, role.actions) for role in spec.roles]
