from selfplay_api.janitor import Janitor
from selfplay_api.services.leagues import deletion
from tests.support.waiting import until


def test_it_outlives_an_error_outside_its_chores(lite):
    asked = []

    def is_leader():
        asked.append(True)
        raise RuntimeError("unforeseen")

    def asked_again():
        lite.database.wake_waiters(deletion.DELETED)
        return len(asked) > 1

    with Janitor(lite.storage, is_leader).running():
        until(asked_again, "a second sweep", seconds=30)
