"""The flags with which an uploader says what a file does not."""

import click

from selfplay_cli import options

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
    "ignore": "Arrays in the file that play no part, by name or prefix, with commas between.",
    "plays": "How it plays: sampling, greedy, or a search like search-100.",
}

upload_options = options.stacked(
    *(click.option(f"--{name.replace('_', '-')}", help=help) for name, help in FLAGS.items())
)
