"""A worker of release 0.1.0 gets the parts that it can run, and no others."""

import pickle
from functools import cache

import numpy as np
import pytest

from selfplay_api.services.jobs.generations import (
    NEWER_SETTINGS,
    NEWER_UPLOAD_OPTIONS,
    needs_of_upload,
)
from selfplay_api.store.tables import LeagueRow
from selfplay_league.checkpoints.checkpoint import write_checkpoint, write_state_dict
from selfplay_league.checkpoints.folder import DigestFolder
from selfplay_league.checkpoints.onnx_export.writing import write_onnx
from selfplay_league.checkpoints.submission import Submission, write_submission
from selfplay_league.checkpoints.uploads.options import UploadOptions
from selfplay_league.core.device import CPU
from selfplay_league.core.errors import BadInput
from selfplay_league.core.libraries import LIBRARIES
from selfplay_league.core.plugins import Plugin
from selfplay_league.core.population import by_table
from selfplay_league.core.settings import LeagueSettings
from selfplay_league.nmmo.curricula.curriculum import WHEN_HELD_OUT, NmmoCurriculum, Syllabus
from selfplay_league.nmmo.curricula.tasks import task
from selfplay_league.nmmo.game.rules import OwnOptions
from selfplay_league.training.algorithms import built_in_algorithms
from selfplay_league.wire.fleet import WorkerReport
from selfplay_league.wire.jobs import EvaluateRequest, ExploitRequest, ReplayRequest, TrainRequest
from selfplay_league.wire.work import Claim
from selfplay_workers.presence import describe_worker
from tests.api.quick import FEW
from tests.league.networks.test_masks import no_centre
from tests.league.nmmo.test_agent_zoo import POLICY, weights
from tests.released import first_release
from tests.released.first_release import worker_gets as old_worker_gets
from tests.support.networks import new_checkpoint, new_learner
from tests.support.nmmo import TINY

NEURAL_MMO = {"game": "nmmo:small", "options": TINY, "network": {}, **FEW}

# For each setting that keeps a job from an old worker, a value that does.
NEWER_VALUES = {
    "competition.deadline": "2999-01-01T00:00:00Z",
    "play.bots": [],
    "play.held_out_maps": True,
    "play.shaping": "winner",
    "ppo.horizon": 4,
    "ppo.signalling_weight": 0.1,
    "ppo.wait_for_outcome": True,
    "rating.measure": "tasks",
    "submissions.bank_seconds": 5,
    "submissions.strict_trial": True,
    "training.algorithm": "ppo",
    "training.plays": "greedy",
    "training.replicas": 2,
}
NEWER_NETWORKS = {"layer_norm": True, "masks": ["giving"], "options": {"tile_blocks": 1}}

# The other additions to a claim, by why an old worker may pass over them and all that they hold.
HARMLESS = {
    "only the server reads it": [
        "order.settings.exhibitions",
        "order.settings.population",
        "order.settings.rating.measure=score",
        "order.settings.rating.measure=wins",
        "order.settings.retention.job_days",
        "order.settings.retention.log_days",
        "order.settings.retention.metric_days",
        "order.settings.competition.baselines",
        "order.settings.competition.confidence",
        "order.settings.competition.hidden",
        "order.settings.competition.matches",
        "order.settings.competition.prizes",
    ],
    "it counts only beside a setting or a snapshot that an old worker is not given": [
        "order.settings.alphazero",
        "order.settings.mmd",
        "order.settings.learners.alphazero",
        "order.settings.learners.mmd",
        "order.settings.submissions.increment_seconds",
        "order.settings.submissions.simulations",
        "order.settings.training.exchange_every",
        "order.settings.training.exchange_seconds",
        "order.spec.roles_cooperate",
        "order.spec.searchable",
        "order.spec.why_unsearchable",
        "order.wants_round_tasks",
        "rendezvous",
    ],
    "it is for exhibitions, whose queues no old worker serves": [
        "order.kind=play",
        "order.decisions",
    ],
}


def retune(service, **settings):
    service.client.retune("ttt", settings)


def start(service, request):
    return service.client.start("ttt", request).id


@cache
def old_report():
    queues = [queue for queue in describe_worker([CPU]).queues if ".g2" not in queue]
    games = {"openspiel": "2", "nmmo": "2"}
    return WorkerReport(version="0.1.0", devices=["cpu"], games=games, queues=queues)


def why_kept(service, job):
    """What an operator is told once an old worker has asked for it, if there are no others."""
    service.api.report("old", old_report())
    assert not old_worker_gets(service, job)
    return service.client.job(job).waiting_for


def test_each_addition_to_an_order_keeps_it_from_old_workers_or_is_known_to_be_harmless():
    schema = Claim.model_json_schema()
    added = set(first_release.fields_of(schema, schema["$defs"])) - first_release.CLAIM_FIELDS
    routed = {f"order.settings.{key}" for key in NEWER_SETTINGS}
    routed |= {f"order.upload_options.{name}" for name in NEWER_UPLOAD_OPTIONS}
    routed |= {f"order.settings.network.{name}" for name in NEWER_NETWORKS} & added
    routed.add("order.settings.rating.measure=tasks")
    decided = routed.union(*HARMLESS.values())

    def is_decided(field):
        holds_one = any(each.startswith((f"{field}.", f"{field}=")) for each in decided)
        is_in_one = any(field.startswith((f"{each}.", f"{each}=")) for each in decided)
        return field in decided or holds_one or is_in_one

    forgotten = sorted(field for field in added if not is_decided(field))
    assert forgotten == [], "list each in services/jobs/generations.py, or in HARMLESS above"
    assert decided <= added
    assert NEWER_VALUES.keys() >= set(NEWER_SETTINGS)


def test_neural_mmo_names_each_option_that_it_has_gained():
    first = {"heal_bonus", "meander_bonus", "explore_bonus", "early_stop", "teams", "training"}
    first |= {"pve", "arena_size", "seize_duration", "inner_npcs", "survival_ticks"}
    assert OwnOptions.model_fields.keys() - first == set(LIBRARIES["nmmo"].newer_options)


def test_each_newer_setting_keeps_a_job_from_it_and_is_named_as_the_cause(lite):
    assert old_worker_gets(lite, first_release.create(lite, **NEURAL_MMO))
    newer_options = {"options.Gold_Bonus": 0.01}
    for key, value in (NEWER_VALUES | newer_options).items():
        job = first_release.create(lite, key, by_table({key: value}), **NEURAL_MMO)
        assert f"a release after 0.1.0 (for {key})" in why_kept(lite, job)


def test_a_new_league_waits_for_a_newer_worker_to_describe_it_and_to_train(lite):
    lite.create(**FEW)
    [describe] = lite.claimable()
    assert "(for ppo.horizon, ppo.signalling_weight, " in why_kept(lite, describe)
    lite.drain()

    job = start(lite, TrainRequest(steps=50))
    assert not old_worker_gets(lite, job)
    assert why_kept(lite, job).endswith("and takes train jobs; none is live")
    lite.api.report("new", describe_worker([CPU]))
    assert lite.client.job(job).waiting_for == "a free worker"
    lite.drain()
    assert lite.client.job(job).state == "succeeded"


@pytest.mark.parametrize("algorithm", built_in_algorithms())
def test_only_the_jobs_of_a_learner_with_newer_settings_are_kept_from_it(lite, algorithm):
    learners = {"main": {"training": {"algorithm": algorithm}}}
    assert not old_worker_gets(lite, first_release.create(lite, learners=learners, **FEW))
    lite.drain()
    assert "(for training.algorithm)" in why_kept(lite, start(lite, TrainRequest(steps=50)))
    assert old_worker_gets(lite, start(lite, TrainRequest(steps=50, player="other")))


def test_a_retune_gives_a_waiting_job_back_unless_its_learner_was_saved_by_search(lite):
    first_release.league(lite, **FEW)
    retune(lite, training={"algorithm": "alphazero"}, alphazero={"simulations": 2})
    start(lite, TrainRequest(steps=50))
    lite.drain()
    saved = start(lite, TrainRequest(steps=50))
    fresh = start(lite, TrainRequest(steps=50, player="other"))
    assert not old_worker_gets(lite, fresh)
    retune(lite, training={"algorithm": None})
    assert old_worker_gets(lite, fresh)
    assert "(for the learner's last save)" in why_kept(lite, saved)


def test_only_the_parts_that_read_a_newer_snapshot_are_kept_from_it(lite, tic_tac_toe):
    first_release.league(lite, **FEW)
    ada = lite.client.submit("ttt", "ada", new_checkpoint(tic_tac_toe))
    assert old_worker_gets(lite, lite.claimable()[0])
    lite.drain()
    lite.client.enter_variant(ada.id, "greedy", "bob")
    assert not old_worker_gets(lite, lite.claimable()[0])
    lite.drain()

    for name, is_old in (("ada@1", True), ("bob@1", False)):
        for request in (
            EvaluateRequest(snapshots=[name, "random"], matches=2),
            ExploitRequest(snapshot=name, steps=50),
            TrainRequest(steps=50, player=f"from-{name[:3]}", start=name),
        ):
            assert old_worker_gets(lite, start(lite, request)) == is_old, request


@pytest.mark.parametrize("write", [write_checkpoint, write_state_dict])
def test_it_is_not_asked_to_judge_an_upload_that_it_cannot_read(lite, tic_tac_toe, write):
    first_release.league(lite, **FEW)
    network = new_learner(tic_tac_toe, hidden=(8,)).network
    network.plays = "greedy"
    lite.client.submit("ttt", "ada", write(network, tic_tac_toe.spec.name))
    [job] = lite.claimable()
    retune(lite, ppo={"clip": 0.1})
    assert "(for the uploaded file)" in why_kept(lite, job)


def test_it_neither_judges_nor_plays_one_of_our_onnx_exports(lite, tic_tac_toe):
    first_release.league(lite, **FEW)
    network = new_learner(tic_tac_toe, hidden=(8,)).network
    lite.client.submit("ttt", "ada", write_onnx(network, tic_tac_toe.spec.name))
    assert not old_worker_gets(lite, lite.claimable()[0])
    lite.drain()
    request = EvaluateRequest(snapshots=["ada@1", "random"], matches=2)
    assert not old_worker_gets(lite, start(lite, request))


def test_it_is_not_given_an_upload_option_that_it_would_pass_over(lite, tic_tac_toe):
    first_release.league(lite, **FEW)
    options = UploadOptions(ignore="spare")
    lite.client.submit("ttt", "ada", new_checkpoint(tic_tac_toe), options=options)
    assert "(for the upload option `ignore`)" in why_kept(lite, lite.claimable()[0])


def test_it_seats_no_search_bot_that_a_newer_worker_chose_for_a_long_game(lite):
    job = first_release.create(lite, **FEW)
    finish = lite.perform(lite.api.claim(job, "hand")).model_dump(mode="json")
    finish["outcome"]["spec"]["roles"][0]["bots"] = ["random", "mcts-3", "mcts-100"]
    lite.http.post(f"/v1/jobs/{job}/finish", json=finish).raise_for_status()
    for bot, is_known in (("mcts-3", False), ("mcts-100", True)):
        request = EvaluateRequest(snapshots=[bot, "random"], matches=2)
        assert old_worker_gets(lite, start(lite, request)) == is_known


def test_it_keeps_to_the_plugins_leagues_that_its_own_release_described(lite):
    first_release.league(lite, plugin="mine", **FEW)
    first_release.create(lite, "later", plugin="mine", **FEW)
    lite.drain()
    for league, is_old in (("ttt", True), ("later", False)):
        job = lite.client.start(league, EvaluateRequest(matches=2))
        assert old_worker_gets(lite, job.id) == is_old


def test_a_masked_snapshot_and_whatever_starts_from_it_are_kept_from_it(lite):
    lite.plugin = Plugin()
    lite.plugin.mask(no_centre)
    first_release.league(lite, plugin="mine", **FEW)
    retune(lite, learners={"main": {"network": {"masks": ["no_centre"]}}})
    for request in (
        TrainRequest(steps=50),
        TrainRequest(steps=50, player="fork", start="main"),
        TrainRequest(steps=50, player="fork"),
        EvaluateRequest(snapshots=["fork@1", "random"], matches=2),
    ):
        job = start(lite, request)
        assert not old_worker_gets(lite, job), request
        lite.drain()
        assert lite.client.job(job).state == "succeeded"


def test_its_neural_mmo_league_stays_with_it_until_that_gets_something_newer(lite):
    first_release.league(lite, **NEURAL_MMO)
    assert old_worker_gets(lite, start(lite, ReplayRequest(snapshots=["random"])))
    assert old_worker_gets(lite, start(lite, TrainRequest(matches=1, player="plain")))

    for name, value in NEWER_NETWORKS.items():
        retune(lite, learners={name: {"network": {name: value}}})
        job = start(lite, TrainRequest(matches=1, player=name))
        assert "(for the learner's network)" in why_kept(lite, job)


@pytest.mark.parametrize(
    ("source", "more_vectors", "is_old"),
    [
        ("# with no constraint\nfrom nmmo.task import task_spec", [], True),
        ("from nmmo.task import constraint as c", [], False),
        ("from nmmo.task.constraint import event_names", [], False),
        (None, [WHEN_HELD_OUT], False),
    ],
)
def test_it_gets_no_curriculum_that_it_would_misread(lite, source, more_vectors, is_old):
    job = first_release.create(lite, **NEURAL_MMO)
    only = task("TickGE", {"num_tick": 9})
    syllabus = Syllabus(tasks=(only,), embedding="mine", source=source)
    vectors = {prefix + only.name: np.ones(4, np.float16) for prefix in ("", *more_vectors)}
    lite.client.add_curriculum("ttt", NmmoCurriculum(syllabus, vectors).to_bytes())
    assert old_worker_gets(lite, job) == is_old


def league_row(game, source):
    return LeagueRow(game=game, settings=LeagueSettings(submissions={"source": source}))


@pytest.mark.parametrize("before", [0, 2**20 - 5, 2**21])
def test_a_newer_source_is_found_wherever_its_weights_push_it(tmp_path, before):
    league = league_row("nmmo:small", source=True)
    with DigestFolder(tmp_path).draft() as file:
        file.write(bytes(before))
        assert not needs_of_upload(file, league)
        file.write(b"unflatten_context")
        assert needs_of_upload(file, league)


@pytest.mark.parametrize(("game", "source"), [("nmmo:small", False), ("openspiel:go", True)])
def test_an_upload_is_not_searched_for_source_that_its_league_cannot_take(tmp_path, game, source):
    with DigestFolder(tmp_path).draft() as file:
        file.write(b"unflatten_context")
        assert not needs_of_upload(file, league_row(game, source))


def test_it_neither_judges_nor_plays_a_policy_for_a_newer_pufferlib(lite):
    first_release.league(lite, **NEURAL_MMO, submissions={"source": True})
    for player, source, is_old in (("ada", "import pufferlib", True), ("bob", POLICY, False)):
        entry = {"state_dict": {}, "policy_src": source}
        packed = write_submission(Submission("neurips23", source, weights(2048, 3, market=True)))
        for file in (pickle.dumps(entry), packed):
            lite.client.submit("ttt", player, file)
            job = lite.client.jobs("ttt")[-1].id
            assert old_worker_gets(lite, job) == is_old
    lite.run(job)
    assert lite.named("bob@2").state == "active"
    assert not old_worker_gets(lite, lite.client.jobs("ttt")[-1].id)


@pytest.mark.parametrize("is_old", [True, False])
def test_a_league_keeps_the_maps_that_it_was_made_with(lite, is_old):
    if is_old:
        first_release.league(lite, **NEURAL_MMO)
    else:
        lite.league(**NEURAL_MMO)
    kept = lite.client.retune("ttt", {}, replace=True).settings.play
    assert kept.held_out_maps != is_old
    with pytest.raises(BadInput, match=r"play\.held_out_maps cannot change"):
        retune(lite, play={"held_out_maps": is_old})

    replay = start(lite, ReplayRequest(match=lite.client.matches("ttt")[0].id))
    lite.drain()
    assert lite.client.job(replay).result.confirmed


def test_a_game_with_no_maps_cannot_hold_any_out(lite):
    with pytest.raises(ValueError, match="openspiel:tic_tac_toe has no maps"):
        lite.create(play={"held_out_maps": True})
