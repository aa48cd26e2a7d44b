"""What an uploader may say where a file does not."""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Literal

from pydantic import Field

from selfplay_league.checkpoints.folder import digest_of
from selfplay_league.core.foreign import Activation, Meaning
from selfplay_league.core.plays import Plays
from selfplay_league.core.records import Digest, Form, parse
from selfplay_league.core.user_files import read_bytes

_Text = Annotated[str, Field(min_length=1, max_length=1000)]


class UploadOptions(Form):
    """Each is one piece of text, so that it can be a query parameter, a form field or a flag."""

    key: _Text | None = None
    """Where the weights are in a file that holds several networks, like `models/ema`."""
    activation: Activation | None = None
    """The function between the layers."""
    observation: _Text | None = None
    """The observation leaves that the network reads, in order, with commas between."""
    pixels: Literal["raw", "unit"] | None = None
    """Whether the network takes an image from 0 to 255, or from 0 to 1."""
    onnx_output: _Text | None = None
    """The name of the ONNX output that decides the action."""
    meaning: Meaning | None = None
    """What the network's outputs are."""
    action_range: Literal["game", "unit"] | None = None
    """Whether continuous actions are in the game's own units, or run from -1 to 1."""
    normaliser: Digest | Literal["none"] | None = None
    """The SHA-256 of a file of observation statistics that was sent along, or `none`."""
    # Left out while unset, like the next, since the workers of 0.1.0 do not know it.
    ignore: _Text | None = Field(default=None, exclude_if=lambda value: value is None)
    """Arrays in the file that play no part, by name or prefix, with commas between."""
    plays: Plays | None = Field(default=None, exclude_if=lambda value: value is None)
    """`sampling`, `greedy`, or a search like `search-100`. Unset: as the file says, or sampling."""

    @property
    def normaliser_file(self) -> str | None:
        return None if self.normaliser == "none" else self.normaliser


def read_options(given: Mapping[str, str | Path | None]) -> tuple[UploadOptions, bytes | None]:
    """As a person gives them, with a path for the `normaliser`. That file's bytes come back too."""
    fields = dict(given)
    normaliser = None
    path = given.get("normaliser")
    if path and path != "none":
        normaliser = read_bytes(Path(path))
        fields["normaliser"] = digest_of(normaliser)
    return parse(UploadOptions, fields, "the options"), normaliser
