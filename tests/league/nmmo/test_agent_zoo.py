"""Policies in the shapes of the baselines' `agent_zoo` and of Meta MMO."""

import math
import multiprocessing
import os
import sys
import tempfile
import textwrap
from concurrent.futures import ProcessPoolExecutor

import numpy as np
import pytest
import torch
from click.testing import CliRunner

from selfplay_cli.commands.pack import pack
from selfplay_league.checkpoints.submission import Submission, read_submission
from selfplay_league.core.settings import PlaySettings, SubmissionSettings
from selfplay_league.games.adapter import Wants
from selfplay_league.games.game import open_game
from selfplay_league.matchmaking.lineups import Fixture
from selfplay_league.nmmo import briefing
from selfplay_league.nmmo.agent_zoo import teams, views
from selfplay_league.nmmo.columns import ENTITY
from selfplay_league.nmmo.entries import make_player
from selfplay_league.play.evaluation import evaluate
from selfplay_league.play.seating import Confined
from selfplay_league.policies.confined.child.requests import Request, Role
from selfplay_league.policies.confined.child.source import Unfit
from tests.support.nmmo import TINY
from tests.support.submissions import confined, turn_of

# Its weights fit one width of task and of tile. It takes the last option that is not masked, and
# saves what it was shown.
POLICY = """
import pufferlib.emulation
import pufferlib.models
import torch

class Network(pufferlib.models.Policy):
    def __init__(self, env, width=4):
        super().__init__(env)
        spaces = env.unflatten_context.flat_observation_space
        self.task = torch.nn.Linear(spaces["DTask.V"].shape[0], width, bias=False)
        self.tile = torch.nn.Linear(spaces["DTile.V"].shape[1], width, bias=False)
        if "EXCHANGE" in env.env.config.enabled_systems:
            self.market = torch.nn.Linear(16, width, bias=False)

    def encode_observations(self, flat):
        seen = pufferlib.emulation.unpack_batched_obs(flat, self.unflatten_context)
        torch.save(seen, "seen")
        return self.task(seen["Task"]) + self.tile(seen["Tile"]).mean(1), seen["ActionTargets"]

    def decode_actions(self, hidden, masks):
        masks = [mask for verb in masks.values() for mask in verb.values()]
        return [1e3 * mask * torch.arange(1, 1 + mask.shape[1]) for mask in masks], None

class Recurrent(pufferlib.models.RecurrentWrapper):
    def __init__(self, env, policy, width=4, num_layers=1):
        super().__init__(env, policy, width, width, num_layers)
"""
# It masks the price that the seat last asked, and always moves north.
WRAPPER = """
from reinforcement_learning.stat_wrapper import BaseStatWrapper

class RewardWrapper(BaseStatWrapper):
    def reset(self, **kwargs):
        self.asked = dict.fromkeys(self.env.possible_agents, 0)
        return super().reset(**kwargs)

    def observation(self, agent_id, agent_obs):
        agent_obs["ActionTargets"]["Sell"]["Price"][self.asked[agent_id]] = 0
        return agent_obs

    def action(self, agent_id, agent_atn):
        self.asked[agent_id] = agent_atn["Sell"]["Price"]
        agent_atn["Move"]["Direction"] = 0
        return agent_atn
"""
MINIGAME = {"PLAYER_N": 8, "teams": 2, "MAP_N": 1, "MAP_SIZE": 64, "MAP_CENTER": 32, "HORIZON": 3}


def weights(task, tile, market, layers=0):
    inputs = {"task": task, "tile": tile} | ({"market": 16} if market else {})
    own = {f"policy.policy.{name}.weight": torch.zeros(4, n) for name, n in inputs.items()}
    cell = torch.nn.LSTM(4, 4, layers).state_dict() if layers else {}
    return own | {f"policy.recurrent.{name}": each for name, each in cell.items()}


@pytest.fixture
def last_seen(monkeypatch, tmp_path):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    return lambda: torch.load(*tmp_path.glob("*/seen"))


def started(name, options):
    game = open_game(name, options)
    arena = game.arena(1, Wants(leaves=briefing.LEAVES))
    return game, arena, arena.reset([0], [0]).roles["player"]


def turn_in(game, now, memory=None):
    seats = game.spec.seats
    return turn_of(
        {name: leaf[0] for name, leaf in now.observation.items()},
        role=game.spec.role(),
        copies=[0] * seats,
        seats=range(seats),
        legal=now.legal[0],
        memory=memory,
    )


def role_and_request(game, now):
    """As the confined process is given them, at the start of a match."""
    role = Role.read(game.spec.role().model_dump(mode="json"))
    turn = turn_in(game, now)
    fresh = np.ones(game.spec.seats, bool)
    shown = dict(turn.observation)
    return role, Request(turn.copies, turn.seats, fresh, turn.legal, turn.noise, shown, math.inf)


def load_and_act(folder, source, arrays, role, request):
    os.chdir(folder)
    for name in [name for name in sys.modules if name.startswith(("nmmo", "pufferlib"))]:
        del sys.modules[name]
    return make_player(source, role, arrays).act(request)


@pytest.fixture
def first_step(tmp_path):
    """A source's actions, and what it was shown.

    It runs in a fork, since it replaces modules. A confined process would import torch again.
    """

    def step(source, tensors, game, now):
        arrays = {name: tensor.numpy() for name, tensor in tensors.items()}
        with ProcessPoolExecutor(1, multiprocessing.get_context("fork")) as fork:
            acting = fork.submit(
                load_and_act, tmp_path, source, arrays, *role_and_request(game, now)
            )
            return acting.result(), torch.load(tmp_path / "seen")

    return step


def test_a_packed_folder_plays_in_its_own_spaces_and_through_its_own_wrapper(tmp_path, last_seen):
    folder = tmp_path / "mine"
    folder.mkdir()
    imports = ["policy import Network as Policy", "policy import Recurrent"]
    imports.append("reward_wrapper import RewardWrapper")
    (folder / "__init__.py").write_text("".join(f"from .{each}\n" for each in imports))
    (folder / "policy.py").write_text(POLICY)
    (folder / "reward_wrapper.py").write_text(WRAPPER)
    torch.save(weights(2048, 3, market=True, layers=2), tmp_path / "model.pt")
    arguments = [folder, "--weights", tmp_path / "model.pt", "-o", tmp_path / "out"]
    arguments += ["--game", "nmmo:small", "--option", "HORIZON=2", "--option", "MAP_N=1"]
    result = CliRunner().invoke(pack, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    packed = read_submission((tmp_path / "out").read_bytes())

    game, _, now = started("nmmo:small", TINY)
    labels = game.spec.role().actions.labels
    columns = [labels.index(each) for each in ("Buy.MarketItem", "Sell.Price", "Move.Direction")]
    rules = game.adapter.action_rules
    with confined(packed.source, game.spec.role(), packed.tensors, "neurips23", rules) as policy:
        first = policy.act(turn_in(game, now))
        second = policy.act(turn_in(game, now, first.memory))
        of_a_new_match = policy.act(turn_in(game, now))
        seen = last_seen()
    assert first.actions[0, columns].tolist() == [1024, 98, 0]
    assert second.actions[0, columns].tolist() == [1024, 97, 0]
    assert of_a_new_match.actions[0, columns].tolist() == [1024, 98, 0]
    assert seen["Market"].shape == (6, 384, 16)
    assert seen["ActionTargets"]["Buy"]["MarketItem"][0].nonzero().tolist() == [[384]]
    np.testing.assert_array_equal(seen["Task"], now.observation["Task"][0, :, :2048])
    np.testing.assert_array_equal(seen["Tile"], now.observation["Tile"][0])


@pytest.mark.parametrize("market", [False, True])
def test_weights_that_fit_meta_mmos_view_are_shown_it(first_step, market):
    game, _, now = started("nmmo:team_battle", MINIGAME)
    actions, seen = first_step(POLICY, weights(27, 7, market), game, now)
    assert (actions < game.spec.role().actions.choices).all()
    assert ("Market" in seen) == market
    assert seen["Task"][0, :11].tolist() == [1, 1, 1, 1, 1, 0, 0, 0, 0, 0, 1]
    np.testing.assert_array_equal(seen["Task"][:, 11:], now.observation["Task"][0])
    np.testing.assert_array_equal(seen["Tile"][..., :4], now.observation["Tile"][0])
    assert seen["Tile"][:, 112, 5].tolist() == [briefing.TEAMMATE] * 8
    token = game.spec.role().actions.labels.index("Comm.Token")
    assert actions[:, token].tolist() == [3] * 8  # full health, and nobody else in sight


def test_a_team_view_reaches_a_policy_from_spread_copies_of_a_minigame():
    game = open_game("nmmo:protect_the_king", MINIGAME, PlaySettings(processes=2))
    check = '        assert not seen["AgentId"].any() or (seen["Entity"][..., 1] == 7).any()\n'
    source = POLICY.replace('        torch.save(seen, "seen")\n', check)
    submission = Submission("neurips23", source, weights(27, 7, market=False, layers=1))
    member = Confined(submission, game.spec.role(), SubmissionSettings())
    fixtures = [Fixture((1,) * 4 + (2,) * 4, seed) for seed in range(2)]
    matches = evaluate(game, {1: member, 2: "random"}, fixtures)
    assert [list(match.forfeits) for match in matches] == [[], []]
    assert member.activity.decisions == 2 * 4 * 3


def test_an_entry_with_make_policy_may_use_the_newer_pufferlib(first_step):
    making = """
        import nmmo
        from pufferlib.frameworks import cleanrl
        env = pufferlib.emulation.PettingZooPufferEnv(nmmo.Env(nmmo.config.Default()))
        def make_policy():
            return cleanrl.RecurrentPolicy(Recurrent(env, Network(env), num_layers=0))
    """
    game, _, now = started("nmmo:small", TINY)
    actions, seen = first_step(POLICY + textwrap.dedent(making), weights(4096, 3, True), game, now)
    assert (actions < game.spec.role().actions.choices).all()
    np.testing.assert_array_equal(seen["Task"], now.observation["Task"][0])


@pytest.mark.parametrize(
    ("more", "reason"),
    [
        ("", r"size mismatch for policy\.policy\.tile.*\[4, 8\].*\[4, 7\]"),
        ("class Other(Network): pass", "say which of Network, Other plays"),
    ],
)
def test_a_policy_that_cannot_be_built_is_refused_with_its_nearest_misfit(first_step, more, reason):
    game, _, now = started("nmmo:small", TINY)
    with pytest.raises((RuntimeError, Unfit), match=reason):
        first_step(POLICY + more, weights(27, 8, False), game, now)


def team_view(game, now):
    role, request = role_and_request(game, now)
    view = views.possible_views(role)[1]
    parts = views.shown(view, role, request)
    teams.add_team_view(parts, request.observation)
    return parts, teams.messages(parts, request.observation)


def test_the_team_view_marks_who_is_who_and_spares_teammates():
    game, _, now = started("nmmo:protect_the_king", MINIGAME)
    # Agent 2 sees its king, itself, a teammate, the other king, a stranger and an NPC.
    ids = [1, 2, 3, 5, 6, -4]
    entities = now.observation["Entity"][0, 1]
    row, column = now.observation["Tile"][0, 1, 0, :2]
    entities[:] = 0
    entities[:6, ENTITY["id"]] = ids
    entities[:6, ENTITY["row"]] = row
    entities[:6, ENTITY["col"]] = column + np.array([0, 1, 2, 3, 2, 4])
    entities[1, ENTITY["health"]] = 40
    now.legal[0, 1, 3:104] = False
    now.legal[0, 1, 3:9] = [True, False, True, True, True, True]
    parts, messages = team_view(game, now)
    assert parts["Entity"][1, :7, ENTITY["npc_type"]].tolist() == [7, 6, 6, 5, 4, 4, 0]
    assert parts["Tile"][1, :6, 5].tolist() == [7, 6, 4, 5, 4, 0]
    assert parts["ActionTargets.Attack.Target"][1].nonzero()[0].tolist() == [3, 4, 5]
    assert messages[1] == 2 + 4 + 16 + 32
    now.legal[0, 1, 6:9] = False
    parts, _ = team_view(game, now)
    assert parts["ActionTargets.Attack.Target"][1].nonzero()[0].tolist() == [100]


def test_the_centre_shows_who_holds_it_only_to_seats_that_see_it():
    options = MINIGAME | {"HORIZON": 9, "arena_size": 32}
    game, arena, now = started("nmmo:king_of_the_hill", options)
    realm = arena.worlds[0].env.realm
    stay = np.float32([[[0, 100, 0, 4]] * 8])

    def marks(places):
        for id, place in places.items():
            player = realm.players[id]
            realm.map.tiles[player.pos].remove_entity(id)
            player.set_pos(*place)
            realm.map.tiles[place].add_entity(player)
        arena.step({"player": stay})
        parts, _ = team_view(game, now)
        return parts["Tile"][..., 6].sum(axis=1).tolist(), parts["Tile"]

    assert marks({1: (32, 30), 5: (25, 39), 6: (24, 32)})[0] == [1, 0, 0, 0, 1, 0, 0, 0]
    held, tiles = marks({1: (32, 32)})
    assert held == [2, 0, 0, 0, 3, 0, 0, 0]
    assert tiles[0, 110:115, 4].tolist() == [1, 0, 0, 1, 2]  # the map's four middle tiles are at 0
    assert marks({1: (32, 30)})[0] == [2, 0, 0, 0, 3, 0, 0, 0]


def test_a_seat_that_has_partly_healed_repeats_its_message_as_in_meta_mmo():
    game, arena, now = started("nmmo:team_battle", MINIGAME)
    arena.worlds[0].env.realm.players[1].health.update(20)
    arena.step({"player": np.float32([[[0, 100, 77, 4]] * 8])})
    _, messages = team_view(game, now)
    assert messages[:2].tolist() == [77, 3]


def test_the_views_have_the_sizes_of_nmmos_own_systems():
    from nmmo.core.config import GAME_SYSTEMS

    assert list(briefing.SYSTEMS) == GAME_SYSTEMS
    options = TINY | {"COMMUNICATION_SYSTEM_ENABLED": True, "MARKET_N_OBS": 384}
    role = Role.read(open_game("nmmo:small", options).spec.role().model_dump(mode="json"))
    full = views.possible_views(role)[2]
    assert list(full.choices.items()) == list(zip(role.labels, role.choices, strict=True))
    assert full.shapes == role.shapes | {"Task": (27,), "Tile": (225, 7)}
