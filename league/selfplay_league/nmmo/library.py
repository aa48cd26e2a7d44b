"""Neural MMO's entry among the game libraries: all that the general code knows of it."""

from selfplay_league.core.library import Curricula, Defaults, Library, SourceForm, Unpinned
from selfplay_league.games.environments.libraries import PUFFERLIB_UNPINNED
from selfplay_league.nmmo import briefing

FORAGER_BOT = "forager"
STARTER_KIT = "starter_kit"
WINNER = "winner"
# pufferlib 0.7 unpacks observations by this, which the pufferlib of 2023 lacked.
PUFFERLIB_07_MARK = "unflatten_context"

_LIKE_THE_WINNER = {
    "play": {"shaping": WINNER},
    "network": {"hidden": [256, 256], "layer_norm": True, "masks": ["giving", "dangerous_npcs"]},
    "ppo": {"epochs": 2},
}

_DEFAULTS = [
    # One copy has many seats, and a decision takes 50 KB to keep.
    Defaults(
        "nmmo:",
        {
            "training": {"copies": 2, "snapshot_every": 500_000},
            "ppo": {
                "epochs": 3,
                "gamma": 0.98,
                "gae_lambda": 0.9,
                "entropy_weight": 0.003,
                "horizon": 1,
            },
            "opponents": {"mirror": 0, "learner_share": 0.75, "payoff_matches": 2},
            "rating": {"contenders": 4, "placement_matches": 20},
        },
    ),
    Defaults(
        "nmmo:small", {"training": {"copies": 8, "steps": 200_000, "snapshot_every": 100_000}}
    ),
    Defaults(
        "nmmo:", {"play": {"held_out_maps": True}, "competition": {"matches": 2000}}, is_newer=True
    ),
    Defaults("nmmo:neurips23", _LIKE_THE_WINNER, is_newer=True),
    Defaults("nmmo:small", _LIKE_THE_WINNER, is_newer=True),
]

LIBRARY = Library(
    title="Neural MMO",
    adapter="selfplay_league.nmmo.game.adapter:open_adapter",
    distribution="nmmo",
    install="selfplay install nmmo",
    unpinned=Unpinned(
        packages=("nmmo==2.1.2", *PUFFERLIB_UNPINNED.packages),
        needs=("dill", "imageio", "ordered-set", "tqdm", *PUFFERLIB_UNPINNED.needs),
    ),
    defaults=_DEFAULTS,
    bots=FORAGER_BOT,
    networks={
        "nmmo": "selfplay_league.nmmo.networks.lean:LeanNetwork",
        "starter_kit": "selfplay_league.nmmo.networks.starter_kit:StarterKit",
    },
    masks={
        "giving": "selfplay_league.nmmo.masks:giving",
        "dangerous_npcs": "selfplay_league.nmmo.masks:dangerous_npcs",
    },
    shapings=(STARTER_KIT, WINNER),
    newer_options=(
        "health_bonus",
        "experience_bonus",
        "gold_bonus",
        "armour_bonus",
        "map_seed",
        "task_seed",
    ),
    recognise="selfplay_league.nmmo.networks.state_dicts:recognise",
    curricula=Curricula(
        games=("nmmo:neurips23", "nmmo:small"),
        built_in="selfplay_league.nmmo.curricula.curriculum:DEFAULT_CURRICULUM",
        read="selfplay_league.nmmo.curricula.curriculum:NmmoCurriculum.from_bytes",
        task_option="task_seed",
    ),
    map_option="map_seed",
    source_form=SourceForm(
        name="neurips23",
        player="selfplay_league.nmmo.entries:make_player",
        source_key="policy_src",
        weights_key="state_dict",
        written_for="pufferlib",
        newer_mark=PUFFERLIB_07_MARK,
        extra_leaves=briefing.LEAVES,
    ),
)
