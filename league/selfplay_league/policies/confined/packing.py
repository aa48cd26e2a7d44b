"""Making a submission from its author's files."""

import ast
from collections.abc import Callable
from dataclasses import replace
from importlib.util import decode_source

import numpy as np
import torch
from torch import Tensor

from selfplay_league.checkpoints.submission import (
    GENERAL,
    Submission,
    is_submission,
    read_submission,
)
from selfplay_league.checkpoints.uploads.accounting import Accounting, unaccounted
from selfplay_league.checkpoints.uploads.contents import open_contents
from selfplay_league.checkpoints.uploads.inventory import SavedArray
from selfplay_league.checkpoints.uploads.listing import listed
from selfplay_league.checkpoints.uploads.modules import is_module
from selfplay_league.checkpoints.uploads.remainder import Remainder
from selfplay_league.checkpoints.uploads.saved_statistics import statistics_among
from selfplay_league.checkpoints.uploads.weights import find_weights, is_ignored, remainder_of
from selfplay_league.core.errors import BadInput
from selfplay_league.core.libraries import SOURCE_FORMS


def make_submission(
    source: bytes,
    weights: bytes | None,
    key: str | None = None,
    ignore: str | None = None,
    say: Callable[[str], object] = lambda note: None,
) -> Submission:
    """`source` is a Python file or a whole submission. The options are those of an upload."""
    submission = read_submission(source) if is_submission(source) else _read_source(source)
    if weights is None:
        return submission
    return replace(submission, tensors=_read_weights(weights, key, ignore, say))


def _read_source(data: bytes) -> Submission:
    """Line ends and the encoding are made uniform, so they do not change the digest."""
    try:
        text = decode_source(data)
        statements = ast.parse(text).body
    except (RecursionError, MemoryError):  # Python's parser raises either
        raise BadInput("the source is nested too deeply for Python to read") from None
    except (SyntaxError, ValueError) as error:
        line = getattr(error, "lineno", None)
        cause = f"line {line}: {getattr(error, 'msg', '')}" if line else str(error)
        raise BadInput(f"the source is not a Python file in UTF-8: {cause}") from None
    functions = [each for each in statements if isinstance(each, ast.FunctionDef)]
    makers = [function for function in functions if function.name == "make_policy"]
    takes_nothing = makers and not ast.unparse(makers[-1].args)
    [form] = SOURCE_FORMS.values()  # with a second, the game would have to tell them apart
    has_only_classes = "make_policy" not in text and form.written_for in text
    return Submission(form.name if takes_nothing or has_only_classes else GENERAL, text, {})


def _read_weights(
    data: bytes, key: str | None, ignore: str | None, say: Callable[[str], object]
) -> dict[str, Tensor]:
    contents = open_contents(data)
    named = contents.value
    notes: list[str] = []
    if key or not (isinstance(named, dict) and all(map(_is_array, named.values()))):
        weights = find_weights(contents, key, ignore, notes)
        tensors = weights.tensors
        remainder = weights.remainder
    else:
        tensors = {
            name: _tensor(array)
            for name, array in named.items()
            if not is_ignored(str(name), ignore)
        }
        remainder = remainder_of(contents, "", tensors, ignore, notes)
    _account(remainder, notes)
    for note in notes:
        say(note)
    return tensors


def _account(remainder: Remainder, notes: list[str]) -> None:
    """The source builds its own module, constants and all. It cannot build statistics."""
    arrays = Accounting(remainder).open_arrays(notes)
    learned = {each for group in statistics_among(arrays) for each in group.arrays}
    constants = [each for each in arrays if _is_attribute(each) and each not in learned]
    if left_out := [each for each in arrays if each not in constants]:
        remedy = "to give them to the source, save one flat dict of them and the weights"
        raise unaccounted(left_out, remainder, remedy)
    if constants:
        notes.append(f"the state dict leaves out {listed(constants)}, so the source must make them")


def _is_attribute(array: SavedArray) -> bool:
    return not array.is_of_a_layer and any(map(is_module, array.owners))


def _tensor(array: object) -> Tensor:
    try:
        return torch.asarray(array, copy=True)
    except (TypeError, ValueError) as error:
        raise BadInput(f"the weights should be arrays of numbers: {error!s:.200}") from None


def _is_array(value: object) -> bool:
    return isinstance(value, Tensor | np.ndarray)
