"""Which replicas the API invites to a part. The workers here are only reports."""

from concurrent.futures import ThreadPoolExecutor

from selfplay_api.store.tables import JobRow
from selfplay_league.core.replicas import Attendance
from selfplay_league.wire.fleet import WorkerReport
from selfplay_league.wire.jobs import ExploitRequest, TrainRequest
from selfplay_league.wire.work import Finish, HandedBack, InvitationsRequest, ReplicaFault
from tests.api.quick import SHORT_PARTS

PORT = 29_500


def arrive(service, name, devices, joins_others=True, version="1", queue="train.openspiel"):
    report = WorkerReport(
        version=version,
        devices=devices[:1],
        games={},
        queues=[queue],
        replica_devices=devices,
        replica_address=f"address of {name}",
        joins_others=joins_others,
    )
    service.api.report(name, report)


def open_league(service, name="ttt", replicas=1, **fields):
    """With no bot to place."""
    training = SHORT_PARTS | {"replicas": replicas}
    return service.league(name, play={"bots": []}, training=training, **fields)


def start(service, replicas, league="ttt"):
    open_league(service, league, learners={"main": {"training": {"replicas": replicas}}})
    return service.client.start(league, TrainRequest(steps=10**9)).id


def group(service, job, worker="ash", device="cpu"):
    """Claim the next part, after giving up the one that is under way."""
    now = service.client.job(job)
    if now.replicas:
        service.api.finish(job, Finish(attempt=now.attempt, outcome=HandedBack()))
    service.api.claim(job, worker, device, PORT)
    return service.client.job(job).replicas


def invitations(service, worker, **request):
    return service.api.invitations(worker, InvitationsRequest(**request))


def test_a_part_fills_its_own_worker_first_and_starts_with_fewer_than_it_wants(service):
    arrive(service, "ash", ["cpu"] * 2)
    arrive(service, "elm", ["cpu"] * 3)
    assert group(service, start(service, 4), "elm") == {"elm": 3, "ash": 1}
    [invitation] = invitations(service, "ash")
    assert [each.place for each in invitation.followers] == [3]
    assert invitation.rendezvous.address == "address of elm"
    assert group(service, start(service, 64, "other")) == {"ash": 1}


def test_only_workers_that_are_willing_and_alike_are_invited(lite):
    arrive(lite, "ash", ["cpu"])
    arrive(lite, "unwilling", ["cpu"], joins_others=False)
    arrive(lite, "upgraded", ["cpu"], version="2")
    arrive(lite, "evaluating", ["cpu"], queue="evaluate.openspiel")
    arrive(lite, "on-a-gpu", ["cuda:0"])
    assert group(lite, start(lite, 2)) == {"ash": 1}


def test_a_worker_that_keeps_to_itself_invites_no_other(lite):
    arrive(lite, "ash", ["cpu"] * 2, joins_others=False)
    arrive(lite, "elm", ["cpu"] * 2)
    assert group(lite, start(lite, 4)) == {"ash": 2}


def test_a_worker_of_the_first_release_trains_alone(lite):
    arrive(lite, "ash", ["cpu"] * 2)
    assert lite.api.claim(start(lite, 2), "ash").rendezvous is None
    assert invitations(lite, "ash") == []


def test_each_replica_has_a_gpu_that_no_learner_holds(lite):
    arrive(lite, "ash", [f"cuda:{number}" for number in range(4)])
    open_league(lite, "other")
    job = start(lite, 8)
    group(lite, lite.client.start("other", TrainRequest()).id, device="cuda:2")
    group(lite, job, device="cuda:1")
    [invitation] = invitations(lite, "ash")
    assert [each.device for each in invitation.followers] == ["cuda:0", "cuda:3"]


def test_learners_come_to_share_the_cores_evenly(lite):
    arrive(lite, "ash", ["cpu"] * 8)
    open_league(lite, "other", replicas=8)
    first = start(lite, 8)
    second = lite.client.start("other", TrainRequest()).id
    sizes = [group(lite, job)["ash"] for job in (first, second, first, second, first)]
    assert sizes == [8, 1, 4, 4, 4]
    lite.client.cancel(second)
    assert group(lite, first) == {"ash": 8}


def test_the_number_of_replicas_can_be_retuned(lite):
    arrive(lite, "ash", ["cpu"] * 8)
    job = start(lite, 2)
    lite.client.retune("ttt", {"learners": {"main": {"training": {"replicas": 5}}}})
    assert group(lite, job) == {"ash": 5}


def test_an_exploiter_has_replicas_too(lite):
    arrive(lite, "ash", ["cpu"] * 2)
    open_league(lite, replicas=2)
    assert group(lite, lite.client.start("ttt", ExploitRequest(snapshot="random")).id) == {"ash": 2}


def test_a_waiting_worker_hears_when_an_invitation_comes_and_goes(service):
    arrive(service, "ash", ["cpu"] * 2)
    job = start(service, 2)
    with ThreadPoolExecutor() as pool:
        asking = pool.submit(invitations, service, "ash", wait=30)
        group(service, job)
        [invitation] = asking.result(timeout=20)
        asking = pool.submit(
            invitations, service, "ash", known=[invitation.rendezvous.key], wait=30
        )
        service.client.cancel(job)
        assert asking.result(timeout=20) == []


def end_a_part(service, job, **attendance):
    """The sizes of the group that it was claimed with."""
    claim = service.api.claim(job, "ash", "cpu", PORT)
    invited = service.client.job(job).replicas
    report = service.perform(claim)
    outcome = report.outcome.model_copy(update={"attendance": Attendance(**attendance)})
    service.api.finish(job, Finish(attempt=claim.attempt, outcome=outcome))
    return invited


def forget_lapses(service, job):
    with service.database.write() as session:
        row = session.get(JobRow, job)
        row.lapses = [each.model_copy(update={"at": each.at - 601}) for each in row.lapses]


def test_a_worker_that_twice_fails_to_come_is_left_out_for_a_while(lite):
    for name in ("ash", "elm", "oak"):
        arrive(lite, name, ["cpu"])
    job = start(lite, 3)
    assert [len(end_a_part(lite, job, absent=[1])) for _ in range(2)] == [3, 3]
    assert end_a_part(lite, job).keys() == {"ash", "oak"}
    assert "replicas of elm" in lite.client.job(job).notes[0]
    forget_lapses(lite, job)
    assert len(end_a_part(lite, job)) == 3


def test_a_group_that_keeps_breaking_is_halved_for_a_while(lite):
    arrive(lite, "ash", ["cpu"] * 8)
    job = start(lite, 8)
    assert [end_a_part(lite, job, broken=True)["ash"] for _ in range(5)] == [8, 8, 4, 2, 1]
    forget_lapses(lite, job)
    assert end_a_part(lite, job) == {"ash": 8}


def test_a_followers_error_is_shown_with_the_job(lite):
    job = start(lite, 2)
    lite.api.report_replica_fault(job, ReplicaFault(worker="elm", error="out of memory"))
    assert lite.client.job(job).notes == ["a replica failed on elm: out of memory"]


def test_losing_the_leader_of_a_cancelled_job_is_no_fault(lite):
    job = start(lite, 2)
    lite.client.cancel(job)
    lite.api.report_replica_fault(job, ReplicaFault(worker="elm", error="it lost touch"))
    assert lite.client.job(job).notes == []
