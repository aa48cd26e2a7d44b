"""Writes the tree at the end of docs/architecture.md, from the modules' docstrings."""

import ast
from pathlib import Path

ROOT = Path(__file__).parents[1]
PAGE = ROOT / "docs" / "architecture.md"
HEADING = "\n## Modules\n"
_COLUMN = 26


def summary(file):
    return ast.get_docstring(ast.parse(file.read_text())).partition("\n")[0].rstrip(".")


def lines(package, indent=""):
    for file in sorted(package.glob("[!_]*.py")):
        yield f"{indent + file.stem:{_COLUMN}}{summary(file)}"
    for init in sorted(package.glob("*/__init__.py")):
        yield f"{indent + init.parent.name + '/':{_COLUMN}}{summary(init)}"
        yield from lines(init.parent, indent + "  ")


def page():
    text = PAGE.read_text().partition(HEADING)[0] + HEADING
    for root in ("league", "api", "workers", "migrations"):
        for init in sorted(ROOT.glob(f"{root}/*/__init__.py"), reverse=True):
            tree = "\n".join(lines(init.parent))
            text += f"\n### `{root}/{init.parent.name}/`\n\n{summary(init)}.\n\n```\n{tree}\n```\n"
    return text


if __name__ == "__main__":
    PAGE.write_text(page())
