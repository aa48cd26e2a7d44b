"""Submissions, and turns to show them without a game."""

import textwrap

import numpy as np

from selfplay_league.checkpoints.submission import Submission
from selfplay_league.core.settings import SubmissionSettings
from selfplay_league.core.spec import Actions, Leaf, RoleSpec
from selfplay_league.core.turns import ActionRules, Turn
from selfplay_league.policies.confined.policy import ConfinedPolicy


def role_of(leaves, actions, seats=2):
    return RoleSpec(
        name="player",
        leaves=leaves,
        encoding=tuple(leaves),
        actions=actions,
        seats=tuple(range(seats)),
        sides=tuple((seat,) for seat in range(seats)),
        competitive=True,
        bots=(),
    )


ROLE = role_of({"cue": Leaf(shape=())}, Actions(choices=(10,)))


def confined(source, role=ROLE, tensors=None, form="general", rules=None, **limits):
    submission = Submission(form, textwrap.dedent(source), tensors or {})
    return ConfinedPolicy(submission, role, SubmissionSettings(**limits), rules or ActionRules())


def acting(body, memory_size=0):
    """Source whose `act(turn)` has this body, from its line 6. `cues` is the observation."""
    return (
        "import os\nimport numpy as np\n"
        f"class Mine:\n    memory_size = {memory_size}\n"
        "    def act(self, turn):\n"
        f"{textwrap.indent(textwrap.dedent(body).strip(), ' ' * 8)}\n"
        "def make_policy(role, weights):\n    return Mine()\n"
    ).replace("cues", "turn.observation['cue']")


def turn_of(observation, *, role=ROLE, copies=None, seats=None, legal=None, memory=None, seed=0):
    """By default each row is the first decision of seat 0 in a match of its own."""
    if not isinstance(observation, dict):
        observation = {"cue": np.float32(observation)}
    rows = len(next(iter(observation.values())))
    return Turn(
        role=role,
        copies=np.arange(rows) if copies is None else np.array(copies),
        seats=np.zeros(rows, np.intp) if seats is None else np.array(seats),
        observation=observation,
        legal=np.ones((rows, sum(role.actions.choices)), bool) if legal is None else legal,
        noise=np.random.default_rng(seed).random((rows, role.actions.width)),
        memory=np.zeros((rows, 1), np.float32) if memory is None else np.float32(memory),
    )
