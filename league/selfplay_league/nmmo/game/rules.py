"""Each game's settings, and what a league's options make of them."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Annotated, Any, NamedTuple

from nmmo import config, minigames
from nmmo.core import game_api
from nmmo.lib.team_helper import make_teams
from pydantic import Field

from selfplay_league.core.errors import BadInput
from selfplay_league.core.names import unknown
from selfplay_league.core.records import Form, Natural, parse
from selfplay_league.core.settings import Weight
from selfplay_league.core.spec import Mode, Options
from selfplay_league.nmmo.library import STARTER_KIT, WINNER

Amount = Annotated[int, Field(ge=0, le=2**15)]


class OwnOptions(Form):
    """The options that are ours. All others are nmmo's own settings."""

    heal_bonus: Weight = 0.03
    meander_bonus: Weight = 0.02
    explore_bonus: Weight = 0.01
    health_bonus: Weight = 0
    experience_bonus: Weight = 0
    gold_bonus: Weight = 0
    armour_bonus: Weight = 0
    early_stop: Amount = 0
    teams: Annotated[int, Field(ge=2, le=1024)] | None = None
    training: Options = Field(default={})
    pve: Options = Field(default={})
    map_seed: Natural | None = None
    task_seed: Natural | None = None
    # How hard a minigame is. nmmo would raise these with each win, and ratings need them fixed.
    arena_size: Amount | None = None
    seize_duration: Amount | None = None
    inner_npcs: Amount | None = None
    survival_ticks: Amount | None = None


class Preset(NamedTuple):
    size: type
    options: Options
    minigame: Any = None
    difficulty: Mapping[str, str] = {}  # our option, and the minigame's attribute


_2023: Options = {
    "COMMUNICATION_SYSTEM_ENABLED": False,
    "MARKET_N_OBS": 1024,
    "MAP_RESET_FROM_FRACTAL": False,  # which would scatter food and water that 2023 did not have
}
_MINI: Options = {
    **{
        f"{system}_SYSTEM_ENABLED": False
        for system in ("PROGRESSION", "ITEM", "EQUIPMENT", "PROFESSION", "EXCHANGE")
    },
    "PROVIDE_DEATH_FOG_OBS": True,
    "TASK_EMBED_DIM": 16,
    "NPC_N": 0,
    "MAP_N": 64,
    "heal_bonus": 0,
    "meander_bonus": 0,
    "explore_bonus": 0,
}
_BATTLE: Options = {**_MINI, "teams": 16, "DEATH_FOG_ONSET": 128, "DEATH_FOG_SPEED": 0.125}

PRESETS = {
    "neurips23": Preset(
        config.Medium,
        {
            **_2023,
            "NPC_N": 256,
            "MAP_N": 256,
            "early_stop": 8,
            "training": {"MAP_N": 128, "RESOURCE_RESILIENT_POPULATION": 0.2},
            "pve": {"MAP_N": 4},
        },
    ),
    # Its spaces are those of the competition, so that a checkpoint plays in both.
    "small": Preset(config.Small, {**_2023, "PLAYER_N": 16, "NPC_N": 16, "MAP_N": 32}),
    "team_battle": Preset(config.Medium, _BATTLE, game_api.TeamBattle),
    "protect_the_king": Preset(config.Medium, _BATTLE, game_api.ProtectTheKing),
    "race_to_center": Preset(
        config.Medium, _MINI, minigames.RacetoCenter, {"arena_size": "_map_size"}
    ),
    "king_of_the_hill": Preset(
        config.Medium,
        {**_MINI, "teams": 16},
        minigames.KingoftheHill,
        {"arena_size": "map_size", "seize_duration": "_seize_duration"},
    ),
    "sandwich": Preset(
        config.Medium,
        {**_MINI, "teams": 8},
        minigames.Sandwich,
        {
            "arena_size": "map_size",
            "inner_npcs": "_inner_npc_num",
            "survival_ticks": "survival_crit",
            "teams": "num_teams",
        },
    ),
}

# What each `play.shaping` changes in a preset's options, and in its `training` table.
_SHAPINGS: dict[str, tuple[Options, Options]] = {
    STARTER_KIT: ({}, {}),
    WINNER: (
        {
            "heal_bonus": 0,
            "meander_bonus": 0,
            "health_bonus": 0.03,
            "experience_bonus": 0.002,
            "gold_bonus": 0.001,
            "armour_bonus": 0.04,
        },
        {"RESOURCE_RESILIENT_POPULATION": 0},
    ),
}

_FORMULAS = {
    "original": config.original_combat_damage_formula,
    "alt": config.alt_combat_damage_formula,
}
_FLIP = "TERRAIN_FLIP_SEED"
_COUNTS = ("PLAYER_N", "MAP_N", "HORIZON", "_N_OBS", "_DIM", "_SIZE", "_CENTER", "_VISION_RADIUS")
# These would name files or code on a worker.
_NOT_OPTIONS = {
    "CURRICULUM_FILE_PATH": "use `selfplay curriculum import`",
    "GAME_PACKS": "each minigame is a game of its own, like nmmo:team_battle",
    "TEAMS": "the option `teams` says how many there are",
    "PLAYERS": "the league fills the seats",
    "PLAYER_LOADER": "it is code",
    "MAP_GENERATOR": "it is code",
    "PROFESSION_CONSUMABLE_RESTORE": "it is code",
    "MAP_FORCE_GENERATION": "maps are made once for each set of terrain settings",
    "MAP_GENERATE_PREVIEWS": "a replay shows the map",
}


@dataclass(frozen=True)
class Rules:
    preset: Preset
    own: OwnOptions
    settings: Mapping[Mode, Mapping[str, Any]]
    held_out_maps: bool

    def config(self, mode: Mode) -> Any:
        """A new one each time: a match changes its config."""
        bases = (self.preset.size, config.AllGameSystems)
        try:
            made = type("Config", bases, dict(self.settings[mode]))()
        except AssertionError as error:
            raise BadInput(f"nmmo refuses the options: {error}") from None
        if self.own.teams:
            if self.own.teams > made.PLAYER_N:
                raise BadInput(f"{made.PLAYER_N} seats cannot make {self.own.teams} teams")
            made.set("TEAMS", make_teams(made, self.own.teams))
        return made

    def minigame(self, env: Any) -> Any:
        game = self.preset.minigame(env)
        game.adaptive_difficulty = False
        for option, attribute in self.preset.difficulty.items():
            if (value := getattr(self.own, option)) is not None:
                setattr(game, attribute, value)
        return game


def rules_of(
    name: str, options: Options, held_out_maps: bool = False, shaping: str | None = None
) -> Rules:
    if name not in PRESETS:
        raise BadInput(unknown("Neural MMO game", name, PRESETS))
    preset = PRESETS[name]
    if shaping and preset.minigame:
        raise BadInput(f"nmmo:{name} has no play.shaping; give it bonuses as options")
    bonuses, in_training = _SHAPINGS[shaping or STARTER_KIT]
    usual_own, usual = _split(preset.options | bonuses)
    usual_own["training"] = usual_own.get("training", {}) | in_training
    given_own, given = _split(options)
    for option in ("teams", "arena_size", "seize_duration", "inner_npcs", "survival_ticks"):
        if option in given_own and option not in (*preset.difficulty, *usual_own):
            raise BadInput(f"nmmo:{name} has no option {option!r}")
    defaults = parse(OwnOptions, usual_own, "options")
    own = parse(OwnOptions, usual_own | given_own, "options")
    settings: dict[Mode, Mapping[str, Any]] = {"pvp": usual | given}
    modes: tuple[Mode, ...] = ("training", "pve")
    for mode in modes:
        table = _table_for(mode, getattr(own, mode)) if mode in given_own else {}
        settings[mode] = usual | getattr(defaults, mode) | given | table
    if held_out_maps:
        settings |= _on_other_terrain(settings, pve_table=_split(own.pve)[1])
    return Rules(preset, own, settings, held_out_maps)


def _table_for(mode: Mode, options: Options) -> dict[str, Any]:
    """One mode's own settings of nmmo's, none of which may change what a seat sees or can do."""
    own, table = _split(options)
    of_spaces = {*config.OBS_ATTRS, "PLAYER_VISION_RADIUS"}
    fixed = [*own, *(key for key in table if key in of_spaces or key.endswith("_SYSTEM_ENABLED"))]
    if fixed:
        raise BadInput(f"options.{mode} cannot hold {fixed[0]}; set it for the whole game")
    return table


def _on_other_terrain(
    settings: Mapping[Mode, Mapping[str, Any]], pve_table: Mapping[str, Any]
) -> dict[Mode, Mapping[str, Any]]:
    """Evaluation's settings. As in the competition, its terrain has training's seeds negated."""
    in_training = settings["training"].get(_FLIP, False)
    if pve_table.get(_FLIP) == in_training:
        raise BadInput(
            f"options.pve gives {_FLIP} the value that training has; leave it out, or set "
            "play.held_out_maps = false"
        )
    flipped = {_FLIP: not in_training}
    return {"pvp": {**settings["pvp"], **flipped}, "pve": {**settings["pve"], **flipped}}


def _split(options: Options) -> tuple[dict[str, Any], dict[str, Any]]:
    """Ours and nmmo's, in whatever letter case they were written."""
    own = {}
    theirs = {}
    for key, value in options.items():
        if key.lower() in OwnOptions.model_fields:
            own[key.lower()] = value
        else:
            theirs[key.upper()] = _checked(key.upper(), value)
    return own, theirs


def _checked(key: str, value: Any) -> Any:
    known = [
        name for name in dir(config.Default) if name.isupper() and not name.startswith("PATH_")
    ]
    if key in _NOT_OPTIONS:
        raise BadInput(f"{key} is not an option: {_NOT_OPTIONS[key]}")
    if key not in known:
        raise BadInput(unknown("option", key, [*known, *OwnOptions.model_fields]))
    usual = getattr(config.Default, key)
    if isinstance(usual, property):
        raise BadInput(f"{key} follows from nmmo's other settings; change those")
    if key == "COMBAT_DAMAGE_FORMULA":
        if not isinstance(value, str) or value not in _FORMULAS:
            raise BadInput(unknown("damage formula", str(value), _FORMULAS))
        return _FORMULAS[value]
    if usual is None and (value is None or value is False):  # TOML has no null
        return None
    kind = _kind(0 if usual is None else usual)
    if _kind(value) != kind:
        raise BadInput(f"{key} should be {kind}, not {value!r:.60}")
    if key.endswith(_COUNTS) and not (isinstance(value, int) and 0 < value < 2**15):
        raise BadInput(f"{key} should be a whole number from 1 to 32,767, not {value}")
    return value


def _kind(value: object) -> str:
    if isinstance(value, bool):
        return "true or false"
    if isinstance(value, list) and all(_kind(each) == "a number" for each in value):
        return "a list of numbers"
    return "a number" if isinstance(value, int | float) else "something else"
