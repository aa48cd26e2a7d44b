"""A Neural MMO league through the service."""

import lzma

import dill
import numpy as np
import pytest
from nmmo.task.base_predicates import TickGE
from nmmo.task.task_spec import TaskSpec

from selfplay_league.checkpoints.checkpoint import write_checkpoint
from selfplay_league.core.errors import BadInput, Conflict
from selfplay_league.games.game import open_game
from selfplay_league.nmmo.curricula.curriculum import DEFAULT_CURRICULUM
from selfplay_league.nmmo.curricula.dill_file import import_dill
from selfplay_league.sparring import Sparring
from selfplay_league.wire.jobs import EvaluateRequest, ReplayRequest, TrainRequest
from tests.support.networks import edited, new_learner
from tests.support.nmmo import EXAMPLE, TINY
from tests.support.servers import on_one_database

DILL = dill.dumps([TaskSpec(TickGE, {"num_tick": 9}, embedding=np.ones(8))])


@pytest.fixture
def mmo(service):
    rating = {"placement_matches": 3}
    return service.league("mmo", game="nmmo:small", options=TINY, network={}, rating=rating)


def test_a_league_trains_on_its_curriculum_and_is_judged_on_held_out_tasks(service, mmo):
    client = service.client
    assert "uses curriculum 1" in service.command("curriculum", "add", mmo, EXAMPLE)
    with pytest.warns(UserWarning, match="seats get the built-in tasks"):
        Sparring(mmo, "mine", client=client)
    client.start(mmo, TrainRequest(matches=4))
    service.drain()
    assert {row.name for row in client.leaderboard(mmo)} == {"main@1", "forager", "random"}
    assert len(set(client.matches(mmo)[-1].lineup)) == 3

    [trained] = client.task_results(mmo, "training")
    assert (trained.curriculum, trained.player, trained.steps) == (1, "main", 4 * 6 * 12)
    assert "PracticeEating" in service.command("curriculum", "stats", mmo)
    scores = {each.name: each for each in client.task_scores(mmo)}
    assert len(scores["main@1"].groups) == 6
    assert not scores["main@1"].tasks.keys() & trained.tasks.keys()
    assert "exploration" in service.command("curriculum", "scores", mmo)
    assert "go_farthest" in service.command("curriculum", "scores", mmo, "forager")
    for name in ("main", "best"):
        assert "main@1: weighted score" in service.command("curriculum", "scores", mmo, name)
    unplayed = service.command("curriculum", "scores", mmo, "main", "--mode", "pve", status=1)
    assert "main@1 has ended no match of that kind" in unplayed

    before = client.leaderboard(mmo)
    client.start(mmo, EvaluateRequest(matches=2, mode="pve", snapshots=["main"]))
    service.drain()
    [alone] = client.task_scores(mmo, "pve")
    assert (alone.name, alone.tries, alone.lifespan) == ("main@1", 12, 12)
    assert client.leaderboard(mmo) == before

    with pytest.raises(Conflict, match="main knows tasks by the embedding 'structural-1'"):
        client.add_curriculum(mmo, import_dill(DILL).to_bytes())
    assert client.add_curriculum(mmo, DEFAULT_CURRICULUM.to_bytes()).version == 2
    assert client.add_curriculum(mmo, DEFAULT_CURRICULUM.to_bytes()).version == 2
    assert client.leaderboard(mmo) == before


@on_one_database
def test_a_checkpoint_must_know_the_leagues_embedding_or_none(service, mmo, tmp_path):
    client, game = service.client, open_game("nmmo:small")
    ours = write_checkpoint(new_learner(game).network, game.spec.name)
    silent = edited(ours, lambda _, manifest: manifest["architecture"].pop("embedding"))
    client.submit(mmo, "ada", silent)
    service.drain()
    assert "selfplay curriculum import" in service.named("ada@1", mmo).notes[0]

    (tmp_path / "old.pkl").write_bytes(DILL)
    service.command("curriculum", "import", tmp_path / "old.pkl", "-o", tmp_path / "old")
    said = service.command("curriculum", "add", mmo, tmp_path / "old")
    assert "the ratings start again" in said
    assert {row.matches for row in client.leaderboard(mmo)} == {0}
    assert client.task_scores(mmo) == []
    assert "now given those of imported:" in service.named("ada@1", mmo).notes[0]
    client.submit(mmo, "bob", ours)
    service.drain()
    assert min(row.matches for row in client.leaderboard(mmo)) >= 3
    assert "'structural-1', but this league's is 'imported:" in service.named("bob@1", mmo).reason

    first = client.start(mmo, ReplayRequest(match=client.matches(mmo)[0].id))
    service.drain()
    assert client.job(first.id).result.confirmed  # with the curriculum of its own time


@on_one_database
def test_a_snapshot_that_knows_the_embedding_keeps_it_from_changing(service, mmo):
    client, game = service.client, open_game("nmmo:small")
    client.retune(mmo, {"training": {"reset": 1}})
    client.start(mmo, TrainRequest(matches=1))
    client.submit(mmo, "ada", write_checkpoint(new_learner(game).network, game.spec.name))
    service.drain()
    for name in ("main@1", "ada@1"):
        with pytest.raises(Conflict, match="@1 knows tasks by"):
            client.add_curriculum(mmo, import_dill(DILL).to_bytes())
        client.retire(service.named(name, mmo).id)

    client.submit(mmo, "bob", write_checkpoint(new_learner(game).network, game.spec.name))
    [job] = service.claimable()
    report = service.perform(service.api.claim(job, "hand"))
    client.add_curriculum(mmo, import_dill(DILL).to_bytes())
    service.api.finish(job, report)
    service.drain()
    assert "this league's is 'imported:" in service.named("bob@1", mmo).reason


@on_one_database
def test_a_replay_is_recorded_on_request(service, mmo):
    request = ReplayRequest(snapshots=["forager", "random"], task="TickGE_(num_tick:128", seed=1)
    job = service.client.start(mmo, request)
    with pytest.raises(Conflict, match="is queued"):
        service.client.replay(job.id)
    service.drain()
    assert service.client.job(job.id).result.scores == [100 * 12 / 128] * 6
    assert lzma.decompress(service.client.replay(job.id)).startswith(b'{"map": [[')


@on_one_database
def test_only_an_admin_adds_a_curriculum_and_only_to_a_game_with_tasks(service, mmo):
    file = DEFAULT_CURRICULUM.to_bytes()
    entrant = service.http_as(service.token("submit", league=mmo, player="ada"))
    assert entrant.post(f"/v1/leagues/{mmo}/curricula", content=file).status_code == 403
    with pytest.raises(BadInput, match="not openspiel:tic_tac_toe"):
        service.client.add_curriculum(service.league(), file)
    with pytest.raises(BadInput, match="not a whole curriculum"):
        service.client.add_curriculum(mmo, DILL)
    assert service.client.curricula(mmo) == []
    service.client.add_curriculum(mmo, file)
    assert service.http.get(f"/v1/leagues/{mmo}/curricula/1").content == file
