"""The flags with which an uploader says what a file does not."""

from pathlib import Path
from typing import get_args

import click

from selfplay_cli import options
from selfplay_league.checkpoints.foreign import Activation, Meaning
from selfplay_league.checkpoints.uploads.options import UploadOptions
from selfplay_league.user_files import read_bytes

_CHOICES = {
    "activation": get_args(Activation),
    "meaning": get_args(Meaning),
    "pixels": ("raw", "unit"),
    "action_range": ("game", "unit"),
}

upload_options = options.stacked(
    *(
        click.option(
            f"--{name.replace('_', '-')}",
            type=click.Choice(_CHOICES[name]) if name in _CHOICES else str,
            help=field.description,
        )
        for name, field in UploadOptions.model_fields.items()
        if name != "normaliser"
    ),
    click.option(
        "--normaliser", metavar="FILE", help="A saved VecNormalize, a mean and variance, or `none`."
    ),
)


def read_upload_options(flags: dict[str, str | None]) -> tuple[UploadOptions, bytes | None]:
    """What the flags of `upload_options` say, and the normaliser's file if they name one."""
    from selfplay_league.checkpoints.folder import digest_of
    from selfplay_league.records import parse

    normaliser = None
    if (path := flags["normaliser"]) and path != "none":
        normaliser = read_bytes(Path(path))
        flags = flags | {"normaliser": digest_of(normaliser)}
    return parse(UploadOptions, flags, "the options"), normaliser
