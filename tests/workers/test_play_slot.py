import threading
from types import SimpleNamespace

from selfplay_workers import play_slot
from selfplay_workers.stop import Stop


def test_the_slot_has_a_runner_only_while_people_play(monkeypatch):
    monkeypatch.setattr(play_slot, "IDLE_SECONDS", 0)
    ids = [None, 1, None, 2]
    events = []
    done = threading.Event()

    def take():
        return ids.pop(0) if ids else done.set()

    def new_runner():
        events.append("start")
        return SimpleNamespace(run_job=events.append, close=lambda: events.append("end"))

    with play_slot.play_slot(take, new_runner, Stop(5)):
        done.wait()
    assert events == ["start", 1, "end", "start", 2, "end"]
