"""Margins are wide, and the time is the submission's own, so a busy machine changes nothing."""

import os
import subprocess
import sys
from contextlib import ExitStack

import numpy as np
import pytest

from selfplay_league.core.settings import SubmissionSettings
from selfplay_league.policies.confined.time_bank import available
from tests.support.submissions import acting, confined, turn_of

# Each row takes as many seconds as its cue says.
COMPUTES = """
    import time
    end = time.process_time() + cues.sum()
    while time.process_time() < end:
        pass
    return [0] * len(cues)
"""
SLEEPS = """
    import time
    for _ in range(int(100 * cues.sum())):
        print("asleep")
        time.sleep(0.01)
    return [0] * len(cues)
"""


def opening(cues, **places):
    return turn_of(cues, memory=np.zeros((len(cues), 2)), **places)


@pytest.mark.parametrize("body", [COMPUTES, SLEEPS], ids=["computing", "sleeping"])
def test_a_slow_match_forfeits_alone_and_costs_the_others_no_memory(body):
    with confined(acting(body, memory_size=1), bank_seconds=0.3) as policy:
        first = policy.act(opening([0, 1.5, 0]))
        assert list(first.forfeits) == [1]
        assert "time bank, of 0.3 s" in first.forfeits[1]
        again = policy.act(turn_of([0, 0], copies=[0, 2], memory=first.memory[[0, 2]]))
        assert not again.forfeits


@pytest.mark.parametrize("matches", [1, 2])
def test_the_bank_runs_out_at_the_same_move_however_many_matches_are_batched(matches):
    fixed_cost = COMPUTES.replace("cues.sum()", "0.1")  # which a batch would spread thin
    with confined(acting(fixed_cost), bank_seconds=0.28, increment_seconds=0) as policy:
        memory = np.zeros((matches, 2))
        forfeits = []
        for _ in range(3):
            choice = policy.act(turn_of([0] * matches, memory=memory))
            memory = choice.memory
            forfeits.append(len(choice.forfeits))
        assert forfeits == [0, 0, matches]
        assert not policy.act(opening([0])).forfeits  # a new match has a new bank


def test_waiting_for_a_core_is_not_charged():
    core = {min(os.sched_getaffinity(0))}
    spin = [sys.executable, "-c", "while True: pass"]
    limits = {"bank_seconds": 0.25, "step_seconds": 0.25}
    with confined(acting(COMPUTES), **limits) as policy, ExitStack() as rivals:
        os.sched_setaffinity(policy._process.pid, core)
        for _ in range(4):  # so that its tenth of a second takes half a second by the clock
            rival = rivals.enter_context(subprocess.Popen(spin, start_new_session=True))
            rivals.callback(rival.kill)
            os.sched_setaffinity(rival.pid, core)
        assert not policy.act(opening([0.1])).forfeits


def test_one_that_sleeps_for_ever_is_ended_by_its_step_limit():
    hangs = "import time\ntime.sleep(1e6)"
    with confined(acting(hangs), bank_seconds=100, step_seconds=0.2) as policy:
        assert "longer than its limit of 0.2 s" in policy.act(opening([0])).forfeits[0]
        assert policy.activity.seconds >= 0.2


def test_seats_that_decide_together_pool_their_banks_and_keep_those_of_the_dead():
    limits = SubmissionSettings(bank_seconds=10, increment_seconds=0.5)
    assert available(limits, np.zeros(4), np.ones(4, bool)) == 42
    assert available(limits, np.float32([30]), np.array([False])) == 30.5
    assert available(limits, np.float32([30, 0]), np.array([False, True])) == 41


def test_a_submission_is_told_its_time_and_what_it_printed_is_kept_plain_and_short():
    body = "print('x' * 9000, '\\x1b[2J', turn.seconds_left)\nreturn [0] * len(cues)"
    with confined(acting(body), bank_seconds=3, increment_seconds=0.5) as policy:
        policy.act(opening([0, 0], copies=[0, 0], seats=[0, 1]))
    assert policy.activity.printed.endswith("[2J 7.0")
    assert "\x1b" not in policy.activity.printed
    assert len(policy.activity.printed) <= 4000
    with confined(acting(body)) as policy:
        policy.act(turn_of([0]))
    assert policy.activity.printed.endswith("inf")
