"""What an export says of itself: a record for programs, and its ports in words for people."""

from typing import Annotated, NamedTuple, Self

from pydantic import Field

from selfplay_league.checkpoints.manifest import Manifest
from selfplay_league.core.architecture import Architecture
from selfplay_league.core.foreign import Exported, MemorySize
from selfplay_league.core.plays import GREEDY, Plays
from selfplay_league.core.records import Stored, parse
from selfplay_league.core.settings import MemoryKind
from selfplay_league.core.spec import SEAT, Actions, Leaf
from selfplay_league.networks.foreign import exported
from selfplay_league.networks.network import Network

_LEAVES = {
    SEAT: "Which of its role's seats decides, counted from 0",
    "observation": "The game's observation, unscaled",
    "information_state": "OpenSpiel's `information_state_tensor`",
    "egocentric": "OpenSpiel's `observation_tensor`, with the option `egocentric_obs_tensor` on",
}


class ExportRecord(Stored):
    """In the model's metadata. Like a manifest, it holds no name and no time."""

    game: Annotated[str, Field(max_length=200)]
    plays: Plays
    inputs: dict[str, Leaf]
    actions: Actions
    memory: MemoryKind
    memory_size: MemorySize
    has_critic: bool
    embedding: str | None

    @classmethod
    def of(cls, network: Network, game: str) -> Self:
        architecture = network.architecture
        return cls(
            game=game,
            plays=network.plays,
            inputs=architecture.inputs,
            actions=architecture.actions,
            memory=architecture.memory,
            memory_size=network.memory_size,
            has_critic=architecture.has_critic,
            embedding=architecture.embedding,
        )

    def manifest(self, size: int) -> Manifest:
        """That of a checkpoint which holds the model, in so many bytes."""
        fields = {
            "family": "foreign",
            "inputs": self.inputs,
            "actions": self.actions,
            "hidden": (),
            "channels": (),
            "memory": self.memory,
            "embedding": self.embedding,
            "foreign": Exported(
                size=size, memory_size=self.memory_size, has_critic=self.has_critic
            ),
        }
        architecture = parse(Architecture, fields, "the ONNX model's metadata")
        return Manifest.of(self.game, architecture, self.plays)


class ExportPort(NamedTuple):
    """An input or an output."""

    name: str
    dtype: str
    shape: tuple[int, ...]  # of one row
    meaning: str

    def __str__(self) -> str:
        shape = ", ".join(["batch", *map(str, self.shape)])
        return f"{self.name}: {self.dtype} [{shape}]. {self.meaning}."


def input_ports(network: Network) -> list[ExportPort]:
    ports = [
        ExportPort(name, leaf.dtype, leaf.shape, _leaf_meaning(name))
        for name, leaf in sorted(network.architecture.inputs.items())
    ]
    if choices := network.architecture.actions.choices:
        meaning = f"True for each option that may be taken{_in_order(choices)}"
        ports.append(ExportPort(exported.LEGAL, "bool", (sum(choices),), meaning))
    if network.memory_size:
        meaning = f"Zeros when a match begins, and then the seat's last `{exported.NEXT_MEMORY}`"
        ports.append(ExportPort(exported.MEMORY, "float32", (network.memory_size,), meaning))
    return ports


def output_ports(network: Network) -> list[ExportPort]:
    actions = network.architecture.actions
    meanings = {
        exported.ACTION: _action_meaning(actions),
        exported.PROBABILITIES: f"Of each option, and 0 if illegal{_in_order(actions.choices)}",
        exported.MEAN: "Of each number's normal distribution, in the game's units",
        exported.STD: "Its standard deviation. Clip what is drawn to the game's range",
        exported.VALUE: "The critic's estimate, on the scale that it was trained on",
        exported.NEXT_MEMORY: f"The `{exported.MEMORY}` of the seat's next decision",
    }
    ports = []
    for name, shape in exported.output_shapes(network.architecture, network.memory_size).items():
        dtype = "int64" if name == exported.ACTION and not actions.ranges else "float32"
        ports.append(ExportPort(name, dtype, shape, meanings[name]))
    return ports


def describe(network: Network, game: str) -> str:
    lines = [f"A policy for {game}. {_way(network)}", "Inputs:"]
    lines += [f"  {port}" for port in input_ports(network)]
    lines.append("Outputs:")
    lines += [f"  {port}" for port in output_ports(network)]
    return "\n".join(lines)


def _way(network: Network) -> str:
    if network.plays == GREEDY:
        return f"In its league it is greedy, and takes `{exported.ACTION}`."
    actions = network.architecture.actions
    sources = [f"`{exported.PROBABILITIES}`"] if actions.choices else []
    if actions.ranges:
        sources.append(f"`{exported.MEAN}` and `{exported.STD}`")
    return f"In its league it samples, by {', '.join(sources)}."


def _leaf_meaning(name: str) -> str:
    part = name.removeprefix("observation/")
    return _LEAVES.get(name, f"The part {part} of the game's observation, unscaled")


def _action_meaning(actions: Actions) -> str:
    if actions.is_one_choice:
        return "The likeliest legal option, counted from 0"
    parts = []
    if actions.choices:
        labels = f" ({', '.join(actions.labels)})" if actions.labels else ""
        parts.append(f"the likeliest legal option of each choice{labels}, counted from 0")
    if actions.ranges:
        parts.append("each number's mean, clipped to its range")
    text = ", and then ".join(parts)
    return text[0].upper() + text[1:]


def _in_order(choices: tuple[int, ...]) -> str:
    return f", for choices among {list(choices)} in turn" if choices[1:] else ""
