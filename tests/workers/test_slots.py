"""CPU slots and the slot for exhibitions, beside the slots that train, in `up` and in Celery."""

import signal

import pytest

from selfplay_league.core.device import CPU, Device
from selfplay_league.core.errors import BadInput
from selfplay_league.wire.exhibitions import ExhibitionRequest
from selfplay_league.wire.jobs import EvaluateRequest, TrainRequest
from selfplay_league.wire.leagues import LeagueRequest
from selfplay_workers.presence import ALL_KINDS
from selfplay_workers.slots import Slots, divide_work
from tests.support.commands import Up
from tests.support.fleet import Fleet
from tests.support.processes import living
from tests.support.service import SMALL
from tests.support.waiting import until

GPU = Device("cuda:0", bf16=True)
ENDLESS = {"training": {"snapshot_every": 10**9, "part_seconds": 3600, "copies": 16}}


def test_a_gpu_is_kept_for_training_and_has_cpu_slots_beside_it():
    assert divide_work(Slots("node", [GPU, GPU], ALL_KINDS), None) == [
        Slots("node", [GPU, GPU], ["train", "play"]),
        Slots("node-cpu", [CPU, CPU], ["describe", "admit", "evaluate", "replay"]),
    ]


@pytest.mark.parametrize(
    ("device", "kinds", "cpu_jobs"),
    [
        (CPU, ALL_KINDS, None),
        (GPU, ALL_KINDS, 0),
        (GPU, ["evaluate"], None),
        (GPU, ["train"], None),
    ],
)
def test_a_worker_with_nothing_to_keep_apart_stays_whole(device, kinds, cpu_jobs):
    whole = Slots("node", [device], kinds)
    assert divide_work(whole, cpu_jobs) == [whole]


@pytest.mark.parametrize("kind", ["train", "evaluate"])
def test_cpu_slots_that_could_not_be_used_are_refused(kind):
    with pytest.raises(BadInput, match=f"takes only {kind}"):
        divide_work(Slots("node", [GPU], [kind]), 3)


def hold_the_training_slot(client):
    """With a job that never ends, whose id it returns."""
    client.create_league(LeagueRequest(name="ttt", **SMALL | ENDLESS))
    training = client.start("ttt", TrainRequest(steps=10**9)).id
    until(lambda: client.job(training).progress.steps, "training")
    return training


def play_to_the_end(client):
    def settled():
        now = client.exhibition("ttt", key, wait=10)
        return now.state != "waiting" and now

    key = client.start_exhibition("ttt", ExhibitionRequest(against=("random",))).key
    while (exhibition := until(settled, "the reply")).state == "your turn":
        client.move(exhibition, exhibition.moves[0].id)
    return exhibition


def assert_only_training_waits_for(training, client, name):
    rival = client.start("ttt", TrainRequest(player="other", steps=10**9)).id
    evaluation = client.start("ttt", EvaluateRequest(matches=2)).id
    exhibition = play_to_the_end(client)
    assert exhibition.state == "over"
    assert exhibition.turn >= 3
    evaluated = client.wait(evaluation)
    assert (evaluated.state, evaluated.worker) == ("succeeded", f"{name}-cpu")
    held = client.job(training)
    assert (held.state, held.worker, held.attempt) == ("running", name, 1)
    assert client.job(rival).state == "queued"
    devices = {each.name: each.devices for each in client.workers()}
    assert devices == {name: ["cpu"], f"{name}-cpu": ["cpu"]}
    client.cancel(rival)


def test_up_evaluates_and_plays_beside_training(tmp_path):
    with Up(tmp_path, "--workers", 1, "--cpu-jobs", 1) as up:
        training = hold_the_training_slot(up.client)
        assert_only_training_waits_for(training, up.client, "local")


@pytest.fixture(scope="module")
def fleet(tmp_path_factory):
    folder = tmp_path_factory.mktemp("fleet")
    database = f"sqlite:///{folder}/selfplay.db"
    with Fleet(folder, workers=0, processes=1, lease=30, SELFPLAY_DATABASE_URL=database) as fleet:
        yield fleet


def test_a_worker_evaluates_and_plays_beside_training_and_one_signal_stops_it_all(fleet):
    worker = fleet.start_worker("node", "--cpu-jobs", 1)
    training = hold_the_training_slot(fleet.client)
    assert_only_training_waits_for(training, fleet.client, "node")
    family = worker.family()
    worker.popen.terminate()
    assert worker.popen.wait(timeout=90) == 0
    assert fleet.client.job(training).progress.steps > 0  # which it has saved
    assert fleet.client.workers() == []
    until(lambda: not living(family), "the end of its processes")
    fleet.client.cancel(training)


def test_neither_worker_goes_on_without_the_other(fleet):
    worker = fleet.start_worker("pair", "--cpu-jobs", 1)
    worker.await_(lambda: len(fleet.client.workers()) == 2, "both reports")
    head, *family = worker.family()
    pair = [each for each in head.children() if "spawn_main" in " ".join(each.cmdline())]
    pair[1].send_signal(signal.SIGKILL)
    assert worker.popen.wait(timeout=90) == 1
    assert "one worker ended, so both have stopped" in worker.output()
    until(lambda: not living(family), "the end of its processes")


def test_a_refused_token_is_one_line_for_both(fleet):
    worker = fleet.start_worker("refused", "--cpu-jobs", 1, token="not-a-token-of-this-server")
    assert worker.popen.wait(timeout=90) == 1
    [line] = [line for line in worker.output().splitlines() if not line.startswith("{")]
    assert line.startswith("error: ")
    assert "token" in line
