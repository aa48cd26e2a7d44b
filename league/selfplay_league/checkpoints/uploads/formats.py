"""Telling what a file is from its first bytes. Its name is never asked."""

import re
from typing import Literal

from selfplay_league.core.errors import BadInput

Container = Literal["safetensors", "zip", "pickle", "onnx"]

ACCEPTED = "a torch or safetensors file, a Stable-Baselines3 zip, or ONNX"


class NotAPolicy(BadInput):
    """The file is sound as far as we can tell, but it holds no network."""


class SourceSubmission(BadInput):
    """The file holds source code, which is never converted."""

    def __init__(self, message: str = "") -> None:
        super().__init__(
            message or "the file is a source submission, and the league must allow source to run it"
        )


_UNPACK = "unpack it and send the checkpoint itself"
_EXPORT = "export the policy to ONNX"
_MISTAKES = {
    rb"version https://git-lfs": "a Git LFS pointer, not the weights; run `git lfs pull`",
    rb"/annex/objects/": "a git-annex pointer, not the weights; run `git annex get`",
    rb"(?i)<(!doctype html|html|head|body|meta|script|!--)": (
        "an HTML page, not the weights; download the raw file, signed in if the site asks"
    ),
    rb"<\?xml": "an XML page, perhaps a failed download's error; download the file again",
    rb"\x1f\x8b|BZh\d|\xfd7zXZ|\x28\xb5\x2f\xfd|7z\xbc\xaf|Rar!": f"compressed; {_UNPACK}",
    rb"(?s).{257}ustar": f"a tar archive; {_UNPACK}",
    rb"\x89HDF": f"an HDF5 file, as Keras writes; {_EXPORT}",
    rb"(?s).{4}TFL3": f"a TensorFlow Lite model; {_EXPORT}",
}
_OTHER_THINGS = {
    rb"SQLite format 3": "an SQLite database",
    rb"\x93NUMPY": "a single numpy array",
    rb"\x89PNG|\xff\xd8\xff|GIF8|%PDF": "a picture or a document",
    rb"[{\[]\s*[\"{\[\d\]}]": "JSON text",
}
# The IR version, and then any other field of a model.
_ONNX = re.compile(rb"\x08[\x01-\x3f][\x12\x1a\x22\x28\x32\x3a\x42]")
# Protocols 0 and 1 have no mark of their own, so these are how they begin a dict or an object.
_PICKLE = re.compile(rb"\x80[\x02-\x05]|\(dp\d|}q|c(collections|copy_reg)\n")
_MAKER = re.compile(rb"^def make_policy\(", re.MULTILINE)
_LONGEST_SOURCE = 1 << 20


def container_of(data: bytes) -> Container:
    if not data:
        raise BadInput("the file is empty")
    # Its header's length can begin like any other format, but its upper half is zero.
    if data[4:9] == b"\0\0\0\0{":
        return "safetensors"
    if data.startswith((b"PK\x03\x04", b"PK\x05\x06")):
        return "zip"
    if _PICKLE.match(data):
        return "pickle"
    if _ONNX.match(data):
        return "onnx"
    start = data[:1024]
    if start.startswith((b"\xff\xfe", b"\xfe\xff")):  # as a redirect in PowerShell leaves it
        raise BadInput("the file was saved as UTF-16 text; download it again as a binary file")
    text = start.removeprefix(b"\xef\xbb\xbf").lstrip()
    for pattern, what in _MISTAKES.items():
        if re.match(pattern, text):
            raise BadInput(f"the file is {what}")
    for pattern, what in _OTHER_THINGS.items():
        if re.match(pattern, text):
            raise NotAPolicy(f"the file is {what}, not a checkpoint; send {ACCEPTED}")
    if _MAKER.search(data, 0, _LONGEST_SOURCE):
        raise NotAPolicy("the file is a policy's source; `selfplay pack` makes a submission of it")
    if len(data) <= 8:
        raise BadInput(f"the file is cut off, or is no checkpoint: it has only {len(data)} bytes")
    if not any(start):
        raise BadInput("the file begins with nothing but zeros, as an unfinished download does")
    raise NotAPolicy(
        f"the file is in no format that we know: it starts with {data[:16]!r}; send {ACCEPTED}"
    )
