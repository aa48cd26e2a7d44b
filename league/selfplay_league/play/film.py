"""A match as frames for the dashboard: gzipped JSON, of a bounded size however long the match."""

import gzip
import json
from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import NDArray

from selfplay_league.games.arena import Arena, RoleActions, Step
from selfplay_league.games.pictures import Picture

_LONGEST_TEXT = 20_000


class Film:
    """Past either limit, it drops every other frame and goes on at half the rate."""

    def __init__(self, most_frames: int = 1200, most_bytes: int = 8 * 2**20) -> None:
        self._most_frames = most_frames
        self._most_bytes = most_bytes
        self._frames: list[str] = []
        self._last: list[str] = []  # the match's end, whether or not a frame was due then
        self._backdrop = "null"
        self._every = 1
        self._bytes = 0

    def due(self, step: int) -> bool:
        return step % self._every == 0

    def add(self, step: int, picture: Picture, last: bool = False) -> None:
        kind, view, caption, backdrop = picture
        view = str(view)[:_LONGEST_TEXT] if kind == "text" else view
        frame = _json({"step": step, "kind": kind, "view": view, "caption": caption[:500]})
        if step == 0:
            self._backdrop = _json(backdrop)
        if last:
            self._last.append(frame)
        else:
            self._frames.append(frame)
        self._bytes += len(frame)
        while len(self._frames) > 1 and (
            len(self._frames) + len(self._last) > self._most_frames
            or self._bytes > self._most_bytes
        ):
            self._frames = self._frames[::2]
            self._every = 2 * self._every
            self._bytes = sum(map(len, self._frames + self._last))

    def to_bytes(self) -> bytes:
        """Empty if the game gave no pictures."""
        frames = ",".join(self._frames + self._last)
        if not frames:
            return b""
        text = f'{{"backdrop":{self._backdrop},"frames":[{frames}]}}'
        return gzip.compress(text.encode(), compresslevel=6, mtime=0)


class FilmedArena:
    """An arena of one copy, whose match goes on film."""

    def __init__(self, arena: Arena, picture: Callable[[], Picture], film: Film) -> None:
        self.spec = arena.spec
        self.copies = arena.copies
        self._arena = arena
        self._picture = picture
        self._film = film
        self._steps = 0

    def reset(self, copies: Sequence[int], seeds: Sequence[int]) -> Step:
        now = self._arena.reset(copies, seeds)
        self._film.add(0, self._picture())
        return now

    def step(self, actions: RoleActions) -> Step:
        # One step late, since only the referee knows which step is the last.
        if self._steps and self._film.due(self._steps):
            self._film.add(self._steps, self._picture())
        self._steps += 1
        return self._arena.step(actions)

    def finish(self) -> None:
        self._film.add(self._steps, self._picture(), last=True)

    def stop(self, copies: NDArray[np.intp]) -> None:
        self._arena.stop(copies)

    def close(self) -> None:
        self._arena.close()


def _json(value: object) -> str:
    return json.dumps(value, separators=(",", ":"))
