"""`python -m tests.released.openapi` writes the committed OpenAPI document anew."""

import json
import tempfile
from functools import cache
from pathlib import Path

from selfplay_api.app import create_app
from selfplay_api.config import Config
from selfplay_api.store.storage import Storage

DOCUMENT = Path(__file__).parents[2] / "docs/openapi.json"


@cache
def todays():
    with tempfile.TemporaryDirectory() as folder, Storage.open(Config(Path(folder))) as storage:
        return json.loads(json.dumps(create_app(storage).openapi()))


if __name__ == "__main__":
    from tests.released.breaking import breaking_changes

    document = todays()
    if DOCUMENT.exists():
        broken = list(breaking_changes(json.loads(DOCUMENT.read_text()), document))
        if broken:
            raise SystemExit("\n".join(["These changes break a promise:", *broken]))
    DOCUMENT.write_text(json.dumps(document, indent=1) + "\n")
