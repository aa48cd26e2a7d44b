"""Where a game's leagues start from other settings than the usual ones."""

from typing import NamedTuple

from selfplay_league.core.presets import Fields, overlaid


class Defaults(NamedTuple):
    prefix: str  # of the game's name
    settings: Fields
    presets: tuple[str, ...] = ()  # if only for these


def _poker(hidden: list[int], learning_rate: float, entropy_weight: float) -> Fields:
    return {
        "network": {"hidden": hidden},
        "training": {"copies": 1024, "snapshot_every": 100_000},
        "ppo": {"learning_rate": learning_rate, "entropy_weight": entropy_weight, "gae_lambda": 1},
    }


def _psro(payoff_matches: int, **ppo: float) -> Fields:
    return {
        "training": {"snapshot_every": 200_000},
        "ppo": {"learning_rate": 8e-3, **ppo},
        "opponents": {"payoff_matches": payoff_matches},
    }


_KUHN, _LEDUC, _PAST = (
    "openspiel:kuhn_poker",
    "openspiel:leduc_poker",
    ("fictitious", "prioritised"),
)

# Later ones go over earlier ones.
DEFAULTS = [
    # Steps in OpenSpiel cost next to nothing, so there it pays to play more and reuse less.
    Defaults(
        "openspiel:",
        {
            "training": {"copies": 512},
            "opponents": {"payoff_matches": 2000},
            "ppo": {
                "learning_rate": 4e-3,
                "minibatch": 512,
                "epochs": 1,
                "gae_lambda": 0.8,
                "entropy_weight": 0.08,
            },
        },
    ),
    Defaults("openspiel:connect_four", {"training": {"copies": 1024}}),
    # Where cards are hidden, self-play settles only with small steps and much entropy, while a
    # response to frozen opponents needs large ones.
    Defaults(_KUHN, _poker([64], 5e-4, 0.1)),
    Defaults(_KUHN, {"ppo": {"learning_rate": 4e-3, "entropy_weight": 0.2}}, _PAST),
    Defaults(_KUHN, _psro(3000, entropy_weight=0.08), ("psro",)),
    Defaults(_LEDUC, _poker([64, 64], 2e-3, 0.2)),
    Defaults(
        _LEDUC, {"ppo": {"learning_rate": 4e-3, "entropy_weight": 0.15, "minibatch": 256}}, _PAST
    ),
    Defaults(_LEDUC, _psro(1500, entropy_weight=0.15, minibatch=256, epochs=2), ("psro",)),
    # One copy has many seats, and a decision takes 50 KB to keep.
    Defaults(
        "nmmo:",
        {
            "training": {"copies": 2, "snapshot_every": 500_000},
            "ppo": {"epochs": 3, "gamma": 0.98, "gae_lambda": 0.9, "entropy_weight": 0.003},
            "opponents": {"mirror": 0, "learner_share": 0.75, "payoff_matches": 2},
            "rating": {"contenders": 4, "placement_matches": 20},
        },
    ),
    Defaults(
        "nmmo:small", {"training": {"copies": 8, "steps": 200_000, "snapshot_every": 100_000}}
    ),
]


def league_defaults(game: str, preset: object = None) -> Fields:
    found: Fields = {}
    for prefix, settings, presets in DEFAULTS:
        if game.startswith(prefix) and (not presets or preset in presets):
            found = overlaid(found, settings)
    return found
