"""The adapter against nmmo itself."""

import gc
import io
import weakref
from collections import Counter
from contextlib import closing
from functools import partial
from statistics import fmean

import numpy as np
import pytest
from nmmo.core.tile import TileState
from nmmo.entity.entity import EntityState
from nmmo.lib import astar, material
from nmmo.render.replay_helper import FileReplayHelper
from nmmo.systems.item import Hat, ItemState

from selfplay_league.core.errors import BadInput
from selfplay_league.core.records import parse
from selfplay_league.core.settings import PlaySettings
from selfplay_league.core.turns import random_actions
from selfplay_league.games.adapter import Wants
from selfplay_league.games.game import open_game
from selfplay_league.matchmaking.lineups import Fixture, plan_round
from selfplay_league.nmmo import columns
from selfplay_league.nmmo.game.bonuses import Bonuses
from selfplay_league.play.evaluation import evaluate
from selfplay_league.play.replays import record_match
from selfplay_league.play.seating import open_runner
from selfplay_league.wire.leagues import LeagueRequest
from tests.support.networks import new_learner
from tests.support.nmmo import TINY, play

MINIGAMES = ["team_battle", "protect_the_king", "race_to_center", "king_of_the_hill", "sandwich"]


def ticks(game, seed=0, member="random", **wants):
    with open_runner(game, {1: member}, 1, Wants(**wants)) as runner:
        yield from runner.play([Fixture((1,) * game.spec.seats, seed)])


def test_the_competition_has_its_settings():
    game = open_game("nmmo:neurips23")
    role, rules = game.spec.role(), game.adapter.rules
    assert game.spec.seats == 128
    assert role.actions.choices == (3, 101, 1025, 13, 13, 101, 99, 101, 5, 13, 99, 13)
    flat = sum(role.actions.choices) + sum(np.prod(role.leaves[n].shape) for n in role.encoding)
    assert flat == 26_035
    seen = [
        (c.NPC_N, c.HORIZON, c.COMBAT_SPAWN_IMMUNITY, c.MAP_N, c.RESOURCE_RESILIENT_POPULATION)
        for c in map(rules.config, ("training", "pvp", "pve"))
    ]
    assert seen == [(256, 1024, 20, 128, 0.2), (256, 1024, 20, 256, 0), (256, 1024, 20, 4, 0)]


def test_seats_see_and_do_what_they_would_through_pufferlib():
    from selfplay_league.games.environments.pufferlib import pufferlib

    game, rng = open_game("nmmo:small", {"HORIZON": 40}), np.random.default_rng(0)
    role, deaths = game.spec.role(), 0
    with closing(game.arena(2)) as arena:
        now = arena.reset([0, 1], [7, 7]).roles[role.name]
        arena.stop(np.array([1]))
        env = arena.worlds[1].env
        tasks = env.tasks
        env.reset = partial(env.reset, make_task_fn=lambda: tasks)
        emulated = pufferlib.emulation.PettingZooPufferEnv(env)
        emulated.reset(7)
        while now.acting[0].any():
            rows = random_actions(role.actions, now.legal[0], rng.random((16, 12)))
            flat, rewards, *_ = emulated.step(dict(enumerate(rows.astype(int), 1)))
            arena.step({role.name: np.stack([rows, rows])})
            deaths += now.terminated[0].sum()
            assert now.reward[0] == pytest.approx([rewards[id] for id in range(1, 17)])
            for seat in np.flatnonzero(now.acting[0]).tolist():
                [theirs] = flat[seat + 1].view(emulated.obs_dtype)
                for name in role.encoding:
                    np.testing.assert_equal(now.observation[name][0, seat], theirs[name])
                labels = (label.split(".") for label in role.actions.labels)
                masks = [theirs["ActionTargets"][verb][argument] for verb, argument in labels]
                np.testing.assert_equal(now.legal[0, seat], np.concatenate(masks))
    assert deaths


def test_our_columns_are_nmmos():
    theirs = [table.State.attr_name_to_col for table in (EntityState, ItemState, TileState)]
    assert theirs == [columns.ENTITY, columns.ITEM, columns.TILE]
    assert set(columns.IMPASSABLE) == material.Impassible.indices
    assert (*columns.FOOD, *columns.WATER, columns.FISH) == tuple(
        each.index for each in (material.Foilage, material.Water, material.Fish)
    )


def test_a_seed_gives_one_match_in_a_used_copy_and_in_another_process():
    options = TINY | {"HORIZON": 40, "NPC_N": 8}
    fixtures = [Fixture((1,) * 6, seed) for seed in (1, 2, 1)]
    first, other, again = evaluate(open_game("nmmo:small", options), {1: "forager"}, fixtures, 1)
    assert first.tries == again.tries != other.tries
    spread = open_game("nmmo:small", options, PlaySettings(processes=2))
    assert evaluate(spread, {1: "forager"}, fixtures[:2], 2)[0].tries == first.tries


def test_a_used_copy_forgets_the_paths_of_its_last_map():
    with closing(open_game("nmmo:small", TINY).arena(1)) as arena:
        arena.reset([0], [0])
        land, start, goal = arena.worlds[0].env.realm.map, (10, 10), (20, 20)
        astar.aStar(land, start, goal)
        assert (start, goal) in land.pathfinding_cache
        arena.reset([0], [1])
        assert (start, goal) not in land.pathfinding_cache


def test_the_dead_are_asked_nothing_and_fined_once():
    game, asked, fines = open_game("nmmo:small"), Counter(), Counter()
    for tick in ticks(game):
        asked.update(tick.moves[0].turn.seats.tolist())
        shown = tick.after.roles["player"]
        fines.update(np.flatnonzero(shown.terminated[0] & (shown.reward[0] == -1)).tolist())
    [match] = tick.finished
    assert [asked[seat] for seat in range(16)] == [tried.lifespan for tried in match.tries]
    assert match.steps == asked.total() < 16 * max(asked.values())
    assert set(fines.values()) == {1}


def test_the_forager_outlives_the_random_bot():
    options = {"PLAYER_N": 8, "COMBAT_SPAWN_IMMUNITY": 500, "NPC_N": 0, "HORIZON": 80}
    game = open_game("nmmo:small", options)
    lives = {
        bot: fmean(t.lifespan for t in play(game, 0, bot).tries) for bot in ("forager", "random")
    }
    assert lives["forager"] > 1.5 * lives["random"]


@pytest.mark.parametrize("bonus", ["heal_bonus", "meander_bonus", "explore_bonus"])
def test_a_bonus_is_paid_only_in_training_and_changes_no_return(bonus):
    none = TINY | {"HORIZON": 25, "heal_bonus": 0, "meander_bonus": 0, "explore_bonus": 0}

    def surplus(options, mode):
        paid = 0
        for tick in ticks(open_game("nmmo:small", options), member="forager", mode=mode):
            paid += tick.after.roles["player"].reward.sum(dtype=float)
        return paid - tick.finished.returns[0].sum()

    assert surplus(none | {bonus: 1}, "training") > 1
    assert surplus(none | {bonus: 1}, "pvp") == pytest.approx(0, abs=1e-4)


@pytest.mark.parametrize(
    "bonus", ["health_bonus", "experience_bonus", "gold_bonus", "armour_bonus"]
)
def test_a_bonus_for_growing_strong_pays_the_change(bonus):
    none = TINY | {"heal_bonus": 0, "meander_bonus": 0, "explore_bonus": 0}
    with closing(
        open_game("nmmo:small", none | {bonus: 0.5}).arena(1, Wants(mode="training"))
    ) as arena:
        arena.reset([0], [0])
        realm = arena.worlds[0].env.realm
        bonuses = Bonuses(arena._rules.own, realm, 6)
        player = realm.players[2]
        player.resources.health.decrement(8)
        player.fishing_exp.update(6)
        player.mage_exp.update(4)
        player.gold.increment(3)
        hat = Hat(realm, level=1)
        player.inventory.receive(hat)
        hat.use(player)
        paid = bonuses.after_step(realm, np.zeros(6))
        changes = {
            "health_bonus": -8,
            "experience_bonus": 6,
            "gold_bonus": 3,
            "armour_bonus": hat.melee_defense.val,
        }
        assert changes[bonus]
        assert paid.tolist() == [0, changes[bonus] / 2, 0, 0, 0, 0]
        assert not bonuses.after_step(realm, np.zeros(6)).any()


def test_the_winners_shaping_lies_under_the_leagues_own_options():
    play = PlaySettings(shaping="winner")
    rules = open_game("nmmo:neurips23", {"Gold_Bonus": 0.5}, play).adapter.rules
    assert (rules.own.health_bonus, rules.own.gold_bonus, rules.own.heal_bonus) == (0.03, 0.5, 0)
    training = rules.config("training")
    assert (training.RESOURCE_RESILIENT_POPULATION, training.MAP_N) == (0, 128)

    first = open_game("nmmo:neurips23").adapter.rules
    assert (first.own.health_bonus, first.own.heal_bonus) == (0, 0.03)
    assert first.config("training").RESOURCE_RESILIENT_POPULATION == 0.2


@pytest.mark.parametrize(
    ("game", "shaping", "cause"),
    [
        ("nmmo:small", "winer", "winner"),
        ("nmmo:sandwich", "winner", "nmmo:sandwich has no play.shaping"),
        ("openspiel:nim", "winner", "openspiel:nim has no sets of rewards"),
    ],
)
def test_a_shaping_that_the_game_lacks_is_refused(game, shaping, cause):
    fields = {"name": "a", "game": game, "play": {"shaping": shaping}}
    with pytest.raises(BadInput, match=cause):
        open_game(game, {}, parse(LeagueRequest, fields, "a.toml").play)


def test_the_early_stop_truncates_training_alone():
    game = open_game("nmmo:small", {"early_stop": 12})
    *before, last = [tick.after.roles["player"].part([0]) for tick in ticks(game, mode="training")]
    assert before[-1].acting.sum() > 12 >= last.truncated.sum() > 0
    assert sum(1 for _ in ticks(game)) > len(before) + 1


def test_a_match_that_is_cut_short_is_still_scored():
    match = play(open_game("nmmo:small", TINY, PlaySettings(max_steps=5)))
    assert {tried.lifespan for tried in match.tries} == {5}
    assert max(match.scores) > 0


def test_the_mean_score_counts_the_six_groups_equally():
    match = play(open_game("nmmo:small", {"HORIZON": 30}), member="forager")  # 16 seats
    groups = {tried.group for tried in match.tries}
    means = [fmean(t.progress for t in match.tries if t.group == group) for group in groups]
    assert len(groups) == 6
    assert fmean(match.scores) == pytest.approx(100 * fmean(means))


@pytest.mark.parametrize("contenders", [2, 3, 5])
def test_128_seats_are_split_evenly_and_shuffled(contenders):
    spec, keys = open_game("nmmo:neurips23").spec, list(range(1, contenders + 1))
    round = plan_round(spec, spec.role(), keys, seed=1)
    for fixture in round:
        counts = Counter(fixture.lineup).values()
        assert max(counts) - min(counts) <= 1
    for seat in range(128):
        assert sorted(fixture.lineup[seat] for fixture in round) == keys
    assert round[0].lineup != plan_round(spec, spec.role(), keys, seed=2)[0].lineup
    assert [set(f.lineup) for f in plan_round(spec, spec.role(), keys, 1, mode="pve")] == [
        {key} for key in keys
    ]


@pytest.mark.parametrize("name", MINIGAMES)
def test_a_minigame_is_won_by_whole_teams(name):
    options = {"PLAYER_N": 8, "MAP_SIZE": 64, "MAP_CENTER": 40, "HORIZON": 60, "MAP_N": 1}
    options |= {} if name == "race_to_center" else {"teams": 4}
    options |= {"arena_size": 40, "survival_ticks": 10} if name == "sandwich" else {}
    game = open_game(f"nmmo:{name}", options)
    role = game.spec.role()
    [fixture, _] = plan_round(game.spec, role, [1, 2], 0)
    match, again = evaluate(game, {1: "forager", 2: "random"}, [fixture] * 2, 1)
    assert len(role.sides) == (8 if name == "race_to_center" else 4)
    assert set(match.scores) == {0, 1}
    assert all(
        len({(match.scores[s], fixture.lineup[s]) for s in side}) == 1 for side in role.sides
    )
    assert match.tries == again.tries


@pytest.mark.parametrize(("horizon", "won"), [(60, True), (2, False)])
def test_a_minigames_win_terminates_the_living_and_its_horizon_truncates_them(horizon, won):
    options = {"PLAYER_N": 4, "MAP_SIZE": 64, "MAP_CENTER": 40, "HORIZON": horizon, "MAP_N": 1}
    *_, last = ticks(open_game("nmmo:race_to_center", options), member="forager")
    seats = last.after.roles["player"]
    assert (last.finished.scores.any(), seats.terminated.any()) == (won, won)
    assert seats.truncated.any() != won


def test_a_replay_loads_in_nmmo_with_every_seat_on_one_task(tmp_path):
    game = open_game("nmmo:small", TINY)
    match, native = record_match(
        game, {1: "forager"}, Fixture((1,) * 6, 0), task="go_farthest_n:12"
    )
    assert {tried.task for tried in match.tries} == {
        "Task_CountEvent_(event:GO_FARTHEST_N:12)_reward_to:agent"
    }
    (tmp_path / "match.replay.lzma").write_bytes(native)
    replay = FileReplayHelper.load(str(tmp_path / "match.replay.lzma"))
    assert np.shape(replay.map) == (32, 32)
    assert len(replay) == 13
    assert all(len(packet["player"]) == 6 for packet in replay)
    with pytest.raises(BadInput, match=r"\d+ tasks match 'tickge'"):
        game.arena(1, Wants(task="tickge", replay=io.BytesIO()))


def test_a_closed_arena_lets_its_game_go():
    with closing(open_game("nmmo:small", TINY).arena(1)) as arena:
        arena.reset([0], [0])
        realm = weakref.ref(arena.worlds[0].env.realm)
    gc.collect()
    assert realm() is None


@pytest.mark.parametrize(
    "options",
    [
        {"player_n": 4, "Horizon": 3, "DEATH_FOG_ONSET": 1, "PROVIDE_DEATH_FOG_OBS": True},
        {"PROVIDE_ACTION_TARGETS": False},
        {"PROVIDE_NOOP_ACTION_TARGET": False},
        {"COMMUNICATION_SYSTEM_ENABLED": True, "EXCHANGE_SYSTEM_ENABLED": False},
        {"PLAYER_VISION_RADIUS": 2, "COMBAT_DAMAGE_FORMULA": "original", "TASK_EMBED_DIM": 8},
        {"PLAYER_VISION_RADIUS": 1},
    ],
)
def test_other_settings_play_with_the_default_network(options):
    game = open_game("nmmo:small", TINY | options)
    assert play(game, member=new_learner(game).network).steps >= 12
    assert play(game, member="forager").steps >= 12


@pytest.mark.parametrize(("given", "onset"), [(0, 0), (False, None)])
def test_false_lifts_the_fog_but_zero_starts_it_at_once(given, onset):
    rules = open_game("nmmo:team_battle", {"DEATH_FOG_ONSET": given}).adapter.rules
    assert onset == rules.config("pvp").DEATH_FOG_ONSET


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("neurips32", {}, "did you mean 'neurips23'"),
        ("small", {"HORIZEN": 5}, "did you mean 'HORIZON'"),
        ("small", {"HORIZON": "long"}, "HORIZON should be a number"),
        ("small", {"NPC_N": None}, "NPC_N should be a number"),
        ("small", {"PLAYER_VISION_RADIUS": 0}, "RADIUS should be a whole number from 1"),
        ("small", {"PLAYER_N": 0}, "PLAYER_N should be a whole number"),
        ("small", {"MAP_BORDER": 3}, "follows from"),
        ("small", {"CURRICULUM_FILE_PATH": "x.pkl"}, "selfplay curriculum import"),
        ("small", {"PATH_MAPS": "elsewhere"}, "unknown option"),
        ("small", {"teams": 2}, "has no option 'teams'"),
        ("small", {"training": {"PLAYER_N": 4}}, "set it for the whole game"),
        ("small", {"COMBAT_SYSTEM_ENABLED": False}, "NPC requires Combat"),
        ("team_battle", {"PLAYER_N": 4}, "cannot make 16 teams"),
    ],
)
def test_a_wrong_option_is_named(name, options, message):
    with pytest.raises(BadInput, match=message):
        open_game(f"nmmo:{name}", options)
