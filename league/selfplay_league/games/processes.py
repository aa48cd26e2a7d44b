"""An arena spread over processes, which write straight into its shared arrays.

pufferlib's vectoriser does not fit here: it restarts matches by itself and with no seed, needs
one space for all agents, and waits for ever on a process that has died.
"""

import math
import mmap
import multiprocessing
import signal
import traceback
from collections.abc import Callable, Sequence
from contextlib import suppress
from itertools import pairwise
from multiprocessing.connection import Connection
from typing import Any

import numpy as np
from numpy.typing import NDArray

from selfplay_league.core.errors import GameFault
from selfplay_league.core.faults import blamed
from selfplay_league.core.processes import kill_process, leave_ending_to_parent
from selfplay_league.core.settings import PlaySettings
from selfplay_league.core.spec import GameSpec
from selfplay_league.games.arena import Arena, RoleActions, Step

Make = Callable[[Step], Arena]  # an arena that writes into those arrays


def spread_arena(make: Make, spec: GameSpec, copies: int, play: PlaySettings) -> Arena:
    """Over as many processes as the league allows."""
    if min(play.processes, copies) > 1:
        return ProcessArena(make, spec, copies, play)
    return make(Step.empty(spec, copies))


def _shared(shape: tuple[int, ...], dtype: Any) -> NDArray[Any]:
    """Anonymous memory, which forks share and which nothing can leave behind."""
    count = math.prod(shape)
    memory = mmap.mmap(-1, max(1, count * np.dtype(dtype).itemsize))
    return np.frombuffer(memory, dtype, count).reshape(shape)


class ProcessArena:
    def __init__(self, make: Make, spec: GameSpec, copies: int, play: PlaySettings) -> None:
        self.spec = spec
        self.copies = copies
        self._make = make
        self._play = play
        self._step = Step.empty(spec, copies, _shared)
        self._actions = {
            role.name: _shared((copies, len(role.seats), role.actions.width), np.float32)
            for role in spec.roles
        }
        edges = np.linspace(0, copies, min(play.processes, copies) + 1).astype(int)
        self._shards: list[tuple[range, Connection, Any]] = []
        # Forks, since a plugin's game need not be picklable. They never touch torch.
        context = multiprocessing.get_context("fork")
        for start, stop in pairwise(edges.tolist()):
            ours, theirs = context.Pipe()
            process = context.Process(target=self._serve, args=(start, stop, theirs), daemon=True)
            self._shards.append((range(start, stop), ours, process))
            process.start()
            theirs.close()

    def reset(self, copies: Sequence[int], seeds: Sequence[int]) -> Step:
        starts = list(zip(copies, seeds, strict=True))
        return self._command(
            [
                [(copy - own.start, seed) for copy, seed in starts if copy in own]
                for own, *_ in self._shards
            ]
        )

    def step(self, actions: RoleActions) -> Step:
        for role, array in self._actions.items():
            array[:] = actions[role]
        return self._command([None] * len(self._shards))

    def stop(self, copies: NDArray[np.intp]) -> None:
        self._step.stop(copies)

    def close(self) -> None:
        for _, pipe, _ in self._shards:
            pipe.close()
        for _, _, process in self._shards:
            process.join(timeout=1)
            kill_process(process)
            process.close()
        self._shards.clear()

    def _command(self, commands: Sequence[list[tuple[int, int]] | None]) -> Step:
        """Each shard starts the matches in its list, or with None, takes a step."""
        asked = [
            (shard, command)
            for shard, command in zip(self._shards, commands, strict=True)
            if command != []
        ]
        for (_, pipe, _), command in asked:
            with suppress(OSError):  # reading from it will say that it has died
                pipe.send(command)
        for (own, pipe, process), command in asked:
            # A shard times itself, and can say more. This is for one stuck in native code.
            calls = len(command) if command else 1
            timeout = self._play.step_seconds * calls + 5
            try:
                if not pipe.poll(timeout):
                    raise GameFault(f"the game gave no answer in {timeout:g} s, in native code")
                answer = pipe.recv()
            except (EOFError, OSError):
                process.join(timeout=1)
                raise GameFault(f"the game's process died with status {process.exitcode}") from None
            if isinstance(answer, str):
                raise GameFault(answer)
            self._step.infos.update(
                {(own[copy], seat): info for (copy, seat), info in answer.items()}
            )
        return self._step

    def _serve(self, start: int, stop: int, pipe: Connection) -> None:
        leave_ending_to_parent()
        signal.set_wakeup_fd(-1)
        for _, inherited, _ in self._shards:
            inherited.close()
        own = slice(start, stop)
        whole = self._step
        roles = {name: role.part(own) for name, role in whole.roles.items()}
        step = Step(roles, whole.over[own], whole.returns[own])
        arena = self._make(step)
        actions = {role: array[own] for role, array in self._actions.items()}
        with suppress(EOFError, ConnectionError):
            while True:
                command = pipe.recv()
                try:
                    if command is None:
                        arena.step(actions)
                    else:
                        arena.reset([copy for copy, _ in command], [seed for _, seed in command])
                    with blamed("sending the game's infos between processes"):
                        pipe.send(step.infos)
                    step.infos.clear()
                except GameFault as fault:
                    if fault.__cause__:
                        traceback.print_exception(fault.__cause__)
                    pipe.send(str(fault))
        arena.close()
