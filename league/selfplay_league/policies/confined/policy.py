"""A submission as a policy."""

import hashlib
import math
import re
import time
from collections.abc import Iterator
from typing import Any, Self

import numpy as np
import torch
from numpy.typing import NDArray

from selfplay_league.checkpoints.submission import Submission
from selfplay_league.core.errors import BadInput
from selfplay_league.core.hashing import uniform
from selfplay_league.core.libraries import SOURCE_FORMS
from selfplay_league.core.settings import SubmissionSettings
from selfplay_league.core.spec import RoleSpec
from selfplay_league.core.turns import ActionRules, Choice, Turn, idle_actions
from selfplay_league.policies.confined import time_bank
from selfplay_league.policies.confined.actions import illegal_rows
from selfplay_league.policies.confined.activity import PRINTED_CHARACTERS, Activity
from selfplay_league.policies.confined.arrays import pack
from selfplay_league.policies.confined.process import ConfinedProcess, Ended
from selfplay_league.policies.confined.reasons import last_words, plain

RESTARTS = 3
_IMPORTS_TORCH = re.compile(r"\bfrom[ \t]+torch\b|import[\w \t,.(\"']{0,200}\btorch\b")
BATCH_ROWS = 256

# The submission's memory stays in the child. These are the columns of a seat's memory here.
_CHILD = 0  # which child that was, counted from 1, so it is 0 exactly when the seat's match begins
_BALANCE = 1  # the seconds left in its time bank, if there is one

Rows = NDArray[np.intp]


class _Failed(Exception):
    """The submission gave no actions. The message is for its owner."""


class ConfinedPolicy:
    """Whatever the submission does, `act` gives an action for every row, and names the forfeits.

    Entering it starts the child, and raises `BadInput` if the submission does not load. That, and
    a restart, raise `Unavailable` if this machine cannot confine it.
    """

    def __init__(
        self,
        submission: Submission,
        role: RoleSpec,
        limits: SubmissionSettings,
        rules: ActionRules = ActionRules(),
        activity: Activity | None = None,
    ) -> None:
        self._has_bank = limits.bank_seconds > 0
        self.memory_size = 2 if self._has_bank else 1
        self.activity = activity or Activity()
        self._submission = submission
        self._role = role
        self._limits = limits
        self._rules = rules
        self._form = SOURCE_FORMS.get(submission.form)  # None for the general form
        self._process: ConfinedProcess | None = None
        self._starts = 0
        self._remembers = False
        self._last_end = ""
        self._printed_before = ""  # by the children before this one

    def __enter__(self) -> Self:
        try:
            self._running()
        except _Failed as failure:
            raise BadInput(str(failure)) from None
        return self

    def __exit__(self, *_: object) -> None:
        if self._process:
            self._close(self._process)

    def act(self, turn: Turn) -> Choice:
        actions = idle_actions(self._role.actions, self._rules, turn.legal)
        marks = np.zeros_like(turn.memory)
        forfeits: dict[int, str] = {}
        given = np.zeros(actions.shape)
        # A call is timed as a whole, so with a bank no match may share one with another.
        most = 0 if self._form or self._has_bank else BATCH_ROWS
        waiting = list(_batches(turn.copies, np.arange(len(turn.copies)), most))
        while waiting:
            rows = waiting.pop(0)
            lost = rows[self._forgotten(turn.memory[rows, _CHILD])]
            if len(lost):
                reason = f"its memory was lost with its process, in another match: {self._last_end}"
                forfeits |= dict.fromkeys(lost.tolist(), reason)
                rows = np.setdiff1d(rows, lost)
                if not len(rows):
                    continue
            try:
                given[rows], balance = self._decide(turn, rows)
            except _Failed as failure:
                matches = list(_batches(turn.copies, rows, 0))
                if len(matches) > 1 and self._alive:
                    waiting += matches  # so that an exception costs only the match that caused it
                else:
                    forfeits |= dict.fromkeys(rows.tolist(), str(failure))
                continue
            marks[rows, _CHILD] = self._starts
            if self._has_bank:
                marks[rows, _BALANCE] = balance
        for row, reason in illegal_rows(self._role.actions, self._rules, turn.legal, given).items():
            forfeits.setdefault(row, reason)  # one that gave no action has its reason already
        sound = np.delete(np.arange(len(given)), list(forfeits))
        actions[sound] = given[sound]
        return Choice(actions, memory=marks, forfeits=forfeits)

    @property
    def _alive(self) -> bool:
        return self._process is not None and not self._process.ended

    def _forgotten(self, marks: NDArray[np.float32]) -> NDArray[np.bool_]:
        current = self._starts if self._alive else 0
        forgotten: NDArray[np.bool_] = (marks != 0) & (marks != current) & self._remembers
        return forgotten

    def _decide(self, turn: Turn, rows: Rows) -> tuple[NDArray[np.float64], float]:
        """The actions, and the seconds that these seats have left."""
        process = self._running()
        seconds_left = math.inf
        if self._has_bank:
            is_first = turn.memory[rows, _CHILD] == 0
            seconds_left = time_bank.available(self._limits, turn.memory[rows, _BALANCE], is_first)
        width = self._role.actions.width
        extra = self._form.extra_leaves if self._form else ()
        leaves = [*self._role.encoding, *(leaf for leaf in extra if leaf in turn.observation)]
        entries, body = pack(
            {
                "copies": turn.copies[rows],
                "seats": turn.seats[rows],
                "fresh": turn.memory[rows, _CHILD] != self._starts,
                "legal": turn.legal[rows],
                "noise": _veiled(turn.noise[rows]),
                **{f"/{leaf}": turn.observation[leaf][rows] for leaf in leaves},
            }
        )
        request = {"do": "act", "arrays": entries, "seconds_left": seconds_left}
        self.activity.decisions += len(rows)
        before = self.activity.seconds
        # A call that overdraws the bank may finish, since to kill it would cost other matches.
        reply = self._ask(process, request, body, self._limits.step_seconds, 8 * len(rows) * width)
        seconds_left -= self.activity.seconds - before
        if seconds_left < 0:
            raise _Failed(time_bank.overdrawn(self._limits))
        return np.frombuffer(reply, np.float64).reshape(len(rows), width), seconds_left

    def _libraries(self) -> list[str]:
        """The modules that are loaded for it, so that their own memory is not counted as its."""
        if self._form:
            return [self._form.player.partition(":")[0]]
        return ["torch"] if _IMPORTS_TORCH.search(self._submission.source) else []

    def _running(self) -> ConfinedProcess:
        if self._process and self._alive:
            return self._process
        if self._starts > RESTARTS:
            raise _Failed(f"it was given up after {RESTARTS} restarts: {self._last_end}")
        self._starts += 1
        self._printed_before = self.activity.printed
        process = ConfinedProcess(self._limits.memory_mb, self._libraries())
        self._process = process
        entries, body = pack(
            {name: _array(each) for name, each in self._submission.tensors.items()}
        )
        request = {
            "do": "load",
            "player": self._form and self._form.player,
            "source": self._submission.source,
            "role": self._role.model_dump(mode="json"),
            "arrays": entries,
        }
        try:
            self._ask(process, request, body, self._limits.start_seconds, 0)
        except _Failed as failure:
            self._close(process)
            self._last_end = f"the submission does not load: {failure}"
            raise _Failed(self._last_end) from None
        return process

    def _ask(
        self, process: ConfinedProcess, request: Any, body: bytes, seconds: float, size: int
    ) -> bytes:
        own_time = process.stopwatch.seconds
        clock = own_time if self._has_bank else time.monotonic
        before = own_time()
        try:
            reply, data = process.ask(request, body, seconds, size, clock)
        except Ended as ended:
            self._close(process)
            self._last_end = last_words(str(ended), process.output(), self._submission.source)
            raise _Failed(self._last_end) from None
        finally:
            self.activity.seconds += own_time() - before
        if reply.error:
            raise _Failed(plain(reply.error) or "it failed, and did not say why")
        self._remembers |= reply.remembers
        return data

    def _close(self, process: ConfinedProcess) -> None:
        process.close()
        printed = f"{self._printed_before}\n{process.output()}"
        self.activity.printed = plain(printed, PRINTED_CHARACTERS)


def _batches(copies: Rows, rows: Rows, most: int) -> Iterator[Rows]:
    """Whole matches, as many as fit in `most` rows, so limits do not tighten as a job grows."""
    rows = rows[np.argsort(copies[rows], kind="stable")]
    start = end = 0
    for next_end in [*(np.flatnonzero(np.diff(copies[rows])) + 1).tolist(), len(rows)]:
        if next_end - start > most and end > start:
            yield rows[start:end]
            start = end
        end = next_end
    if end > start:
        yield rows[start:end]


def _veiled(noise: NDArray[np.float64]) -> NDArray[np.float64]:
    """The loop's noise can be worked back to the match's seed, and that gives away the deal."""
    hashes = b"".join(hashlib.shake_128(row.tobytes()).digest(row.nbytes) for row in noise)
    return uniform(np.frombuffer(hashes, np.uint64).reshape(noise.shape))


def _array(tensor: torch.Tensor) -> NDArray[Any]:
    return (tensor.float() if tensor.dtype == torch.bfloat16 else tensor).numpy(force=True)
