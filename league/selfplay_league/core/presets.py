"""Whole methods of league training, as the settings that make them."""

from collections.abc import Mapping
from typing import Any

Fields = dict[str, Any]


def _alphastar(sampler: str, reset: float) -> Fields:
    return {
        "opponents": {"sampler": sampler, "mirror": 0, "players": ["*"]},
        "training": {"snapshot_rule": "win_rate", "reset": reset},
    }


PRESETS: dict[str, Fields] = {
    "plain": {"opponents": {"mirror": 1}},
    "fictitious": {"opponents": {"sampler": "uniform", "mirror": 0, "at_once": 16}},
    "prioritised": {"opponents": {"sampler": "prioritised", "mirror": 0, "at_once": 16}},
    "psro": {
        "opponents": {"sampler": "nash", "mirror": 0, "at_once": 32},
        "training": {"reset": 1},
    },
    "five": {"opponents": {"sampler": "quality", "mirror": 0.8}},
    "alphastar": {
        "learners": {
            "main": _alphastar("main", reset=0),
            "main-exploiter": _alphastar("main_exploiter", reset=1),
            "league-exploiter": _alphastar("league_exploiter", reset=0.25),
        }
    },
    "alphazero": {
        "training": {"algorithm": "alphazero", "plays": "search-100", "snapshot_every": 400_000},
        # A frozen snapshot searches too, at several times the cost of the learner's own move.
        "opponents": {"mirror": 0.95, "at_once": 1},
    },
    "mmd": {
        "training": {"algorithm": "mmd"},
        "opponents": {"mirror": 1},
        "ppo": {
            "learning_rate": 3e-3,
            "batch": 1536,
            "minibatch": 1536,
            "epochs": 1,
            "gamma": 1,
            "gae_lambda": 0.7,
            "entropy_weight": 0.05,
        },
    },
}


def with_preset_of(fresh: Fields, settings: Fields, games_own: Mapping[str, Fields]) -> Fields:
    """`settings`, with all that any preset sets taken from a `fresh` league's instead.

    `games_own` is what the game adds to each preset. An algorithm was tuned with those settings,
    so they come and go with it. The network stays, since a learner that has trained keeps it.
    """
    changed = dict(settings)
    algorithms = {each["training"]["algorithm"] for each in (fresh, settings)}
    for name, preset in PRESETS.items():
        algorithm = preset.get("training", {}).get("algorithm")
        if algorithm and algorithm not in algorithms:
            continue  # so that a league keeps its plugin's algorithm, and its own way to play
        tables = overlaid(preset, games_own[name]) if algorithm else preset
        for section in tables.keys() - {"learners", "network"}:
            defaults = {key: fresh[section][key] for key in tables[section]}
            changed[section] = changed[section] | defaults
    changed["learners"] = _without_alphastars(settings["learners"]) | fresh["learners"]
    return changed


def _without_alphastars(learners: Fields) -> Fields:
    """They are taken for the preset's only if all of them are there."""
    alphastars = PRESETS["alphastar"]["learners"].keys()
    if not alphastars <= learners.keys():
        return learners
    return {name: each for name, each in learners.items() if name not in alphastars}


# Tables whose keys are not settings, and which are therefore replaced whole.
_WHOLE = ("sampler", "options", "roles")


def overlaid(under: Fields, over: Fields) -> Fields:
    """Table by table, with `over` having the last word."""
    merged = dict(under)
    if "learner_seats" in over and "learner_share" not in over:
        merged.pop("learner_share", None)  # which would otherwise take its place
    for key, value in over.items():
        are_tables = isinstance(value, dict) and isinstance(merged.get(key), dict)
        if are_tables and key not in _WHOLE:
            merged[key] = overlaid(merged[key], value)
        else:
            merged[key] = value
    return merged
