import pytest
import torch
from torch import nn

from selfplay_league.checkpoints.checkpoint import read_checkpoint, write_checkpoint
from selfplay_league.core.errors import BadInput, GameFault
from selfplay_league.core.plugins import Plugin, load_plugin, plugin_name
from selfplay_league.core.progress import Budget
from selfplay_league.games.game import open_game
from selfplay_league.matchmaking.lineups import Fixture
from selfplay_league.play.evaluation import evaluate
from selfplay_league.play.inspection import inspect_game
from selfplay_league.training.learner import Learner
from tests.league.training.test_part import QUICK, train
from tests.support.games import Nested, open_ours
from tests.support.networks import new_learner

SOURCE = "from selfplay_league.plugins import Plugin\nplugin = Plugin()\nplugin.reward(abs)\n"


@pytest.fixture
def plugin():
    return Plugin()


@pytest.fixture
def cartpole(plugin):
    return open_game("gymnasium:CartPole-v1", plugin=plugin)


def test_a_plugin_loads_from_a_file_a_module_or_an_entry_point(tmp_path, monkeypatch):
    (tmp_path / "lab_things.py").write_text(SOURCE)
    (info := tmp_path / "lab-1.dist-info").mkdir()
    (info / "METADATA").write_text("Name: lab\nVersion: 1\n")
    (info / "entry_points.txt").write_text("[selfplay.plugins]\nlab = lab_things:plugin\n")
    monkeypatch.syspath_prepend(tmp_path)
    sources = [str(tmp_path / "lab_things.py"), "lab_things", "lab"]
    assert [plugin_name(source) for source in sources] == ["lab_things", "lab_things", "lab"]
    assert [load_plugin(source).find("reward", "abs") for source in sources] == [abs] * 3


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("import nowhere", r"No module named 'nowhere' \(in <module>, mine.py:1\)"),
        ("def broken(:", "SyntaxError"),
        ("x = 1", r"needs the line `plugin = Plugin\(\)`"),
    ],
)
def test_a_plugin_that_does_not_load_says_why(tmp_path, text, cause):
    (tmp_path / "mine.py").write_text(text)
    with pytest.raises(BadInput, match=cause):
        load_plugin(str(tmp_path / "mine.py"))


def test_a_plain_module_trains_with_its_buffers_and_tied_weights(plugin, cartpole):
    @plugin.network
    class Odd(nn.Module):
        def __init__(self, shapes, width):
            super().__init__()
            self.first = nn.Linear(shapes["observation"][0], width)
            self.norm, self.drop = nn.BatchNorm1d(width), nn.Dropout(0.1)
            self.second = self.third = nn.Linear(width, width)
            self.register_buffer("gain", torch.tensor(2.0), persistent=False)

        def forward(self, leaves):
            hidden = self.drop(self.norm(self.first(leaves["observation"])))
            return self.third(self.second(hidden).relu()) * self.gain

    learner = new_learner(cartpole, module="Odd", options={"width": 5})
    train(cartpole, learner, Budget(steps=1000))
    resumed = Learner.from_bytes(learner.to_bytes(), plugin=plugin)
    snapshot, _ = read_checkpoint(write_checkpoint(learner.network, "cartpole"), plugin)
    assert resumed.to_bytes() == learner.to_bytes()
    assert snapshot.body.norm.num_batches_tracked > 0
    fixtures = [Fixture((1,), seed) for seed in range(5)]
    assert evaluate(cartpole, {1: snapshot}, fixtures) == evaluate(
        cartpole, {1: learner.network}, fixtures
    )


def test_a_network_that_returns_the_wrong_thing_is_named(plugin, cartpole):
    @plugin.network
    class Unflattened(nn.Module):
        def __init__(self, shapes):
            super().__init__()

        def forward(self, leaves):
            return leaves["observation"][:, None]

    with pytest.raises(GameFault, match=r"'Unflattened'.* \[2, features\], not \[2, 1, 4\]"):
        new_learner(cartpole, module="Unflattened")


def test_a_network_is_tried_on_one_row_too_and_named_if_it_fails_later(plugin, cartpole):
    @plugin.network
    class Fussy(nn.Module):
        def __init__(self, shapes, squeeze):
            super().__init__()
            self.squeeze = squeeze

        def forward(self, leaves):
            assert not self.training
            return leaves["observation"].squeeze() if self.squeeze else leaves["observation"]

    with pytest.raises(GameFault, match=r"\[1, features\], not \[4\]"):
        new_learner(cartpole, module="Fussy", options={"squeeze": True})
    learner = new_learner(cartpole, module="Fussy", options={"squeeze": False})
    with pytest.raises(GameFault, match=r"the network 'Fussy': AssertionError.*test_plugins\.py"):
        train(cartpole, learner, Budget(steps=500))


def test_shaping_sees_the_observation_that_ended_the_match(plugin, cartpole):
    angles = []

    @plugin.reward
    def watch(step):
        angles.extend([abs(step.observation[2])] * step.ended)
        return step.reward

    train(
        cartpole,
        new_learner(cartpole),
        Budget(matches=5),
        settings={"training": {"reward": "watch"}},
    )
    assert [angle > 0.2094 for angle in angles] == [True] * 5  # where the pole has fallen


def test_shaping_can_follow_a_seat_through_its_own_match_among_many(plugin, cartpole):
    steps = {}

    @plugin.reward
    def watch(step):
        step.memory["count"] = step.memory.get("count", 0) + 1
        steps.setdefault(step.match, []).append((step, step.memory["count"]))
        return step.reward

    for _ in range(2):
        settings = {"training": {"reward": "watch", "copies": 4}}
        train(cartpole, new_learner(cartpole), Budget(matches=10), settings=settings)
    assert len(steps) == 20
    for own in steps.values():
        assert [count for _, count in own] == list(range(1, len(own) + 1))
        assert [step.ended for step, _ in own] == [False] * (len(own) - 1) + [True]
        for step, _ in own:
            position, speed = step.previous[:2]
            assert step.observation[0] == pytest.approx(position + 0.02 * speed, abs=1e-6)


def test_shaping_changes_what_is_learned_but_not_what_is_reported(plugin, cartpole):
    @plugin.reward
    def fall(step):
        assert (step.seat, step.observation.shape, step.reward) == ("player", (4,), 1)
        return 0 if step.ended else -1

    settings = QUICK | {"training": {"reward": "fall"}}
    part = train(cartpole, new_learner(cartpole), Budget(steps=5000), settings=settings)
    assert 8 <= part.progress.mean_return < 13  # random play lasts about 22


def test_an_algorithm_takes_the_place_of_ppo_and_its_numbers_are_kept(plugin, cartpole):
    @plugin.algorithm
    def idle(network, optimiser, batch, settings, generator):
        return {"rows": len(batch.actions)}

    learner = new_learner(cartpole)
    before = learner.network.actor.weight.clone()
    part = train(
        cartpole, learner, Budget(steps=1000), settings=QUICK | {"training": {"algorithm": "idle"}}
    )
    assert torch.equal(learner.network.actor.weight, before)
    assert part.measurements[0].values["rows"] >= 256


@pytest.mark.parametrize(
    ("kind", "body", "cause"),
    [
        (
            "reward",
            lambda *_: float("nan"),
            "for seat 'player': what it returns should be a finite",
        ),
        ("reward", lambda *_: {}["x"], "KeyError: 'x'"),
        ("algorithm", lambda *_: [1], "should return a dict"),
    ],
)
def test_a_training_hook_that_misbehaves_is_named(plugin, cartpole, kind, body, cause):
    body.__name__ = "hook"
    getattr(plugin, kind)(body)
    with pytest.raises(GameFault, match=f"the {kind} 'hook'.*{cause}"):
        train(
            cartpole,
            new_learner(cartpole),
            Budget(steps=500),
            settings={"training": {kind: "hook"}},
        )


def test_a_bot_joins_only_its_role():
    assert [role.bots for role in open_ours("Relay").spec.roles] == [
        ("random", "highest"),
        ("random",),
    ]


def test_a_bot_cannot_take_the_random_bots_name(plugin):
    with pytest.raises(BadInput, match="every league has a bot called 'random'"):

        @plugin.bot()
        def random(observation, legal, rng): ...


def test_a_bot_speaks_the_games_own_terms_and_must_act_legally(plugin):
    plugin.game(Nested)

    @plugin.bot
    def steady(observation, legal, rng):
        assert observation["pair"][0] in (-1, 0, 1)
        return {"aim": [3, rng.random()], "keys": ([0, 1], 7), "pick": [1, 2]}

    @plugin.bot()
    def cheat(observation, legal, rng):
        return steady(observation, legal, rng) | {"keys": ([0, 1], 6)}

    game = open_game("plugin:Nested", plugin=plugin)
    assert evaluate(game, {1: "steady"}, [Fixture((1,), 0)])[0].returns == [2 * (3 + 7)]
    with pytest.raises(
        GameFault, match=r"the bot 'cheat' in seat 'player': its action .* not legal"
    ):
        inspect_game(game, matches=2, copies=1)
