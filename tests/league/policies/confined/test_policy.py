import numpy as np
import psutil
import pytest
import torch
from hypothesis import given
from hypothesis.extra import numpy as strategies

from selfplay_league.core.errors import BadInput
from selfplay_league.core.spec import Actions, Leaf
from selfplay_league.policies.confined import policy as module
from selfplay_league.policies.confined.arrays import pack, unpack
from selfplay_league.policies.confined.reasons import REASON_CHARACTERS
from tests.support.submissions import acting, confined, role_of, turn_of

COUNTING = """
    if 9 in cues: os._exit(3)
    turn.memory += 1
    assert 8 not in cues
    return turn.memory
"""


def chosen(choice):
    return choice.actions[:, 0].tolist()


@given(
    strategies.arrays(strategies.floating_dtypes(), strategies.array_shapes(min_dims=0, min_side=0))
)
def test_arrays_cross_the_pipe_unchanged(array):
    [back] = unpack(*pack({"array": array.T})).values()
    assert (back.dtype, back.shape, back.tobytes()) == (
        array.dtype,
        array.T.shape,
        array.T.tobytes(),
    )


def test_padding_does_not_cross_the_pipe():
    market = np.zeros((8, 1024, 16), np.int16)
    market[3, :4] = -1
    assert len(pack({"market": market})[1]) == market[:, :4].nbytes


def test_it_gets_its_role_and_weights_and_may_print():
    source = """
        import sys
        def make_policy(role, weights):
            assert (role.shapes, role.choices, role.ranges) == ({"cue": ()}, (3,), ((-1, None),))
            assert sys.stdin.read() == "" and "torch" not in sys.modules
            def act(turn):
                print("chatter " * 100_000)
                return [[2, cue * weights["scale"]] for cue in turn.observation["cue"]]
            return act
    """
    role = role_of({"cue": Leaf(shape=())}, Actions(choices=(3,), ranges=((-1, None),)))
    with confined(source, role, {"scale": torch.tensor(0.5, dtype=torch.bfloat16)}) as policy:
        choice = policy.act(turn_of([1, 3, np.nan], role=role))
    assert choice.actions.tolist() == [[2, 0.5], [2, 1.5], [0, 0]]
    assert choice.forfeits == {2: "it gave nan in column 1 of its action"}


def test_memory_is_kept_by_copy_and_seat_and_cleared_when_a_match_begins():
    with confined(acting(COUNTING, memory_size=1)) as policy:
        first = policy.act(turn_of([0, 0, 0], copies=[0, 0, 1], seats=[0, 1, 0]))
        policy.act(turn_of([0], copies=[0], seats=[1], memory=first.memory[1:2]))
        memory = [first.memory[2], first.memory[1], [0]]
        third = policy.act(turn_of([0, 0, 0], copies=[1, 0, 0], seats=[0, 1, 0], memory=memory))
    assert chosen(third) == [2, 3, 1]


def test_an_exception_costs_only_its_own_match_and_names_the_line():
    with confined(acting(COUNTING, memory_size=1)) as policy:
        choice = policy.act(turn_of([0, 8, 0, 0], copies=[0, 1, 1, 2], seats=[0, 0, 1, 0]))
    assert chosen(choice) == [1, 0, 0, 1]
    assert choice.forfeits.keys() == {1, 2}
    assert choice.forfeits[1].splitlines() == [
        'File "submission.py", line 8, in act',
        "  assert 8 not in turn.observation['cue']",
        "AssertionError",
    ]


def test_an_illegal_action_costs_only_its_own_seat():
    legal = np.tile(np.arange(10) >= 2, (6, 1))
    with confined(acting("return cues")) as policy:
        choice = policy.act(turn_of([5, 1, 10, -1, 2.5, np.inf], legal=legal))
    assert chosen(choice) == [5, 2, 2, 2, 2, 2]
    assert choice.forfeits.keys() == {1, 2, 3, 4, 5}
    assert choice.forfeits[1] == "it gave 1 for choice 0, which was not legal then"
    assert choice.forfeits[4] == "it gave 2.5 for choice 0, which is not one of 0 to 9"


def test_a_wrong_answer_is_explained_in_bounded_plain_text():
    answers = {
        "None": "should return an array of numbers, not None",
        "[[1, 2]]": "actions of the shape [1, 2], not [1, 1]",
        "turn.sample(np.full((1, 10), np.nan))": "NaN or infinite",
        "__import__('sys').exit('\\x1b[2J\\0\\ud800' + 'long' * 10**6)": "SystemExit",
    }
    with confined(acting(f"return eval({list(answers)}[int(cues[0])])")) as policy:
        for cue, expected in enumerate(answers.values()):
            [reason] = policy.act(turn_of([cue])).forfeits.values()
            assert expected in reason
            assert len(reason) <= REASON_CHARACTERS
            assert reason.replace("\n", "").isprintable()


# Descriptor 4 is the child's end of the pipe for replies.
@pytest.mark.parametrize(
    ("body", "reason"),
    [
        ("os._exit(3)", "it exited with 3"),
        ("os.abort()", "it crashed (Aborted), at line 7 of its source: os.abort()"),
        ("os.write(4, b'\\xff' * 16); os.read(3, 1)", "makes no sense"),
        ("os.write(4, bytes([2] + [0] * 15) + b'{}'); os.read(3, 1)", "makes no sense"),
        ("os.write(4, bytes([2] + [0] * 15) + b'\\x80.'); os.read(3, 1)", "makes no sense"),
    ],
)
def test_a_child_that_dies_or_babbles_forfeits_and_is_restarted(body, reason):
    with confined(acting(f"if not cues[0]: return [4]\n{body}")) as policy:
        assert reason in policy.act(turn_of([1])).forfeits[0]
        later = policy.act(turn_of([0]))
    assert (chosen(later), later.forfeits) == ([4], {})


def test_what_it_printed_before_it_died_is_kept_apart_from_the_reason():
    with confined(acting("print('farewell'); os._exit(3)")) as policy:
        assert policy.act(turn_of([0])).forfeits == {0: "it exited with 3"}
    assert policy.activity.printed == "farewell"


def test_a_stall_forfeits_and_leaves_no_process():
    before = psutil.Process().children()
    body = "os.write(4, b'half a reply')\nwhile True: pass"
    with confined(acting(body), step_seconds=0.5) as policy:
        [reason] = policy.act(turn_of([0])).forfeits.values()
        assert psutil.Process().children() == before
    assert (
        reason
        == "it took longer than its limit of 0.5 s, at line 7 of its source: while True: pass"
    )


@pytest.mark.parametrize("memory_size", [0, 1])
def test_a_death_reaches_other_matches_only_if_it_took_their_memory(memory_size):
    with confined(acting("if 9 in cues: os._exit(3)\nreturn cues", memory_size)) as policy:
        first = policy.act(turn_of([1]))
        policy.act(turn_of([9], copies=[1]))
        choice = policy.act(turn_of([1, 1], memory=[first.memory[0], [0]]))
    lost = {0: "its memory was lost with its process, in another match: it exited with 3"}
    assert choice.forfeits == (lost if memory_size else {})


def test_restarts_run_out(monkeypatch):
    monkeypatch.setattr(module, "RESTARTS", 1)
    with confined(acting("os._exit(3)")) as policy:
        reasons = [policy.act(turn_of([0])).forfeits[0] for _ in range(3)]
    assert reasons[:2] == ["it exited with 3"] * 2
    assert reasons[2].startswith("it was given up")


def test_batches_hold_whole_matches_up_to_a_size(monkeypatch):
    monkeypatch.setattr(module, "BATCH_ROWS", 3)
    with confined(acting("return [len(cues)] * len(cues)")) as policy:
        choice = policy.act(turn_of([0] * 9, copies=[0, 1, 1, 2, 2, 3, 3, 3, 3]))
    assert chosen(choice) == [3, 3, 3, 2, 2, 4, 4, 4, 4]


def test_the_noise_decides_all_chance_but_is_not_shown():
    source = acting("""
        import random
        return [[random.random(), np.random.rand(), hash("text") % 999, turn.noise[0, 0]]]
    """)
    role = role_of({"cue": Leaf(shape=())}, Actions(ranges=((None, None),) * 4))
    turn, other = (turn_of([0], role=role, seed=seed) for seed in (1, 2))
    with confined(source, role) as policy, confined(source, role) as again:
        unlike, first = policy.act(other).actions[0], policy.act(turn).actions[0]
        assert again.act(turn).actions[0].tolist() == first.tolist()
    assert (first != unlike).tolist() == [True, True, False, True]
    assert first[3] != np.float32(turn.noise[0, 0])


def test_sampling_follows_the_logits_of_legal_options():
    legal = np.tile(np.arange(10) < 2, (2000, 1))
    with confined(acting("return turn.sample([np.log([1, 3] + [99] * 8)] * len(cues))")) as policy:
        choice = policy.act(turn_of([0] * 2000, legal=legal))
    assert not choice.forfeits
    assert np.mean(chosen(choice)) == pytest.approx(0.75, abs=0.04)


@pytest.mark.parametrize(
    ("source", "reason"),
    [
        ("def make_policy(:", r"line 1[\s\S]*SyntaxError"),
        ("x = 1", "defines no function `make_policy`"),
        ("def make_policy(role, weights): pass", "should return a function"),
        ("while True: pass", "took longer than its limit of 0.5 s"),
    ],
)
def test_failing_to_load_is_bad_input(source, reason):
    before = psutil.Process().children()
    seconds = 0.5 if "while" in source else 60
    with pytest.raises(BadInput, match=reason), confined(source, start_seconds=seconds):
        pass
    assert psutil.Process().children() == before
