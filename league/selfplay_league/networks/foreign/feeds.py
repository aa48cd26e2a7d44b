"""From a leaf to what a foreign network was trained to expect."""

from torch import Tensor, nn, ones, zeros

from selfplay_league.core.foreign import Feed
from selfplay_league.core.spec import Leaf
from selfplay_league.networks.inputs import Input, prepared_shape


class Feeder(nn.Module):
    """Its statistics stay as they were sent, in training too."""

    mean: Tensor
    scale: Tensor

    def __init__(self, feed: Feed, leaf: Leaf) -> None:
        super().__init__()
        kind = "classes" if feed.one_hot else "real"
        plain = leaf.model_copy(update={"kind": kind, "planes_last": False})
        self.feed = feed
        self.floats = Input(plain, normalised=False)
        shape = prepared_shape(plain)
        self.shape = (shape[-1], *shape[:-1]) if feed.planes_first else shape
        if feed.normalised:
            self.register_buffer("mean", zeros(shape))
            self.register_buffer("scale", ones(shape))

    def forward(self, values: Tensor) -> Tensor:
        feed = self.feed
        values = self.floats(values)
        if feed.normalised:
            values = (values - self.mean) * self.scale
        if feed.clip:
            values = values.clamp(-feed.clip, feed.clip)
        if feed.scaled:
            values = values / 255
        fed: Tensor = values.movedim(-1, 1) if feed.planes_first else values
        return fed
