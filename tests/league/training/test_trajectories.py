import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from selfplay_league.core.turns import Choice, Turn
from selfplay_league.training.trajectories import Trajectories

GAMMA, LAMBDA = 0.9, 0.7


def decide(trajectories, seat, value, label=0):
    one = np.zeros(1, np.intp)
    turn = Turn(
        None,
        one,
        one + seat,
        {"label": np.array([label])},
        np.ones((1, 2), bool),
        None,
        np.zeros((1, 0)),
    )
    trajectories.decide(turn, Choice(one, np.zeros(1), np.array([value])))


def end(trajectories, seat, final_value=None):
    values = None if final_value is None else np.array([final_value])
    if trajectories.playing[0, seat]:
        trajectories.end(np.array([0]), np.array([seat]), values)
    if not trajectories.playing.any():
        trajectories.finish(np.array([True]))


def textbook_advantages(rewards, values, final_value):
    following = [*values[1:], final_value]
    deltas = [r + GAMMA * n - v for r, v, n in zip(rewards, values, following, strict=True)]
    return [
        sum((GAMMA * LAMBDA) ** k * delta for k, delta in enumerate(deltas[t:]))
        for t in range(len(deltas))
    ]


def new(gamma=GAMMA):
    return Trajectories(copies=1, seats=2, batch=64, gamma=gamma)


def test_a_loss_is_credited_to_the_losers_latest_decision():
    trajectories = new()
    for seat in (0, 1, 0):
        decide(trajectories, seat, 0.0)
    trajectories.reward(np.array([[1, -1]], np.float32))
    end(trajectories, 0)
    end(trajectories, 1)
    assert trajectories.take(0).returns.tolist() == [0, -1, 1]


@pytest.mark.parametrize(("final_value", "expected"), [(None, 1), (2.0, 1 + GAMMA * 2)])
def test_truncation_bootstraps_and_termination_does_not(final_value, expected):
    trajectories = new()
    decide(trajectories, 0, 0.5)
    trajectories.reward(np.array([[1, 0]], np.float32))
    end(trajectories, 0, final_value)
    decide(trajectories, 0, 100.0)  # the next match, which must not leak back
    assert trajectories.take(LAMBDA).returns.tolist() == pytest.approx([expected])


def test_an_open_decision_waits_for_the_next_batch_with_its_rewards():
    trajectories = new()
    decide(trajectories, 1, 0.0, label=1)
    decide(trajectories, 1, 3.0, label=2)
    trajectories.reward(np.array([[0, 2]], np.float32))
    first = trajectories.take(LAMBDA)
    trajectories.reward(np.array([[0, 5]], np.float32))
    end(trajectories, 1)
    second = trajectories.take(LAMBDA)
    assert (first.observation["label"], first.returns) == ([1], pytest.approx([GAMMA * 3]))
    assert (second.observation["label"], second.returns) == ([2], pytest.approx([7]))


small = st.floats(-5, 5, width=32)


@given(st.lists(st.tuples(st.integers(0, 1), small, small, small), min_size=1, max_size=30))
def test_advantages_match_the_textbook_for_interleaved_seats(steps):
    trajectories, rows = new(), {0: [], 1: []}
    for row, (seat, value, *rewards) in enumerate(steps):
        decide(trajectories, seat, value)
        trajectories.reward(np.array([rewards], np.float32))
        rows[seat].append([row, value, 0.0])
        for paid, reward in enumerate(rewards):
            if rows[paid]:
                rows[paid][-1][2] += reward
    end(trajectories, 0)
    end(trajectories, 1, 1.5)
    advantages = trajectories.take(LAMBDA).advantages
    for seat, final_value in ((0, 0), (1, 1.5)):
        if rows[seat]:
            numbers, values, rewards = zip(*rows[seat], strict=True)
            expected = textbook_advantages(rewards, values, final_value)
            assert advantages[list(numbers)].tolist() == pytest.approx(expected, abs=1e-3)


def test_a_seat_that_has_died_is_still_credited_until_the_match_is_over():
    trajectories = new()
    decide(trajectories, 0, 0.0)
    decide(trajectories, 1, 0.0)
    end(trajectories, 0)
    trajectories.reward(np.array([[10, 1]], np.float32))
    end(trajectories, 1)
    assert trajectories.take(LAMBDA).returns.tolist() == [10, 1]


def test_sequences_follow_one_seat_and_never_cross_the_end_of_its_play():
    trajectories = new()
    for label, seat in enumerate([0, 1, 0, 1, 0, 0]):
        decide(trajectories, seat, 0.0, label)
    end(trajectories, 0)
    for label in (6, 7):
        decide(trajectories, 0, 0.0, label)
    batch = trajectories.take(LAMBDA, sequence=3)
    labels = [batch.observation["label"][row[row >= 0]].tolist() for row in batch.sequences]
    assert labels == [[0, 2, 4], [1], [5], [6]]  # 3 and 7 are still open


def labels_by_sequence(batch):
    return [batch.observation["label"][row[row >= 0]].tolist() for row in batch.sequences]


def test_a_closed_decision_counts_for_the_reward_scale_only_when_it_is_taken():
    trajectories = Trajectories(copies=1, seats=2, batch=64, gamma=0, horizon=3)
    for reward in range(6):
        decide(trajectories, 0, 0.0)
        trajectories.reward(np.array([[reward, 0]], np.float32))
    assert trajectories.discounted_rewards().tolist() == [0, 1, 2, 5]  # the last is open
    trajectories.take(LAMBDA)
    assert trajectories.discounted_rewards(early=True).tolist() == [3, 4, 5]


def test_decisions_wait_for_their_fragment_unless_they_are_taken_early():
    trajectories = Trajectories(copies=1, seats=2, batch=64, gamma=GAMMA, horizon=3)
    for label, seat in enumerate([0, 1, 0, 1, 0]):
        decide(trajectories, seat, 0.0, label)
    assert (trajectories.closed, trajectories.ready) == (3, 0)
    decide(trajectories, 0, 0.0, 5)
    assert labels_by_sequence(trajectories.take(LAMBDA, sequence=3)) == [[0, 2, 4]]
    for label, seat in [(6, 1), (7, 0), (8, 1)]:
        decide(trajectories, seat, 0.0, label)
    assert labels_by_sequence(trajectories.take(LAMBDA, sequence=3)) == [[1, 3, 6]]
    assert labels_by_sequence(trajectories.take(LAMBDA, sequence=3, early=True)) == [[5]]


@given(
    st.lists(st.tuples(st.integers(0, 1), small, small), min_size=1, max_size=40),
    st.integers(1, 6),
    st.integers(1, 4),
)
def test_every_decision_is_taken_once_and_looks_to_its_fragments_end(steps, horizon, batch):
    trajectories = Trajectories(copies=1, seats=2, batch=batch, gamma=GAMMA, horizon=horizon)
    chains, expected, found = {0: [], 1: []}, {}, []

    def take(over):
        for chain in filter(None, chains.values()):
            labels, values, rewards = zip(*chain, strict=True)
            if over:
                advantages = textbook_advantages(rewards, values, 0)
            elif ready := (len(chain) - 1) // horizon * horizon:
                advantages = textbook_advantages(rewards[:-1], values[:-1], values[-1])[:ready]
            else:
                continue
            for label, advantage in zip(labels, advantages, strict=False):
                expected.setdefault(label, advantage)
        taken = trajectories.take(LAMBDA)
        found.extend(zip(taken.observation["label"].tolist(), taken.advantages, strict=True))

    for label, (seat, value, reward) in enumerate(steps):
        decide(trajectories, seat, value, label)
        trajectories.reward(np.eye(2, dtype=np.float32)[[seat]] * reward)
        chains[seat].append((label, value, reward))
        if trajectories.ready >= batch:
            take(over=False)
    trajectories.finish(np.array([True]))
    take(over=True)
    assert sorted(label for label, _ in found) == list(range(len(steps)))
    assert dict(found) == pytest.approx(expected, abs=1e-3)
