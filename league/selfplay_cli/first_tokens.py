"""The tokens that a fleet's new database takes from the environment."""

import os

from selfplay_api.services.operations import tokens
from selfplay_api.store.storage import Storage


def adopt_first_tokens(storage: Storage) -> bool:
    """Whether the database has an admin's token afterwards."""
    with storage.database.write() as session:
        has_admin = tokens.bootstrap(session, "admin", os.environ.get("SELFPLAY_TOKEN"))
        tokens.bootstrap(session, "worker", os.environ.get("SELFPLAY_WORKER_TOKEN"))
    return has_admin
