"""In a loop over the game's own library, a loaded policy makes the moves of a league's match."""

import copy
from collections import deque

import gymnasium
import jax
import numpy as np
import pgx
import pyspiel
import pytest
from torch import nn

from selfplay_league import load_policy
from selfplay_league.checkpoints.checkpoint import read_checkpoint, write_checkpoint
from selfplay_league.core.plugins import Plugin
from selfplay_league.core.settings import PlaySettings
from selfplay_league.games.game import open_game
from selfplay_league.matchmaking.lineups import Fixture
from selfplay_league.play.seating import open_runner
from tests.support import games, theirs
from tests.support.networks import opinionated
from tests.support.nmmo import TINY

SEEDS = (3, 4)
MEMORY = {"memory": "lstm", "memory_width": 8}


class LeaguesChance(np.random.Generator):
    """Gives a policy the numbers that the league gave its seat."""

    def __init__(self):
        super().__init__(np.random.PCG64(0))
        self.next = None

    def uniform(self, *_):
        return self.next[None]


class Rematch:
    """A league's matches, and their policies loaded from files to play them again."""

    def __init__(self, folder, game, networks=None, loading=None, **settings):
        self.game = game
        self.chance = LeaguesChance()
        roles = [role.name for role in game.spec.roles]
        networks = networks or [opinionated(game, role, **settings) for role in roles]
        self.roster = dict(enumerate(networks))
        self.lineup = tuple(roles.index(game.spec.role_of(s).name) for s in range(game.spec.seats))
        self.policies = []
        for network in networks:
            (folder / "policy").write_bytes(write_checkpoint(network, game.spec.name))
            self.policies.append(load_policy(folder / "policy", seed=self.chance, **loading or {}))

    def __iter__(self):
        """Each seed, once the league has played it. The loop must then make all the same moves."""
        for seed in SEEDS:
            self.moves = [deque() for _ in self.lineup]
            with open_runner(self.game, self.roster, 1) as runner:
                for tick in runner.play([Fixture(self.lineup, seed)]):
                    for _, turn, choice in tick.moves:
                        for row, seat in enumerate(turn.seats):
                            self.moves[seat].append((turn.noise[row], choice.actions[row]))
                self.states = list(getattr(runner.arena, "states", ()))
            for policy in self.policies:
                policy.reset()
            yield seed
            assert not any(self.moves)

    def action(self, place, *shown, **seat):
        """The loaded policy's action, and the league's row."""
        self.chance.next, row = self.moves[place].popleft()
        return self.policies[self.lineup[place]].act(*shown, **seat), row

    def act(self, place, *shown, **seat):
        action, row = self.action(place, *shown, **seat)
        actions = self.game.spec.role_of(place).actions
        for column, (low, high) in enumerate(actions.ranges, len(actions.choices)):
            row[column] = np.clip(row[column], low, high)
        assert self.game.adapter.action(place, action) == pytest.approx(row, abs=1e-3)
        return action


def play_single(rematch, env):
    for seed in rematch:
        observation, info = env.reset(seed=seed)
        over = False
        while not over:
            action = rematch.act(0, observation, info.get("action_mask"))
            assert action in env.action_space
            observation, _, terminated, truncated, info = env.step(action)
            over = terminated or truncated


def play_parallel(rematch, env, seat_of):
    for seed in rematch:
        observations, _ = env.reset(seed=seed)
        while env.agents:
            actions = {
                agent: rematch.act(
                    env.possible_agents.index(agent), observations[agent], seat=seat_of(agent)
                )
                for agent in env.agents
            }
            observations, *_ = env.step(actions)


SHORT = {"max_episode_steps": 20}


@pytest.mark.parametrize(
    ("name", "options", "settings"),
    [
        ("CartPole-v1", {}, MEMORY),
        ("Pendulum-v1", SHORT, {"normalise": True}),
        ("Pendulum-v1", SHORT, {"plays": "greedy"}),
        ("Blackjack-v1", {}, {}),
        ("Taxi-v4", SHORT, {"plays": "greedy"}),
        ("FrozenLake-v1", {"map_name": "8x8"} | SHORT, {}),
    ],
)
def test_gymnasium(tmp_path, name, options, settings):
    rematch = Rematch(tmp_path, open_game(f"gymnasium:{name}", options), **settings)
    play_single(rematch, gymnasium.make(name, **options))


def test_a_vector_environments_policy_plays_one_of_its_games(tmp_path):
    options = {"vectorization_mode": "sync"}
    game = open_game("gymnasium:CartPole-v1", options)
    play_single(
        Rematch(tmp_path, game, loading={"options": options}), gymnasium.make("CartPole-v1")
    )


def test_a_plugins_game_with_every_kind_of_space(tmp_path):
    rematch = Rematch(tmp_path, games.open_ours("Nested"), loading={"plugin": games.__file__})
    play_single(rematch, games.Nested())


def test_a_plugins_network_and_mask(tmp_path):
    plugin = Plugin()

    @plugin.network
    class Wave(nn.Linear):
        def __init__(self, shapes):
            super().__init__(4, 8)

        def forward(self, leaves):
            return super().forward(leaves["observation"]).sin()

    @plugin.mask
    def catch(leaves, legal):
        legal[0][leaves["observation"][:, 3] > 0.3, 0] = False

    game = open_game(theirs.CARTPOLE, plugin=plugin)
    rematch = Rematch(tmp_path, game, loading={"plugin": plugin}, module="Wave", masks=["catch"])
    play_single(rematch, gymnasium.make("CartPole-v1"))


@pytest.mark.parametrize("as_onnx", [False, True])
def test_an_upload_from_another_library(tmp_path, as_onnx):
    agent = theirs.ppo_agent()
    data = theirs.saved(agent.state_dict())
    if as_onnx:
        data = theirs.exported(agent.actor, theirs.observations(4))
    statistics = b'{"mean": [0.1, 0, 0, 0], "var": [0.01, 0.1, 0.001, 0.1]}'
    network, _ = read_checkpoint(theirs.converted(data, statistics=statistics).checkpoint)
    rematch = Rematch(tmp_path, theirs.named_game(theirs.CARTPOLE), [network])
    play_single(rematch, gymnasium.make("CartPole-v1"))


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_pettingzoo_in_turns_with_its_mask_in_the_observation(tmp_path):
    from pettingzoo.classic import connect_four_v3

    rematch = Rematch(tmp_path, open_game("pettingzoo:classic/connect_four_v3"), **MEMORY)
    env = connect_four_v3.env()
    for seed in rematch:
        env.reset(seed=seed)
        while not any(env.terminations.values()):
            agent = env.agent_selection
            place = env.possible_agents.index(agent)
            env.step(rematch.act(place, env.observe(agent), seat=agent))


@pytest.mark.parametrize(
    ("options", "seat_of"),
    [
        ({}, str),
        ({}, lambda agent: int(agent[-1])),
        ({"num_good": 2, "continuous_actions": True}, lambda agent: int(agent[-1])),
    ],
)
def test_several_roles_with_options_that_the_file_does_not_hold(tmp_path, options, seat_of):
    from mpe2 import simple_tag_v4

    options = {"max_cycles": 5, **options}
    rematch = Rematch(tmp_path, open_game("pettingzoo:mpe2/simple_tag_v4", options), **MEMORY)
    play_parallel(rematch, simple_tag_v4.parallel_env(**options), seat_of)


def test_roles_with_the_same_spaces_whose_seats_come_and_go(tmp_path):
    rematch = Rematch(
        tmp_path, games.open_ours("Relay"), loading={"plugin": games.plugin}, **MEMORY
    )
    play_parallel(rematch, games.Relay(), str)


def play_states(rematch, game):
    for _ in rematch:
        state = game.new_initial_state()
        while not state.is_terminal():
            if state.is_chance_node():
                state.apply_action(rematch.states[0].history()[len(state.history())])
            elif state.is_simultaneous_node():
                seats = range(game.num_players())
                state.apply_actions([rematch.act(seat, state, seat=seat) for seat in seats])
            else:
                state.apply_action(rematch.act(state.current_player(), state))


@pytest.mark.parametrize(
    ("name", "options", "settings"),
    [
        ("connect_four", {}, {}),
        ("connect_four", {"rows": 5, "columns": 5}, {"plays": "search-8"}),
        ("tic_tac_toe", {}, {"plays": "greedy"}),
        ("pig", {"winscore": 10, "horizon": 12}, {"plays": "search-8"}),
        ("leduc_poker", {"players": 3}, MEMORY),
        ("goofspiel", {"num_cards": 5}, MEMORY),
    ],
)
def test_openspiel(tmp_path, name, options, settings):
    rematch = Rematch(tmp_path, open_game(f"openspiel:{name}", options), **settings)
    play_states(rematch, pyspiel.load_game(name, options))


def test_an_openspiel_tensor_and_mask_serve_in_place_of_the_state(tmp_path, tic_tac_toe):
    rematch = Rematch(tmp_path, tic_tac_toe)
    for _ in rematch:
        state = pyspiel.load_game("tic_tac_toe").new_initial_state()
        while not state.is_terminal():
            seat = state.current_player()
            shown = state.observation_tensor(), state.legal_actions_mask()
            state.apply_action(rematch.act(seat, *shown, seat=seat))


def test_declared_roles_come_from_the_league_file(tmp_path):
    roles = {"even": ["player_0", "player_2"], "odd": ["player_1", "player_3"]}
    file = tmp_path / "poker.toml"
    file.write_text(
        'name = "poker"\ngame = "openspiel:kuhn_poker"\noptions = {players = 4}\n[play.roles]\n'
        + "".join(f"{role} = {seats}\n" for role, seats in roles.items())
    )
    game = open_game("openspiel:kuhn_poker", {"players": 4}, PlaySettings(roles=roles))
    rematch = Rematch(tmp_path, game, loading={"game": file})
    play_states(rematch, pyspiel.load_game("kuhn_poker", {"players": 4}))


@pytest.fixture(scope="module")
def compiled_pgx():
    env = pgx.make("tic_tac_toe")
    return jax.jit(env.init), jax.jit(env.step)


@pytest.mark.parametrize("plays", ["sampling", "search-8"])
def test_pgx(tmp_path, compiled_pgx, plays):
    rematch = Rematch(tmp_path, open_game("pgx:tic_tac_toe"), plays=plays)
    init, step = compiled_pgx
    for seed in rematch:
        state = init(jax.random.PRNGKey(seed))
        first = state.current_player
        while not state.terminated:
            seat = int(state.current_player != first)
            shown = [state.observation, state.legal_action_mask] if plays == "sampling" else [state]
            state = step(state, rematch.act(seat, *shown, seat=seat))


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("name", ["squared", "spaces"])
def test_pufferlibs_emulation_hands_the_game_the_leagues_action(tmp_path, monkeypatch, name):
    # `spaces` passes over its seed, and draws from numpy's own generator.
    monkeypatch.setattr(np.random, "randn", lambda *shape: np.random.default_rng(0).random(shape))
    monkeypatch.setattr(np.random, "randint", lambda *_, **__: np.int8([1, 0, -1, 1, 0]))
    play = PlaySettings(check_bounds=False)
    rematch = Rematch(tmp_path, open_game(f"pufferlib:ocean/{name}", play=play))
    from pufferlib.environments.ocean import env_creator

    env = env_creator(name)()
    beneath = env.env.step
    taken = []
    env.env.step = lambda action: taken.append(action) or beneath(action)
    for seed in rematch:
        observation, _ = env.reset(seed=seed)
        while not env.done:
            action, row = rematch.action(0, observation)
            observation, *_ = env.step(action)
            assert rematch.game.adapter.action(0, taken.pop()).tolist() == row.tolist()


@pytest.mark.parametrize("options", [{}, {"PLAYER_N_OBS": 20}])
def test_neural_mmo(tmp_path, monkeypatch, options):
    import nmmo

    steps = []
    real_step = nmmo.Env.step

    def step(env, actions):
        shown = {id: env.obs[id].to_gym() for id in actions}
        steps.append(copy.deepcopy((shown, actions)))
        return real_step(env, actions)

    monkeypatch.setattr(nmmo.Env, "step", step)
    rematch = Rematch(tmp_path, open_game("nmmo:small", TINY | {"HORIZON": 5} | options), **MEMORY)
    for _ in rematch:
        for shown, actions in steps:
            for id, observation in shown.items():
                assert rematch.action(id - 1, observation, seat=id - 1)[0] == actions[id]
        steps.clear()
