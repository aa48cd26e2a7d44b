"""The flags with which an uploader says what a file does not."""

from typing import TYPE_CHECKING

import click

from selfplay_cli import options

if TYPE_CHECKING:
    from selfplay_league.checkpoints.uploads.options import UploadOptions

# Spelled out here, since importing `UploadOptions` would slow every command's start.
FLAGS = {
    "key": "Where the weights are in a file that holds several networks, like models/ema.",
    "activation": "The function between the layers, like tanh or relu.",
    "observation": "The observation leaves that the network reads, with commas between.",
    "pixels": "raw if the network takes an image from 0 to 255, or unit for 0 to 1.",
    "onnx_output": "The name of the ONNX output that decides the action.",
    "meaning": "The outputs: logits, probabilities, q_values, actions or gaussian.",
    "action_range": "game if continuous actions are in the game's own units, or unit for -1 to 1.",
    "normaliser": "A file with a saved VecNormalize or a mean and variance, or `none`.",
}

upload_options = options.stacked(
    *(click.option(f"--{name.replace('_', '-')}", help=help) for name, help in FLAGS.items())
)


def read_upload_options(flags: dict[str, str | None]) -> "tuple[UploadOptions, bytes | None]":
    """What the flags of `upload_options` say, and the normaliser's file if they name one."""
    from selfplay_league.checkpoints.uploads.options import read_options

    return read_options(flags)
