"""Where a game's leagues start from other settings than the usual ones."""

from typing import Any

_BY_PREFIX: dict[str, dict[str, dict[str, Any]]] = {
    # Steps in OpenSpiel cost next to nothing, so there it pays to play more and reuse less.
    "openspiel:": {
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
    # One copy has many seats, and a decision takes 50 KB to keep.
    "nmmo:": {
        "training": {"copies": 2, "steps": 2_000_000, "snapshot_every": 500_000},
        "ppo": {"epochs": 3, "gamma": 0.98, "gae_lambda": 0.9, "entropy_weight": 0.003},
        "opponents": {"mirror": 0, "learner_share": 0.75, "payoff_matches": 2},
        "rating": {"contenders": 4, "placement_matches": 20},
    },
    "nmmo:small": {"training": {"copies": 8, "steps": 200_000, "snapshot_every": 100_000}},
}


def league_defaults(game: str) -> dict[str, dict[str, Any]]:
    """By section of the league file."""
    found: dict[str, dict[str, Any]] = {}
    for prefix, sections in _BY_PREFIX.items():
        for section, values in sections.items() if game.startswith(prefix) else ():
            found[section] = found.get(section, {}) | values
    return found
