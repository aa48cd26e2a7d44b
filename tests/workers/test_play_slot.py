"""A person plays while the only slot that trains is held, under `selfplay up` and under Celery."""

import threading
from types import SimpleNamespace

from selfplay_league.wire.exhibitions import ExhibitionRequest
from selfplay_league.wire.jobs import TrainRequest
from selfplay_league.wire.leagues import LeagueRequest
from selfplay_workers import play_slot
from selfplay_workers.stop import Stop
from tests.support.commands import Up
from tests.support.fleet import Fleet
from tests.support.processes import living
from tests.support.service import SMALL
from tests.support.waiting import until
from tests.workers.test_slots import ENDLESS


def play_beside_training(client):
    client.create_league(LeagueRequest(name="ttt", **SMALL | ENDLESS))
    training = client.start("ttt", TrainRequest(steps=10**9)).id
    until(lambda: client.job(training).progress.steps, "training")

    def settled():
        now = client.exhibition("ttt", key, wait=10)
        return now.state != "waiting" and now

    key = client.start_exhibition("ttt", ExhibitionRequest(against=("random",))).key
    while (exhibition := until(settled, "the reply")).state == "your turn":
        client.move(exhibition, exhibition.moves[0].id)
    assert (exhibition.state, exhibition.turn >= 3) == ("over", True)
    assert (client.job(training).state, client.job(training).attempt) == ("running", 1)


def test_up_plays_beside_training(tmp_path):
    with Up(tmp_path, "--workers", 1) as up:
        play_beside_training(up.client)


def test_a_worker_plays_beside_training_and_leaves_no_process(tmp_path):
    database = f"sqlite:///{tmp_path}/selfplay.db"
    with Fleet(tmp_path, workers=1, processes=1, lease=30, SELFPLAY_DATABASE_URL=database) as fleet:
        play_beside_training(fleet.client)
        worker = fleet.workers["w0"]
        family = worker.family()
        worker.popen.terminate()
        assert worker.popen.wait(timeout=90) == 0
        until(lambda: not living(family), "the end of its processes")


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
