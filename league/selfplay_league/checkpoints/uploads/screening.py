"""Refusing a pickle that was made to run something.

Our reader runs nothing either way, so this is no security boundary. It tells the owner of a file
that `torch.load` would have done more than load it.
"""

from selfplay_league.checkpoints.pickles import Named, Reading
from selfplay_league.core.errors import BadInput

SAVE_A_STATE_DICT = "save the weights alone, with torch.save(model.state_dict(), path)"

_DANGEROUS_MODULES = frozenset(
    {"os", "posix", "nt", "sys", "subprocess", "shutil", "socket", "pty", "runpy", "ctypes"}
    | {"importlib", "marshal", "pickle", "_pickle", "webbrowser", "urllib", "http", "code", "io"}
    | {"_io"}
)
_DANGEROUS_BUILTINS = ("eval", "exec", "compile", "open", "__import__")
# What honest checkpoints keep beside their weights, and whose names do not look like classes.
_HARMLESS = (
    *(f"builtins.{name}" for name in ("getattr", "slice", "range", "object", "long", "int")),
    "collections.",
    "datetime.",
    "functools.partial",
    "array.",
    "torch.device",
    "torch._utils._rebuild",
    "torch.serialization._get_layout",
    "torch.nn.backends.thnn.",
    "numpy.dtype",
    "numpy.core.multiarray._reconstruct",
    "numpy._core.multiarray._reconstruct",
    "numpy.core.multiarray.scalar",
    "numpy._core.multiarray.scalar",
    "numpy.random.",
    "gym.utils.seeding.",
    "gymnasium.utils.seeding.",
    "dill._dill._load_type",
)


def screen_names(reading: Reading) -> None:
    for named in reading.named:
        if named.module.partition(".")[0] in _DANGEROUS_MODULES or (
            named.module == "builtins" and named.name in _DANGEROUS_BUILTINS
        ):
            raise _refusal(f"names {named}")


def screen(reading: Reading) -> None:
    screen_names(reading)
    for maker in reading.called:
        if not isinstance(maker, Named):
            raise _refusal(f"would call the result of {maker}")
        is_class = maker.name.rpartition(".")[2].lstrip("_")[:1].isupper()
        if not is_class and not str(maker).startswith(_HARMLESS):
            raise _refusal(f"would call {maker}")


def _refusal(what: str) -> BadInput:
    return BadInput(
        f"the pickle {what}, which is code and not weights (nothing was run); {SAVE_A_STATE_DICT}"
    )
