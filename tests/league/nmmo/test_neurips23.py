import math
import pickle
import tempfile
import textwrap

import numpy as np
import pytest
import torch

from selfplay_league.checkpoints.submission import Submission, read_submission
from selfplay_league.core.errors import BadInput
from selfplay_league.core.settings import SubmissionSettings
from selfplay_league.core.spec import Actions, Leaf
from selfplay_league.games.game import open_game
from selfplay_league.matchmaking.lineups import Fixture
from selfplay_league.nmmo.networks.starter_kit import HEADS
from selfplay_league.play.evaluation import evaluate
from selfplay_league.play.rehearsal import rehearse
from selfplay_league.play.seating import Confined
from selfplay_league.policies.confined.policy import ConfinedPolicy
from tests.support.nmmo import KIT_REFERENCE, reference_weights
from tests.support.servers import ROOT
from tests.support.submissions import confined, role_of, turn_of

CHOICES = (3, 101, 1025, 13, 13, 101, 99, 101, 5, 13, 99, 13)
SHAPES = {
    "AgentId": (),
    "CurrentTick": (),
    "Entity": (100, 31),
    "Inventory": (12, 16),
    "Market": (1024, 16),
    "Task": (4096,),
    "Tile": (225, 3),
}
LEAVES = {n: Leaf(shape=s, dtype="float16" if n == "Task" else "int16") for n, s in SHAPES.items()}
ROLE = role_of(LEAVES, Actions(choices=CHOICES, labels=tuple(HEADS)), seats=128)
KIT = (ROOT / "tests/support/competition_entry.py").read_text()
RULES = open_game("nmmo:small").adapter.action_rules
PRICE, MOVE = 6, 8


def turn_from(flat, **more):
    legal, *parts = np.split(flat, np.cumsum([1586, *map(math.prod, SHAPES.values())])[:-1], axis=1)
    observation = {
        name: part.reshape(-1, *leaf.shape).astype(leaf.dtype)
        for (name, leaf), part in zip(LEAVES.items(), parts, strict=True)
    }
    return turn_of(observation, role=ROLE, legal=legal > 0, **more)


def test_the_starter_kit_gives_its_own_logits_and_replays(monkeypatch, tmp_path):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    telling = """
        def tell(module, inputs, outputs):
            if isinstance(module, Kit):
                torch.cat([*outputs[0], outputs[1]], dim=1).numpy().tofile("outputs")
        nn.modules.module.register_module_forward_hook(tell)
    """
    entry = {"policy_src": KIT + textwrap.dedent(telling), "state_dict": reference_weights()}
    with np.load(KIT_REFERENCE) as file:
        reference = dict(file)
    turn = turn_from(reference["observation"], copies=[0] * 8, seats=range(8))
    with ConfinedPolicy(
        read_submission(pickle.dumps(entry)), ROLE, SubmissionSettings(), RULES
    ) as policy:
        choice = policy.act(turn)
        assert not choice.forfeits
        outputs = np.fromfile(*tmp_path.glob("*/outputs"), np.float32).reshape(8, -1)
        assert (policy.act(turn).actions == choice.actions).all()
        other = turn_from(reference["observation"], copies=[0] * 8, seats=range(8), seed=1)
        assert (policy.act(other).actions != choice.actions).any()
    np.testing.assert_allclose(outputs[:, :-1], reference["logits"], rtol=1e-4, atol=1e-3)
    np.testing.assert_allclose(outputs[:, -1], reference["value"], rtol=1e-4, atol=1e-3)
    taken = choice.actions.astype(int) + np.cumsum([0, *CHOICES[:-1]])
    assert np.take_along_axis(turn.legal, taken, axis=1).all()


# Each names its count of steps as the price, and its batch's size as the direction.
COUNTER = """
    import nmmo, pufferlib, torch
    from pufferlib.frameworks import cleanrl
    torch.set_num_threads(4)

    class Counter(pufferlib.models.Policy):
        steps = None
        def encode_observations(self, flat):
            assert flat[0, 1587] != 13, "an unlucky tick"
            return torch.zeros(len(flat), 1, device="cuda:0").cuda().to(torch.device("cuda")), flat
        def decode_actions(self, hidden, flat):
            heads = [torch.zeros(len(hidden), n) for n in self.action_space.nvec]
            heads[6][range(len(hidden)), self.count(hidden, flat).round().long()] = 1e9
            heads[8][:, len(hidden)] = 1e9
            return heads, None

    class InItsCell(Counter):
        def count(self, hidden, flat):
            return hidden[:, 0].atanh() * 100

    class ByRow(Counter):
        def count(self, hidden, flat):
            if flat[0, 1587] == 7:
                return hidden[:, 0]
            self.steps = flat[:, 1586] + (0 if self.steps is None else self.steps)
            return self.steps

    env = pufferlib.emulation.PettingZooPufferEnv(nmmo.Env(nmmo.config.Default()))
"""


def step(policy, seats, memory=0, copy=0, tick=0):
    """Each seat's id is its number plus one, and no option is marked as legal."""
    flat = np.zeros((len(seats), 26_035))
    flat[:, 1586], flat[:, 1587] = np.add(seats, 1), tick
    rows = len(seats)
    return policy.act(turn_from(flat, copies=[copy] * rows, seats=seats, memory=[[memory]] * rows))


def test_a_recurrent_entry_keeps_each_seats_state_for_one_match():
    making = """
    def make_policy():
        wrapped = pufferlib.models.RecurrentWrapper(env, InItsCell(env), 1, 1)
        return cleanrl.RecurrentPolicy(wrapped).cuda()
    """
    cell = {"weight_ih_l0": [[0.0]] * 4, "weight_hh_l0": [[0.0]] * 4, "bias_hh_l0": [0.0] * 4}
    cell["bias_ih_l0"] = [30, 30, 0.01, 30]  # open gates, so the cell gains 0.01 a step
    tensors = {f"policy.recurrent.{name}": torch.tensor(value) for name, value in cell.items()}
    with confined(COUNTER + making, ROLE, tensors, "neurips23", RULES) as policy:
        [mark], _ = step(policy, [3, 5]).memory
        step(policy, [5], mark)
        assert step(policy, [5], copy=1).actions[:, PRICE].tolist() == [1]
        assert step(policy, [3, 5], mark).actions[:, PRICE].tolist() == [2, 3]
        assert step(policy, [3, 5]).actions[:, PRICE].tolist() == [1, 1]


@pytest.fixture(scope="module")
def by_row():
    making = "    def make_policy(): return cleanrl.Policy(ByRow(env))"
    with confined(COUNTER + making, ROLE, form="neurips23", rules=RULES) as policy:
        yield policy


def test_an_entry_that_keeps_state_by_row_has_its_rows_kept(by_row):
    mark = step(by_row, [0, 1, 2]).memory[0, 0]
    assert step(by_row, [4], copy=1).actions[:, PRICE].tolist() == [5]
    assert step(by_row, [0, 2], mark).actions[:, [PRICE, MOVE]].tolist() == [[2, 3], [6, 3]]
    assert step(by_row, [0, 1]).actions[:, PRICE].tolist() == [1, 2]


def test_an_entry_that_keeps_nothing_is_spared_the_dead(by_row):
    mark = step(by_row, [0, 1, 2], tick=7).memory[0, 0]
    assert step(by_row, [0, 2], mark, tick=7).actions[:, MOVE].tolist() == [2, 2]


def test_a_masked_action_is_left_to_the_game_and_a_forfeit_does_nothing(by_row):
    assert not step(by_row, [0]).forfeits
    choice = step(by_row, [0], tick=13)
    assert "AssertionError: an unlucky tick" in choice.forfeits[0]
    assert choice.actions.tolist() == [[0, 100, 1024, 12, 12, 100, 0, 100, 4, 12, 0, 12]]


def test_an_entry_is_refused_in_another_game():
    game = open_game("openspiel:tic_tac_toe")
    entry = Confined(Submission("neurips23", KIT, {}), game.spec.role(), SubmissionSettings())
    with pytest.raises(BadInput, match="Neural MMO competition's form"):
        evaluate(game, {1: entry}, [Fixture((1, 1), 0)])


def test_an_entry_that_lacks_a_layers_weights_is_refused():
    with (
        pytest.raises(BadInput, match=r"Missing key.*policy\.tile_encoder"),
        confined(KIT, ROLE, form="neurips23", rules=RULES),
    ):
        pass


def test_the_real_game_takes_an_entry_that_ignores_its_masks():
    source = """
        import nmmo, pufferlib, torch
        from nmmo.core.tile import TileState
        from nmmo.entity.entity import EntityState
        from nmmo.systems.item import ItemState

        class Careless(pufferlib.models.Policy):
            def encode_observations(self, flat):
                seen = env.unpack_batched_obs(flat)
                ids = seen["Entity"][:, :, EntityState.State.attr_name_to_col["id"]]
                assert (ids == seen["AgentId"]).any(dim=1).all() and flat.shape[1] == 26035
                return flat, None
            def decode_actions(self, flat, _):
                return [torch.zeros(len(flat), n) for n in self.action_space.nvec], None

        env = pufferlib.emulation.PettingZooPufferEnv(nmmo.Env(nmmo.config.Default()))
        def make_policy():
            assert [t.State.attr_name_to_col for t in (TileState, EntityState, ItemState)] == REAL
            return pufferlib.frameworks.cleanrl.Policy(Careless(env))
    """
    game = open_game("nmmo:small", {"HORIZON": 4, "MAP_N": 1})
    assert game.spec.role().actions == ROLE.actions
    from nmmo.core.tile import TileState
    from nmmo.entity.entity import EntityState
    from nmmo.systems.item import ItemState

    real = [table.State.attr_name_to_col for table in (TileState, EntityState, ItemState)]
    entry = Submission("neurips23", f"REAL = {real}{textwrap.dedent(source)}", {})
    played = rehearse(game, game.spec.role(), entry, SubmissionSettings(bank_seconds=10), matches=2)
    assert played.forfeits == []
    # As in a trial, it has each seat in one of the two matches.
    assert played.activity.decisions == 4 * game.spec.seats
