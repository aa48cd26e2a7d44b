"""The agents of CleanRL's scripts, known by their parameters' names."""

import re

from selfplay_league.checkpoints.uploads.layout import Layout, sequence
from selfplay_league.checkpoints.uploads.weights import Weights

_PART = r"\.(weight|bias)"
_EVEN = rf"\.\d*[02468]{_PART}"
_NATURE = [f"network.{place}." for place in (0, 2, 4, 7)]


def recognise(weights: Weights, notes: list[str]) -> Layout | None:
    names = weights.tensors

    def all_are(pattern: str) -> bool:
        return all(re.fullmatch(pattern, name) for name in names)

    convolves = "network.0.weight" in names and names["network.0.weight"].ndim == 4
    if convolves and all_are(rf"(network\.[0247]|actor|critic){_PART}"):
        critic = ["critic."] if names.keys() & {"critic.weight", "critic.bias"} else []
        return Layout("a CleanRL PPO agent for images", ["actor."], critic, images={"": _NATURE})
    if convolves and all_are(rf"network\.[02479]{_PART}"):
        return Layout(
            "a CleanRL DQN for images", ["network.9."], images={"": _NATURE}, meaning="q_values"
        )
    if not convolves and all_are(f"network{_EVEN}"):
        layers = sequence(names, "network.")
        return Layout("a CleanRL DQN", layers, activation="relu", meaning="q_values")
    critic = sequence(names, "critic.")
    actor = sequence(names, "actor.")
    if actor and all_are(f"(actor|critic){_EVEN}"):
        return Layout("a CleanRL PPO agent", actor, critic, activation="tanh")
    actor = sequence(names, "actor_mean.")
    if actor and all_are(f"(actor_mean|critic){_EVEN}|actor_logstd"):
        notes.append(
            "CleanRL's continuous PPO normalises its observations, and does not save the "
            "statistics; if yours did, they must come as the `normaliser`"
        )
        return Layout(
            "a CleanRL continuous PPO agent",
            actor,
            critic,
            log_std="actor_logstd",
            activation="tanh",
        )
    return None
