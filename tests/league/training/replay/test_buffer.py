import numpy as np
import pytest

from selfplay_league.core.spec import Leaf
from selfplay_league.training.replay.buffer import Examples, ReplayBuffer
from selfplay_league.training.replay.packing import deal, pack

LEAVES = {"board": Leaf(shape=(2, 9)), "seat": Leaf(shape=(), dtype="int64")}


def examples(first, count, actions=5):
    """Each has its number as its value, and in one cell of a board that is otherwise bits."""
    rng = np.random.default_rng(first)
    numbers = np.arange(first, first + count)
    board = (rng.random((count, 2, 9)) < 0.5).astype(np.float32)
    board[:, 1, 4] = numbers + 0.1
    legal = rng.random((count, actions)) < 0.7
    legal[:, 0] = True
    policy = rng.random((count, actions), np.float32) ** 8 * legal
    policy /= policy.sum(axis=1, keepdims=True)
    return Examples({"board": board, "seat": numbers % 3}, legal, policy, numbers.astype("f"))


def filled(first, count, capacity=1000):
    buffer = ReplayBuffer(LEAVES, 5, capacity)
    buffer.add(examples(first, count))
    return buffer


def test_it_keeps_the_newest_and_a_late_value_for_a_lost_position_touches_no_other():
    buffer = ReplayBuffer(LEAVES, 5, 10)
    early = buffer.add(examples(0, 6))
    buffer.add(examples(6, 7))
    buffer.set_values(early, np.full(6, -1))
    assert buffer.columns()["value"].tolist() == [-1, -1, -1, *range(6, 13)]
    buffer.add(examples(13, 25))
    assert buffer.columns()["value"].tolist() == list(range(28, 38))


@pytest.mark.parametrize("actions", [5, 300])
def test_a_sample_has_whole_positions_and_policies_over_their_legal_actions(actions):
    given = examples(0, 40, actions)
    given.policy[7] = 0
    buffer = ReplayBuffer(LEAVES, actions, 100)
    buffer.add(given)
    drawn = buffer.sample(500, np.random.default_rng(0))
    rows = drawn.value.astype(int)
    assert set(rows) == set(range(40))
    assert (drawn.observation["board"] == given.observation["board"][rows]).all()
    assert (drawn.legal == given.legal[rows]).all()
    assert np.abs(drawn.policy - given.policy[rows]).max() < 0.02
    assert drawn.policy.sum(axis=1) == pytest.approx(1.0 * (rows != 7), abs=1e-3)
    assert not drawn.policy[~drawn.legal].any()


def test_large_positions_are_fewer():
    assert ReplayBuffer({"image": Leaf(shape=(2**20,))}, 5, 10**6).capacity == 127


def test_a_pack_gives_back_every_number_exactly_in_a_fraction_of_the_bytes():
    buffer = filled(0, 1000)
    buffer.set_values(np.array([3]), np.array([np.nan]))
    columns = buffer.columns()
    data = pack(columns, 10**6)
    assert len(data) < sum(column.nbytes for column in columns.values()) / 2
    for name, column in deal([data], 0, 1).items():
        np.testing.assert_array_equal(column, columns[name], strict=True)


def test_a_pack_that_is_too_large_keeps_the_newest():
    kept = deal([pack(filled(0, 1000).columns(), 4000)], 0, 1)["value"].tolist()
    assert 50 < len(kept) < 200
    assert kept == list(range(1000 - len(kept), 1000))


def test_an_empty_buffer_is_packed_too():
    assert len(deal([pack(ReplayBuffer(LEAVES, 5, 10).columns(), 4000)], 0, 1)["value"]) == 0


def test_packs_are_dealt_to_any_number_of_replicas_with_each_position_once_and_oldest_first():
    packs = [pack(filled(first, 30).columns(), 10**6) for first in (0, 100)]
    shares = [deal(packs, rank, 3)["value"].tolist() for rank in range(3)]
    assert sorted(np.concatenate(shares)) == [*range(30), *range(100, 130)]
    assert shares[1][:4] == [1, 101, 4, 104]
