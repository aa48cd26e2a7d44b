"""Several Python files as the text of one source, each after a line that names it."""

import ast
import os
import re
from collections.abc import Iterator
from importlib.util import decode_source
from pathlib import Path
from typing import NamedTuple

from selfplay_league.core.errors import BadInput
from selfplay_league.core.user_files import read_bytes
from selfplay_league.policies.confined.headings import HEADING, heading


class _File(NamedTuple):
    text: str
    imported: list[Path]


def read_with_imports(path: Path) -> bytes:
    """A file or a package, with every file that its relative imports reach.

    A file that has none, or that is not Python, comes back as it is.
    """
    if path.is_dir():
        path = path / "__init__.py"
        if not path.is_file():
            raise BadInput(f"{path.parent} has no __init__.py; name its Python file instead")
    data = read_bytes(path)
    if path.suffix != ".py" or not re.search(rb"from\s*\.", data):
        return data
    files: dict[Path, _File] = {}
    waiting = [Path(os.path.abspath(path))]  # noqa: PTH100 (Python does not follow links here)
    while waiting:
        path = waiting.pop(0)
        if path not in files:
            files[path] = _read(path)
            waiting += files[path].imported
    if len(files) == 1:
        return data
    root = os.path.commonpath([path.parent for path in files])
    # The blank line puts a file's own coding comment below the two lines in which it would count.
    return "".join(
        f"{heading(path.relative_to(root).as_posix())}\n\n{file.text}\n"
        for path, file in files.items()
    ).encode()


def _read(path: Path) -> _File:
    try:
        text = decode_source(read_bytes(path))
        tree = ast.parse(text)
    except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
        raise BadInput(f"{path} is not a Python file in UTF-8: {error!s:.200}") from None
    if HEADING.search(text):
        raise BadInput(f"{path} holds several packed files already; pack the original ones")
    relative = [node for node in ast.walk(tree) if isinstance(node, ast.ImportFrom) and node.level]
    return _File(text, [each for node in relative for each in _imported(path, node)])


def _imported(path: Path, node: ast.ImportFrom) -> Iterator[Path]:
    """The module, the packages on the way to it, and any of the names that are modules too.

    What is missing is left for the trial to name, since the import may never run.
    """
    if node.level > len(path.parents):
        return
    package = path.parents[node.level - 1]
    parts = node.module.split(".") if node.module else []
    if not parts and (package / "__init__.py").is_file():
        yield package / "__init__.py"
    on_the_way = [package.joinpath(*parts[: depth + 1]) for depth in range(len(parts))]
    named = [package.joinpath(*parts, alias.name) for alias in node.names]
    for module in (*on_the_way, *named):
        if (module / "__init__.py").is_file():
            yield module / "__init__.py"
        elif module.with_suffix(".py").is_file():
            yield module.with_suffix(".py")
