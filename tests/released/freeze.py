"""`python -m tests.released.freeze` records this version's data folder and what it promises.

A released version's records are never written again: every later version must keep to them.
"""

import json
import tomllib
from importlib.metadata import version
from pathlib import Path

from tests.released import data_folder, openapi, promises
from tests.support.servers import ROOT

PROMISED = Path(__file__).with_name("promised")
RELEASES = sorted(folder.name for folder in PROMISED.iterdir())


def promises_of(release):
    return set((PROMISED / release / "promises.txt").read_text().splitlines())


def document_of(release):
    return json.loads((PROMISED / release / "openapi.json").read_text())


def write_promised(folder, facts, document):
    folder.mkdir()
    (folder / "promises.txt").write_text("".join(f"{fact}\n" for fact in sorted(facts)))
    text = json.dumps(_without_prose(document), separators=(",", ":"))
    (folder / "openapi.json").write_text(text + "\n")


def _without_prose(part):
    if isinstance(part, list):
        return list(map(_without_prose, part))
    if not isinstance(part, dict):
        return part
    return {
        key: _without_prose(value)
        for key, value in part.items()
        if not (key in ("description", "summary", "title") and isinstance(value, str))
    }


def freeze(release):
    for folder in (data_folder.FOLDERS / release, PROMISED / release):
        if folder.exists():
            raise SystemExit(f"{folder} is frozen already. Raise the version in pyproject.toml.")
    data_folder.write(data_folder.FOLDERS / release)
    write_promised(PROMISED / release, promises.facts(), openapi.todays())


if __name__ == "__main__":
    stated = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["version"]
    installed = version("selfplay-league")
    if installed != stated:  # which the records would name as their writer
        raise SystemExit(f"{installed} is installed, and this is {stated}. Run `make reference`.")
    freeze(stated)
