"""How a manifest describes a network that another library made."""

from typing import Annotated, Literal

from pydantic import Field

from selfplay_league.core.records import Record
from selfplay_league.core.spec import Size

Activation = Literal["tanh", "relu", "leaky_relu", "elu", "selu", "gelu", "silu", "mish", "sigmoid"]
Meaning = Literal["logits", "probabilities", "q_values", "actions", "gaussian"]
Widths = Annotated[tuple[Size, ...], Field(max_length=64)]
MemorySize = Annotated[int, Field(ge=0, le=2**14)]

EXPORTER = "selfplay-league"  # the producer that our ONNX exports name


class Feed(Record):
    """What is done to one observation leaf before the network sees it, in this order."""

    leaf: str
    one_hot: bool = False
    normalised: bool = False
    clip: Annotated[float, Field(gt=0, lt=1e38)] | None = None
    scaled: bool = False
    """Divided by 255."""
    planes_first: bool = False
    features: Size | None = None
    """The width that the convolutions of Mnih et al. (2015) reduce it to, if it has them."""


Feeds = Annotated[tuple[Feed, ...], Field(min_length=1, max_length=256)]


class Layers(Record):
    """Joined feeds go through the shared layers, and then the actor's and the critic's."""

    kind: Literal["layers"] = "layers"
    feeds: Feeds
    activation: Activation
    shared: Widths
    actor: Widths
    """Its hidden layers, like the critic's."""
    critic: Widths | None
    critic_convolves: bool = False
    """Whether the critic has convolutions of its own."""
    meaning: Meaning
    unit_actions: bool = False
    """Whether its numbers run from -1 to 1, in place of the game's ranges."""
    state_dependent_noise: bool = False

    @property
    def why_untrainable(self) -> str | None:
        if self.meaning != "logits":
            return f"its outputs are {self.meaning}, and PPO needs a policy's logits"
        if self.state_dependent_noise:
            return "its noise depends on the state (gSDE), which our PPO does not learn"
        return "it has no critic" if self.critic is None else None


class Port(Record):
    """One input of an ONNX graph."""

    name: str
    feeds: Annotated[tuple[Feed, ...], Field(max_length=256)]
    """Flattened and joined. With none, it takes the mask of legal actions."""
    shape: Annotated[tuple[Size, ...], Field(max_length=16)]  # of one row
    dtype: Literal["float16", "float32", "float64", "uint8", "int8", "int32", "int64", "bool"]
    batched: bool
    idle: bool = False
    """Takes zeros: RLlib exports an input for a memory even where there is none."""


class Graph(Record):
    """An ONNX model, whose bytes are the tensor `graph`."""

    kind: Literal["onnx"] = "onnx"
    size: Size
    ports: Annotated[tuple[Port, ...], Field(min_length=1, max_length=256)]
    batch: Annotated[int, Field(ge=1, le=65_536)] | None
    """How many rows it must be given at once, if that is fixed."""
    output: str
    meaning: Meaning
    unit_actions: bool = False

    @property
    def why_untrainable(self) -> str:
        return "it is an ONNX graph, which can only be played"


class Exported(Record):
    """One of our own ONNX exports, whose bytes are the tensor `graph`."""

    kind: Literal["exported"] = "exported"
    size: Size
    memory_size: MemorySize
    has_critic: bool

    @property
    def why_untrainable(self) -> str:
        return "it is an ONNX export, which can only be played; start from the snapshot behind it"
