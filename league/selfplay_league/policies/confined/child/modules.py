"""Running a source as a module, or as a package if it holds several files."""

import sys
from importlib import import_module
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec
from types import ModuleType

from selfplay_league.policies.confined.headings import HEADING
from selfplay_league.policies.confined.reasons import FILE_NAME

PACKAGE = "submission"


def run(source: str) -> ModuleType:
    """Anew each time. Of several files, the first is run, and may import the others."""
    if not HEADING.match(source):
        module = sys.modules[PACKAGE] = ModuleType(PACKAGE)
        exec(compile(source, FILE_NAME, "exec"), vars(module))
        return module
    for name in [name for name in sys.modules if name.partition(".")[0] == PACKAGE]:
        del sys.modules[name]
    importer = _Importer(source)
    sys.meta_path.insert(0, importer)
    return import_module(next(iter(importer.texts)))


class _Importer(MetaPathFinder, Loader):
    def __init__(self, source: str) -> None:
        self.texts: dict[str, str] = {}  # by the module's name
        self._packages: set[str] = set()
        _, *pieces = HEADING.split(source)
        lines_before = 0
        for path, text in zip(pieces[::2], pieces[1::2], strict=True):
            # No folder can be imported by a name with a dot, but the first file's may have one.
            parts = [PACKAGE, *path.replace(".", "_").split("/")]
            self._packages.update(".".join(parts[:depth]) for depth in range(1, len(parts)))
            # Each line keeps the number that it has in the whole source, which tracebacks quote.
            self.texts[".".join(parts).removesuffix(".__init__")] = "\n" * lines_before + text
            lines_before += text.count("\n")

    def find_spec(self, name: str, path: object, target: object = None) -> ModuleSpec | None:
        if name not in self.texts and name not in self._packages:
            return None
        return ModuleSpec(name, self, is_package=name in self._packages)

    def exec_module(self, module: ModuleType) -> None:
        exec(compile(self.texts.get(module.__name__, ""), FILE_NAME, "exec"), vars(module))
