"""An arena spread over processes, which write straight into its shared arrays.

pufferlib's vectoriser does not fit here: it restarts matches by itself and with no seed, needs
one space for all agents, and waits for ever on a process that has died.
"""

import gc
import math
import mmap
import multiprocessing
import pickle
import signal
import traceback
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import pairwise
from multiprocessing.connection import Connection
from multiprocessing.process import BaseProcess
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

# A shard times itself, and can say more. We wait this much longer, for one stuck in native code.
_GRACE_SECONDS = 5
_CLOSING_SECONDS = 1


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


def _only(array: NDArray[Any], copies: slice) -> NDArray[Any]:
    """A private array, which is zero in all other copies."""
    kept = np.zeros_like(array)
    kept[copies] = array[copies]
    return kept


@dataclass
class _Shard:
    """One process, and the copies that it holds."""

    copies: range
    pipe: Connection
    process: BaseProcess
    patience: float | None = None  # seconds for the answer that it owes, if it owes one


class ProcessArena:
    """It steps as a whole, or one half at a time, so that policies can act in the other."""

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
        edges = np.linspace(0, copies, min(play.processes, copies) + 1).astype(int).tolist()
        middle = edges[len(edges) // 2]
        self.halves = (slice(0, middle), slice(middle, copies))
        self._shards: list[_Shard] = []
        # Forks, since a plugin's game need not be picklable. They never touch torch.
        context = multiprocessing.get_context("fork")
        for start, stop in pairwise(edges):
            ours, theirs = context.Pipe()
            process = context.Process(target=self._serve, args=(start, stop, theirs), daemon=True)
            self._shards.append(_Shard(range(start, stop), ours, process))
            process.start()
            theirs.close()

    def reset(self, copies: Sequence[int], seeds: Sequence[int]) -> Step:
        starts = list(zip(copies, seeds, strict=True))
        asked = []
        for shard in self._shards:
            own = shard.copies
            if matches := [(copy - own.start, seed) for copy, seed in starts if copy in own]:
                self._ask(shard, matches)
                asked.append(shard)
        for shard in asked:
            self._await(shard)
        return self._step

    def step(self, actions: RoleActions) -> Step:
        self.begin_step(slice(0, self.copies), actions)
        for shard in self._shards:
            self._await(shard)
        return self._step

    def begin_step(self, half: slice, actions: RoleActions) -> None:
        """Return at once. The half's arrays must not be read until `end_step`."""
        for role, array in self._actions.items():
            array[half] = actions[role][half]
        for shard in self._shards_of(half):
            self._ask(shard, None)

    def end_step(self, half: slice) -> Step:
        """Wait for it. In what it returns, nobody in the other half acts, is paid or ends."""
        for shard in self._shards_of(half):
            self._await(shard)
        roles = {
            name: replace(
                role,
                acting=_only(role.acting, half),
                reward=_only(role.reward, half),
                terminated=_only(role.terminated, half),
                truncated=_only(role.truncated, half),
            )
            for name, role in self._step.roles.items()
        }
        return replace(self._step, roles=roles, over=_only(self._step.over, half))

    def stop(self, copies: NDArray[np.intp]) -> None:
        self._step.stop(copies)

    def close(self) -> None:
        for shard in self._shards:
            shard.pipe.close()
        for shard in self._shards:
            shard.process.join(_CLOSING_SECONDS)
            kill_process(shard.process)
            shard.process.close()
        self._shards.clear()

    def _shards_of(self, half: slice) -> list[_Shard]:
        return [shard for shard in self._shards if half.start <= shard.copies.start < half.stop]

    def _ask(self, shard: _Shard, matches: list[tuple[int, int]] | None) -> None:
        """To start these matches, each a copy and a seed, or with None, to take a step."""
        self._await(shard)  # play may have been broken off in the middle of a step
        with suppress(OSError):  # reading from it will say that it has died
            shard.pipe.send(matches)
        calls = len(matches) if matches else 1
        shard.patience = calls * self._play.step_seconds + _GRACE_SECONDS

    def _await(self, shard: _Shard) -> None:
        if shard.patience is None:
            return
        try:
            if not shard.pipe.poll(shard.patience):
                raise GameFault(f"the game gave no answer in {shard.patience:g} s, in native code")
            answer = shard.pipe.recv()
        except (EOFError, OSError):
            shard.process.join(_CLOSING_SECONDS)
            status = shard.process.exitcode
            raise GameFault(f"the game's process died with status {status}") from None
        shard.patience = None
        if isinstance(answer, str):
            raise GameFault(answer)
        for (copy, seat), info in answer.items():
            self._step.infos[shard.copies[copy], seat] = info

    def _serve(self, start: int, stop: int, pipe: Connection) -> None:
        leave_ending_to_parent()
        signal.set_wakeup_fd(-1)
        gc.freeze()  # the parent's garbage may hold a GPU's memory, which a fork must not free
        for inherited in self._shards:
            inherited.pipe.close()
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
                        infos = pickle.dumps(step.infos)
                    pipe.send_bytes(infos)
                    step.infos.clear()
                except GameFault as fault:
                    if fault.__cause__:
                        traceback.print_exception(fault.__cause__)
                    pipe.send(str(fault))
        arena.close()
