"""Making a submission from its author's files."""

import ast
from importlib.util import decode_source

import numpy as np
import torch
from torch import Tensor

from selfplay_league.checkpoints.submission import (
    Submission,
    SubmissionForm,
    is_submission,
    read_submission,
)
from selfplay_league.checkpoints.uploads.contents import open_contents
from selfplay_league.checkpoints.uploads.weights import find_weights
from selfplay_league.core.errors import BadInput


def make_submission(source: bytes, weights: bytes | None, key: str | None = None) -> Submission:
    """`source` is a Python file or a whole submission. `key` picks one of several networks."""
    if is_submission(source):
        whole = read_submission(source)
        form, text, tensors = whole.form, whole.source, whole.tensors
    else:
        (form, text), tensors = _read_source(source), {}
    return Submission(form, text, tensors if weights is None else _read_weights(weights, key))


def _read_source(data: bytes) -> tuple[SubmissionForm, str]:
    """Line ends and the encoding are made uniform, so they do not change the digest."""
    try:
        text = decode_source(data)
        statements = ast.parse(text).body
    except (SyntaxError, ValueError) as error:
        line = getattr(error, "lineno", None)
        cause = f"line {line}: {getattr(error, 'msg', '')}" if line else str(error)
        raise BadInput(f"the source is not a Python file in UTF-8: {cause}") from None
    makers = [s for s in statements if isinstance(s, ast.FunctionDef) and s.name == "make_policy"]
    takes_nothing = makers and not ast.unparse(makers[-1].args)
    return "neurips23" if takes_nothing else "general", text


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
