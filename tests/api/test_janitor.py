from selfplay_api import loop
from selfplay_api.janitor import Janitor
from selfplay_api.services.leagues import deletion
from tests.support.waiting import until


def test_it_outlives_an_error_outside_its_chores(lite, monkeypatch):
    monkeypatch.setattr(loop, "_REST_AFTER_FAILURE_SECONDS", 0)
    asked = []

    def is_leader():
        asked.append(True)
        raise RuntimeError("unforeseen")

    def asked_again():
        lite.database.wake_waiters(deletion.DELETED)
        return len(asked) > 1

    with Janitor(lite.storage, is_leader).running():
        until(asked_again, "a second sweep", seconds=30)
