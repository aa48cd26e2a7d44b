"""Task vectors from a language model: the mean of its last hidden layer over a prompt."""

import hashlib
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from selfplay_league.core.errors import BadInput
from selfplay_league.core.folders import cache_folder

# A code model whose 2,048 numbers fit the game's 4,096, and which runs on a laptop.
DEFAULT_MODEL = "deepseek-ai/deepseek-coder-1.3b-instruct"

Vector = NDArray[np.float16]


def embed(
    prompts: Mapping[str, str],
    model: str,
    device: str = "cpu",
    done: Callable[[], None] = lambda: None,
) -> tuple[str, dict[str, Vector]]:
    """The embedding's name, and a vector for each prompt. `done` is called after each."""
    name = _identity(model)
    folder = cache_folder() / "embeddings" / _hash(name)
    reader = None
    vectors = {}
    for task, prompt in prompts.items():
        path = folder / f"{_hash(prompt)}.npy"
        try:
            vectors[task] = np.load(path)
        except (OSError, ValueError, EOFError):
            reader = reader or _Reader(model, device)
            vectors[task] = reader.vector(prompt)
            with suppress(OSError):
                folder.mkdir(parents=True, exist_ok=True)
                np.save(path, vectors[task])
        done()
    return name, vectors


def _hash(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:32]


def _identity(model: str) -> str:
    """A folder goes by its weights: its path means nothing on another machine."""
    if not Path(model).is_dir():
        return f"model:{model}"
    contents = hashlib.sha256()
    for path in sorted(Path(model).glob("*.safetensors")):
        with path.open("rb") as file:
            contents.update(hashlib.file_digest(file, "sha256").digest())
    return f"model:{contents.hexdigest()[:16]}"


class _Reader:
    def __init__(self, model: str, device: str) -> None:
        try:
            import transformers
        except ImportError:
            raise BadInput("a language model needs `pip install transformers`") from None
        transformers.logging.set_verbosity_error()
        transformers.logging.disable_progress_bar()
        try:
            self._tokenise = transformers.AutoTokenizer.from_pretrained(
                model, trust_remote_code=False
            )
            whole = transformers.AutoModel.from_pretrained(
                model, use_safetensors=True, trust_remote_code=False, dtype="float32"
            ).to(device)
        except (OSError, ValueError, RuntimeError, AssertionError) as error:
            cause = str(error).strip().partition("\n")[0]
            raise BadInput(f"cannot load the model {model!r} on {device}: {cause}") from None
        self._model: Any = whole.get_encoder() if whole.config.is_encoder_decoder else whole

    def vector(self, prompt: str) -> Vector:
        import torch

        tokens = self._tokenise(prompt, return_tensors="pt", truncation=True)
        with torch.inference_mode():
            hidden = self._model(**tokens.to(self._model.device)).last_hidden_state
        return np.asarray(hidden[0].mean(dim=0).half().cpu().numpy())
