"""A league's settings. The docstring under each is its line of help."""

from typing import Annotated, Literal

from pydantic import Field

from selfplay_league.records import Form

Count = Annotated[int, Field(ge=1, le=10**15)]
Share = Annotated[float, Field(ge=0, le=1)]
Weight = Annotated[float, Field(ge=0, le=100)]
Width = Annotated[int, Field(ge=1, le=8192)]


class NetworkSettings(Form):
    kind: Literal["auto", "mlp", "conv"] = "auto"
    """`conv` convolves observations shaped (planes, rows, columns); `auto` does if there is one."""
    hidden: Annotated[tuple[Width, ...], Field(min_length=1, max_length=16)] = (128, 128)
    """Widths of the fully connected layers."""
    channels: Annotated[tuple[Width, ...], Field(min_length=1, max_length=16)] = (48,)
    """Channels of the convolutions: the first is 4 x 4, the others are 3 x 3."""


class TrainingSettings(Form):
    steps: Count = 2_000_000
    """Decisions, by any seat, that a train job plays unless it names its own limit."""
    snapshot_every: Count = 200_000
    """Steps between snapshots. A train job also ends with one."""
    copies: Annotated[int, Field(ge=1, le=65_536)] = 512
    """Matches played at once."""
    random_opening: Annotated[int, Field(ge=0, le=10_000)] | None = None
    """Most random moves that open a training match. Unset: up to 8 in board games, else none."""
    part_seconds: Annotated[float, Field(gt=0, le=86_400)] = 60
    """Time after which a job plays out its matches, saves, and lets other jobs have the worker."""
    needs_gpu: bool = False
    """Give train jobs only to workers that have a GPU."""


class PPOSettings(Form):
    learning_rate: Annotated[float, Field(gt=0, le=1)] = 4e-3
    """Adam's step size at the start of a train job."""
    anneal: bool = True
    """Lower the learning rate in a straight line to a tenth by the end of each train job."""
    batch: Annotated[int, Field(ge=2, le=2**24)] = 2048
    """Learner's decisions gathered for each update."""
    minibatch: Annotated[int, Field(ge=2, le=2**24)] = 512
    """Decisions in each gradient step."""
    epochs: Annotated[int, Field(ge=1, le=100)] = 1
    """Passes over each batch."""
    gamma: Share = 0.99
    """Discount from one decision of a seat to its next."""
    gae_lambda: Share = 0.8
    """How far advantages trust later rewards (1) rather than the value estimate (0)."""
    clip: Annotated[float, Field(gt=0, le=1)] = 0.2
    """How far an update may move an action's probability ratio from 1."""
    entropy_weight: Weight = 0.08
    """Bonus for varied play. Too little, and self-play collapses to a few lines."""
    value_weight: Weight = 0.5
    """Weight of the value loss beside the policy loss."""
    max_grad_norm: Annotated[float, Field(gt=0)] = 0.5
    """Longer gradients are scaled down to this length."""


class OpponentSettings(Form):
    sampler: Literal["latest", "window", "uniform"] = "window"
    """Which of the learner's snapshots fill frozen seats: the newest, the last few, or all."""
    window: Annotated[int, Field(ge=1, le=10**6)] = 10
    """How many snapshots the `window` sampler draws from."""
    at_once: Annotated[int, Field(ge=1, le=256)] = 4
    """Snapshots drawn for each part of a train job. Each costs a forward pass per step."""
    mirror: Share = 0.8
    """Share of training matches in which the learner takes every seat."""


class RatingSettings(Form):
    placement_matches: Annotated[int, Field(ge=2, le=10**6)] = 40
    """Rated matches that a new snapshot plays without anyone asking."""


class RetentionSettings(Form):
    keep_last: Annotated[int, Field(ge=1, le=10**6)] | None = None
    """Active snapshots that each player keeps; older ones are retired. Unset: all of them."""
    delete_files: bool = False
    """Delete a retired snapshot's checkpoint too. Its matches and its rating always stay."""


class LeagueSettings(Form):
    network: NetworkSettings = NetworkSettings()
    training: TrainingSettings = TrainingSettings()
    ppo: PPOSettings = PPOSettings()
    opponents: OpponentSettings = OpponentSettings()
    rating: RatingSettings = RatingSettings()
    retention: RetentionSettings = RetentionSettings()
