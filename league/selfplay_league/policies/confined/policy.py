"""A submission as a policy."""

import hashlib
import re
from collections.abc import Iterator
from typing import Any, Self

import numpy as np
import torch
from numpy.typing import NDArray

from selfplay_league.checkpoints.submission import Submission
from selfplay_league.core.errors import BadInput
from selfplay_league.core.libraries import SOURCE_FORMS
from selfplay_league.core.settings import SubmissionSettings
from selfplay_league.core.spec import RoleSpec
from selfplay_league.core.turns import ActionRules, Choice, Turn, idle_actions
from selfplay_league.policies.confined.actions import illegal_rows
from selfplay_league.policies.confined.arrays import pack
from selfplay_league.policies.confined.process import ConfinedProcess, Ended
from selfplay_league.policies.confined.reasons import last_words, plain

RESTARTS = 3
_IMPORTS_TORCH = re.compile(r"\bfrom[ \t]+torch\b|import[\w \t,.(\"']{0,200}\btorch\b")
BATCH_ROWS = 256

Rows = NDArray[np.intp]


class _Failed(Exception):
    """The submission gave no actions. The message is for its owner."""


class ConfinedPolicy:
    """Whatever the submission does, `act` gives an action for every row, and names the forfeits.

    Entering it starts the child, and raises `BadInput` if the submission does not load. That, and
    a restart, raise `Unavailable` if this machine cannot confine it.
    """

    # The submission's memory stays in the child. A seat's one number here says which child that
    # was, counted from 1, so it is 0 exactly when the seat's match begins.
    memory_size = 1

    def __init__(
        self,
        submission: Submission,
        role: RoleSpec,
        limits: SubmissionSettings,
        rules: ActionRules = ActionRules(),
    ) -> None:
        self._submission = submission
        self._role = role
        self._limits = limits
        self._rules = rules
        self._form = SOURCE_FORMS.get(submission.form)  # None for the general form
        self._process: ConfinedProcess | None = None
        self._starts = 0
        self._remembers = False
        self._last_end = ""

    def __enter__(self) -> Self:
        try:
            self._running()
        except _Failed as failure:
            raise BadInput(str(failure)) from None
        return self

    def __exit__(self, *_: object) -> None:
        if self._process:
            self._process.close()

    def act(self, turn: Turn) -> Choice:
        actions = idle_actions(self._role.actions, self._rules, turn.legal)
        marks = np.zeros_like(turn.memory)
        forfeits: dict[int, str] = {}
        most = 0 if self._form else BATCH_ROWS
        waiting = list(_batches(turn.copies, np.arange(len(turn.copies)), most))
        while waiting:
            rows = waiting.pop(0)
            lost = rows[self._forgotten(turn.memory[rows, 0])]
            if len(lost):
                reason = f"its memory was lost with its process, in another match: {self._last_end}"
                forfeits |= dict.fromkeys(lost.tolist(), reason)
                rows = np.setdiff1d(rows, lost)
                if not len(rows):
                    continue
            try:
                given = self._decide(turn, rows)
            except _Failed as failure:
                matches = list(_batches(turn.copies, rows, 0))
                if len(matches) > 1 and self._alive:
                    waiting += matches  # so that an exception costs only the match that caused it
                else:
                    forfeits |= dict.fromkeys(rows.tolist(), str(failure))
                continue
            wrong = illegal_rows(self._role.actions, self._rules, turn.legal[rows], given)
            forfeits |= {int(rows[row]): reason for row, reason in wrong.items()}
            sound = np.delete(np.arange(len(rows)), list(wrong))
            actions[rows[sound]] = given[sound]
            marks[rows] = self._starts
        return Choice(actions, memory=marks, forfeits=forfeits)

    @property
    def _alive(self) -> bool:
        return self._process is not None and not self._process.ended

    def _forgotten(self, marks: NDArray[np.float32]) -> NDArray[np.bool_]:
        current = self._starts if self._alive else 0
        forgotten: NDArray[np.bool_] = (marks != 0) & (marks != current) & self._remembers
        return forgotten

    def _decide(self, turn: Turn, rows: Rows) -> NDArray[np.float64]:
        process = self._running()
        width = self._role.actions.width
        entries, body = pack(
            {
                "copies": turn.copies[rows],
                "seats": turn.seats[rows],
                "fresh": turn.memory[rows, 0] != self._starts,
                "legal": turn.legal[rows],
                "noise": _veiled(turn.noise[rows]),
                **{f"/{leaf}": turn.observation[leaf][rows] for leaf in self._role.encoding},
            }
        )
        request = {"do": "act", "arrays": entries}
        reply = self._ask(process, request, body, self._limits.step_seconds, 8 * len(rows) * width)
        return np.frombuffer(reply, np.float64).reshape(len(rows), width)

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
        self._process = process = ConfinedProcess(self._limits.memory_mb, self._libraries())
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
            process.close()
            self._last_end = f"the submission does not load: {failure}"
            raise _Failed(self._last_end) from None
        return process

    def _ask(
        self, process: ConfinedProcess, request: Any, body: bytes, seconds: float, size: int
    ) -> bytes:
        try:
            reply, data = process.ask(request, body, seconds, size)
        except Ended as ended:
            self._last_end = last_words(str(ended), process.output(), self._submission.source)
            raise _Failed(self._last_end) from None
        if reply.error:
            raise _Failed(plain(reply.error) or "it failed, and did not say why")
        self._remembers |= reply.remembers
        return data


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
    bits = np.frombuffer(hashes, np.uint64).reshape(noise.shape)
    return ((bits >> np.uint64(12)) + 0.5) * 2.0**-52


def _array(tensor: torch.Tensor) -> NDArray[Any]:
    return (tensor.float() if tensor.dtype == torch.bfloat16 else tensor).numpy(force=True)
