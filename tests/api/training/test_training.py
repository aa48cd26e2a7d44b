"""League training through the service."""

import pytest

from selfplay_api.services.leagues import leagues
from selfplay_api.services.operations import files
from selfplay_api.services.rating import ratings
from selfplay_api.store.tables import MarginRow, PlayerRow, RatingRow, SnapshotRow
from selfplay_league.checkpoints.checkpoint import read_checkpoint
from selfplay_league.core.errors import BadInput
from selfplay_league.core.plugins import Plugin
from selfplay_league.wire.jobs import EvaluateRequest, ExploitRequest, ReplayRequest, TrainRequest
from selfplay_league.wire.training import RunRequest
from selfplay_league.wire.work import Finish, HandedBack
from tests.support import unplaced
from tests.support.networks import new_checkpoint
from tests.support.servers import on_one_database

QUICK = {"placement_matches": 2}
KUHN = {"game": "openspiel:kuhn_poker", "rating": QUICK}
TWO_ROLES = {"roles": {"first": ["player_0"], "second": ["player_1"]}}


def orders(service):
    """Run the jobs, and return the orders of the parts that train."""
    given = [order for order in unplaced.drain(service) if order.kind == "train"]
    return [order for order in given if not order.candidates]


def of(client, player, league="ttt"):
    return [each for each in client.snapshots(league) if each.player == player]


@on_one_database
def test_alphastars_three_learners_train_reset_and_record_their_lineage(service, client):
    training = {"snapshot_every": 40, "snapshot_win_rate": 1}
    service.league(**KUHN, preset="alphastar", training=training)
    jobs = client.run("ttt", RunRequest(steps=175, seed=0))
    given = orders(service)
    assert [client.job(job.id).state for job in jobs] == ["succeeded"] * 3
    main, exploiter = of(client, "main"), of(client, "main-exploiter")
    assert [each.parent for each in main] == [None, *(each.id for each in main[:-1])]
    assert {each.parent for each in exploiter} == {None}
    assert 80 <= main[1].steps - main[0].steps < 90  # forced, since it does not win every hand
    last = [order for order in given if order.player == "main-exploiter"][-1]
    assert [each.name for each in last.opponents] == [main[-1].name]
    assert sum(order.learner is None for order in given if order.player == "main-exploiter") >= 3
    assert {o.name.split("@")[0] for o in client.opponents("ttt", "main").opponents} >= {
        "main",
        "main-exploiter",
        "league-exploiter",
    }


def test_a_snapshot_is_taken_as_soon_as_every_opponent_is_beaten(lite):
    training = {"snapshot_every": 100, "snapshot_rule": "win_rate"}
    unplaced.league(
        lite, **KUHN, training=training | {"snapshot_win_rate": 0.2}, opponents={"mirror": 0}
    )
    lite.client.start("ttt", TrainRequest(steps=350, seed=0))
    unplaced.drain(lite)
    assert [each.steps // 50 for each in of(lite.client, "main")] == [2, 4, 6, 7]


def test_only_a_snapshot_that_passes_the_gate_joins(lite):
    training = {"snapshot_every": 50, "copies": 64, "snapshot_rule": "gate"}
    unplaced.league(lite, **KUHN, training=training, gate={"elo0": -400, "elo1": -300})
    lite.client.start("ttt", TrainRequest(steps=100, seed=0))
    unplaced.drain(lite)
    lite.client.retune("ttt", {"gate": {"elo0": 300, "elo1": 400}})
    lite.client.start("ttt", TrainRequest(steps=40, seed=0))
    unplaced.drain(lite)
    *passed, failed = of(lite.client, "main")
    assert [each.state for each in passed] == ["active", "active"]
    assert failed.state == "rejected"
    assert "did not pass the gate" in failed.reason
    assert "against main@2" in failed.reason


def test_uploads_and_bots_can_be_opponents_and_the_hard_ones_are_met_most(lite, tic_tac_toe):
    opponents = {"sampler": "prioritised", "mirror": 0, "players": ["ada", "mcts-100"]}
    unplaced.league(
        lite, opponents=opponents, rating=QUICK, training={"copies": 16, "random_opening": 0}
    )
    lite.client.submit("ttt", "ada", new_checkpoint(tic_tac_toe))
    unplaced.drain(lite)
    lite.client.start("ttt", TrainRequest(steps=1000, seed=0))
    unplaced.drain(lite)
    due = {each.name: each for each in lite.client.opponents("ttt", "main").opponents}
    assert due["mcts-100"].win_rate < 0.2 < due["ada@1"].win_rate != 0.5 == due["main@1"].win_rate
    assert due["mcts-100"].weight > 2 * due["ada@1"].weight
    assert lite.named("ada@1").frozen_seats > 20


def test_a_plugins_sampler_chooses_the_opponents(lite):
    lite.plugin = Plugin()

    @lite.plugin.sampler
    def oldest(candidates, rng):
        return [each is candidates[0] for each in candidates]

    training = {"snapshot_every": 30}
    lite.league(**KUHN, plugin="mine", opponents={"sampler": "oldest"}, training=training)
    lite.client.start("ttt", TrainRequest(steps=120))
    assert [[o.name for o in order.opponents] for order in orders(lite)[1:]] == [["main@1"]] * 3
    with pytest.raises(ValueError, match="did you mean 'prioritised'"):
        lite.create("typo", opponents={"sampler": "prioritized"})


def test_a_run_has_a_learner_in_each_role(lite):
    lite.league(**KUHN, play=TWO_ROLES, training={"snapshot_every": 30})
    with lite.working():
        lite.command("run", "ttt", "--steps", 45)
    assert {(each.name, each.role) for each in of(lite.client, "main")} == {
        (f"main@{number}", role) for number in (1, 2) for role in ("first", "second")
    }


@on_one_database
def test_a_league_is_paused_retuned_and_resumed_between_parts(service, client):
    service.league(**KUHN, training={"snapshot_every": 30})
    job = client.start("ttt", TrainRequest(steps=60))
    claim = service.api.claim(job.id, "hand")
    service.command("pause", "ttt")
    service.api.finish(job.id, service.perform(claim))
    assert service.claimable() == []
    assert "selfplay resume ttt" in client.job(job.id).waiting_for

    service.command("retune", "ttt", "ppo.clip=0.1", "opponents.sampler=uniform")
    assert "did you mean 'clip'" in service.command("retune", "ttt", "ppo.clp=1", status=1)
    assert "make a new league" in service.command("retune", "ttt", "play.score=win", status=1)
    service.command("resume", "ttt")
    [second] = orders(service)
    assert (second.settings.ppo.clip, second.settings.opponents.sampler) == (0.1, "uniform")
    assert second.settings.ppo.batch == claim.order.settings.ppo.batch
    assert client.job(job.id).state == "succeeded"


def test_a_job_may_be_limited_by_time(lite):
    unplaced.league(lite, **KUHN, training={"snapshot_every": 10**9})
    job = lite.client.start("ttt", TrainRequest(seconds=0.05))
    unplaced.drain(lite)
    assert lite.client.job(job.id).state == "succeeded"


def test_a_learner_starts_from_a_snapshot(lite, tic_tac_toe):
    client = lite.client
    unplaced.league(lite, rating=QUICK, ppo={"learning_rate": 1e-9})
    ada = client.submit("ttt", "ada", new_checkpoint(tic_tac_toe, 5))
    jobs = [
        client.start("ttt", TrainRequest(player=player, start=start, steps=30))
        for player, start in (("heir", "ada"), ("heir", "ada@1"), ("other", "random"))
    ]
    unplaced.drain(lite)
    [heir] = of(client, "heir")
    ours, theirs = (read_checkpoint(client.checkpoint(each.id))[0] for each in (heir, ada))
    assert heir.parent == ada.id
    assert ours.actor.weight.allclose(theirs.actor.weight, atol=1e-6)
    assert "has trained already" in client.job(jobs[1].id).error
    assert "it is a bot" in client.job(jobs[2].id).error


@on_one_database
def test_an_attacker_finds_most_of_what_random_poker_gives_away(service, client):
    service.league(
        **KUHN,
        network={"hidden": [32]},
        ppo={"batch": 512, "minibatch": 64},
        training={"copies": 256},
    )
    before = client.leaderboard("ttt")
    job = client.start("ttt", ExploitRequest(snapshot="random", steps=30_000, matches=600, seed=0))
    service.drain()
    result = client.job(job.id).result
    assert result.matches == 600 < client.job(job.id).progress.matches
    assert 0.2 < result.score.low < result.score.mean < result.score.high
    assert result.score.low < 0.458  # which is all that it gives away
    assert result.win_rate.low > 0.5
    assert client.leaderboard("ttt") == before
    assert client.match(result.replays[0]).purpose == "exploit"
    replay = client.start("ttt", ReplayRequest(match=result.replays[0]))
    service.drain()
    assert client.job(replay.id).result.confirmed


def test_an_attacker_takes_the_other_role_and_needs_someone_to_play_against(lite):
    lite.league(**KUHN, play=TWO_ROLES)
    lite.league("solo", game="gymnasium:CartPole-v1")
    attack = ("exploit", "random", "--steps", 30, "--matches", 10, "--league")
    with lite.working():
        assert "the attacker scores" in lite.command(*attack, "ttt", "--role", "first")
        assert "no seat of" in lite.command(*attack, "solo", status=1)
    assert lite.client.snapshots("ttt")[-1].role == "second"


def test_an_entrant_is_offered_no_other_players_snapshots(lite, tic_tac_toe):
    unplaced.league(lite, rating=QUICK, opponents={"players": ["bob"]})
    bob = lite.client.submit("ttt", "bob", new_checkpoint(tic_tac_toe))
    unplaced.drain(lite)
    ada, path = (
        lite.http_as(lite.token("submit", league="ttt", player="ada")),
        "/v1/leagues/ttt/players",
    )
    assert [each["name"] for each in ada.get(f"{path}/ada/opponents").json()["opponents"]] == [
        "random"
    ]
    assert ada.get(f"{path}/bob/opponents").status_code == 403
    lite.client.report("ttt", "ada", [(bob.id, 1), (bob.id, 0.5)])
    [due] = lite.client.opponents("ttt", "ada").opponents
    assert due.win_rate == pytest.approx(0.75, abs=0.01)
    with pytest.raises(BadInput, match="no snapshot 99"):
        lite.client.report("ttt", "ada", [(99, 1)])


def test_a_new_preset_undoes_the_old_and_a_retune_says_what_it_cannot_reach(lite):
    lite.league(**KUHN, preset="alphastar")
    said = lite.command("retune", "ttt", "opponents.sampler=uniform", 'opponents.players=["bbo"]')
    assert "change learners.main.opponents.sampler" in said
    assert "'bbo', who has no snapshot yet" in said
    assert "did you mean 'random'" in lite.command(
        "retune", "ttt", "rating.anchor=randon", status=1
    )
    assert lite.client.retune("ttt", {"preset": "psro"}).settings.learners == {}
    settings = lite.client.retune("ttt", {"preset": "fictitious"}).settings
    assert (settings.training.reset, settings.opponents.sampler) == (0, "uniform")
    assert settings.training.snapshot_every == 1000


@on_one_database
def test_retention_spares_the_files_that_a_learner_or_a_job_still_needs(service, client):
    retention = {"keep_last": 1, "delete_files": True}
    unplaced.league(
        service, **KUHN, retention=retention, learners={"heir": {"training": {"reset": 1}}}
    )
    for request in (TrainRequest(steps=20), TrainRequest(player="heir", start="main", steps=20)):
        client.start("ttt", request)
        unplaced.drain(service)
    attack = client.start("ttt", ExploitRequest(snapshot="heir@1", steps=20, matches=4))
    service.run(attack.id)
    needed = {service.named(name).digest for name in ("main@1", "heir@1")}
    for name in ("main@1", "heir@1"):
        client.retire(service.named(name).id)
    with service.database.read() as session:
        assert needed <= files.in_use(session)
    again = client.start("ttt", TrainRequest(player="heir", steps=20))
    unplaced.drain(service)
    assert [client.job(job.id).state for job in (attack, again)] == ["succeeded"] * 2


def test_retention_keeps_what_the_nash_mixture_uses(lite, tic_tac_toe):
    lite.league(rating=QUICK, retention={"keep_last": 1, "keep_nash": True})
    lite.client.submit("ttt", "ada", new_checkpoint(tic_tac_toe, 0))
    lite.client.start("ttt", EvaluateRequest(matches=30, seed=0))
    lite.drain()
    assert lite.client.analysis("ttt").nash["ada@1"] == 0
    for seed in (1, 2):
        lite.client.submit("ttt", "ada", new_checkpoint(tic_tac_toe, seed))
    lite.drain()
    # The analysis has not judged the second, which may yet be needed.
    assert [each.state for each in of(lite.client, "ada")] == ["retired", "active", "active"]


def test_retention_keeps_what_psros_mixture_uses_among_other_players_snapshots(lite, tic_tac_toe):
    """Ada belongs in it only because one bot beats the other, which closes a cycle."""
    unplaced.league(lite, rating=QUICK, retention={"keep_last": 1, "keep_nash": True})
    lite.client.submit("ttt", "ada", new_checkpoint(tic_tac_toe, 0))
    lite.client.start("ttt", EvaluateRequest(matches=30, seed=0))
    unplaced.drain(lite)
    assert lite.client.analysis("ttt").nash["ada@1"] == 0
    older_bot, newer_bot, ada = sorted(each.id for each in lite.client.snapshots("ttt"))
    with lite.database.write() as session:
        session.get(SnapshotRow, ada).player.population = [older_bot, newer_bot, ada]
        session.add(MarginRow(first_id=ada, second_id=older_bot, margin=-1))
        session.add(MarginRow(first_id=newer_bot, second_id=older_bot, margin=1))
        session.add(MarginRow(first_id=ada, second_id=newer_bot, margin=1))
    lite.client.submit("ttt", "ada", new_checkpoint(tic_tac_toe, 1))
    unplaced.drain(lite)
    assert [each.state for each in of(lite.client, "ada")] == ["active", "active"]


@pytest.mark.parametrize("preset", ["fictitious", "prioritised", "five", "psro"])
def test_a_part_loads_no_more_snapshots_among_a_thousand_than_among_ten(lite, preset):
    lite.league(**KUHN, preset=preset, opponents={"at_once": 6, "payoff_matches": 2})
    job, loaded = lite.client.start("ttt", TrainRequest()), []
    for numbers in (range(10), range(10, 1000)):
        with lite.database.write() as session:
            league = leagues.find(session, "ttt")
            main = session.query(PlayerRow).filter_by(name="main").one()
            for n in numbers:
                columns = {
                    "number": n,
                    "name": f"main@{n}",
                    "digest": f"{n:064}",
                    "state": "active",
                }
                snapshot = SnapshotRow(league_id=league.id, player=main, **columns)
                session.add(RatingRow(snapshot=snapshot, **ratings.Live()._asdict()))
        if preset == "psro" and not loaded:
            assert lite.run(job.id) is None  # margins are due, so it moves to the evaluation queue
        claim = lite.api.claim(job.id, "hand")
        loaded.append(len(claim.order.files()))
        lite.api.finish(job.id, Finish(attempt=claim.attempt, outcome=HandedBack()))
    # PSRO first measures its population, with room for a newcomer.
    assert loaded == ([7, 7] if preset == "psro" else [6, 6])


def test_plain_self_play_logs_its_lead_and_small_values_are_shown(lite):
    training = {"snapshot_every": 20_000, "copies": 128}
    ppo = {"batch": 512, "minibatch": 256, "learning_rate": 0.01}
    unplaced.league(lite, preset="plain", training=training, ppo=ppo, network={"hidden": [32]})
    lite.client.start("ttt", TrainRequest(steps=40_000, seed=0))
    unplaced.drain(lite)
    first, second = [each.values for each in lite.client.metrics("ttt") if each.snapshot]
    assert "lead_over_previous" in second.keys() - first.keys()
    assert second["lead_over_random"] > 0.3
    assert 0 < abs(second["kl"]) < 0.005
    assert f" {second['kl']:.3g} " in lite.command("metrics", "ttt")
