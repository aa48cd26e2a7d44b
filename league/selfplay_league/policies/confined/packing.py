"""Making a submission from its author's files."""

import ast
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
from selfplay_league.checkpoints.uploads.contents import open_contents
from selfplay_league.checkpoints.uploads.weights import find_weights
from selfplay_league.core.errors import BadInput
from selfplay_league.core.libraries import SOURCE_FORMS


def make_submission(source: bytes, weights: bytes | None, key: str | None = None) -> Submission:
    """`source` is a Python file or a whole submission. `key` picks one of several networks."""
    submission = read_submission(source) if is_submission(source) else _read_source(source)
    if weights is None:
        return submission
    return replace(submission, tensors=_read_weights(weights, key))


def _read_source(data: bytes) -> Submission:
    """Line ends and the encoding are made uniform, so they do not change the digest."""
    try:
        text = decode_source(data)
        statements = ast.parse(text).body
    except (SyntaxError, ValueError) as error:
        line = getattr(error, "lineno", None)
        cause = f"line {line}: {getattr(error, 'msg', '')}" if line else str(error)
        raise BadInput(f"the source is not a Python file in UTF-8: {cause}") from None
    functions = [each for each in statements if isinstance(each, ast.FunctionDef)]
    makers = [function for function in functions if function.name == "make_policy"]
    takes_nothing = makers and not ast.unparse(makers[-1].args)
    [competition_form] = SOURCE_FORMS  # with a second, the game would have to tell them apart
    return Submission(competition_form if takes_nothing else GENERAL, text, {})


def _read_weights(data: bytes, key: str | None) -> dict[str, Tensor]:
    contents = open_contents(data)
    named = contents.value
    if key or not (isinstance(named, dict) and all(map(_is_array, named.values()))):
        return find_weights(contents, key, notes=[]).tensors
    try:
        return {name: torch.asarray(array, copy=True) for name, array in named.items()}
    except (TypeError, ValueError) as error:
        raise BadInput(f"the weights should be arrays of numbers: {error!s:.200}") from None


def _is_array(value: object) -> bool:
    return isinstance(value, Tensor | np.ndarray)
