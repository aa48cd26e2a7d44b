"""An environment's own frames or text, or else what its seats observe."""

import base64
import io
import os
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

import numpy as np
from PIL import Image

from selfplay_league.core.errors import GameFault
from selfplay_league.core.faults import blamed
from selfplay_league.games.environments.driver import Agent, Frame
from selfplay_league.games.pictures import Picture

_LARGEST = (640, 640)
_MOST_SEATS = 8


class Camera:
    """Made before the reset, where some games get ready to draw."""

    def __init__(self, env: Any, seconds: float, prefers_text: bool = False) -> None:
        self._env = getattr(env, "unwrapped", env)
        self._seconds = seconds
        self._moves: Mapping[Agent, Any] = {}
        self._frame = Frame((), {}, {})
        # A worker has no screen and no speakers for pygame to open.
        for name in ("SDL_VIDEODRIVER", "SDL_AUDIODRIVER"):
            os.environ.setdefault(name, "dummy")
        offered = (getattr(self._env, "metadata", None) or {}).get("render_modes", ())
        modes = ("ansi", "rgb_array") if prefers_text else ("rgb_array", "ansi")
        self._modes = [mode for mode in modes if mode in offered]
        self._choose_mode()

    def follow(self, moves: Mapping[Agent, Any], frame: Frame) -> None:
        self._moves = moves
        self._frame = frame

    def picture(self) -> Picture:
        """A game that cannot draw is still played, and the job's log says why it could not."""
        while self._modes:
            try:
                with blamed(f"drawing the game as {self._modes[0]}", self._seconds):
                    return picture_of(self._env.render(), self._moves)
            except GameFault as fault:
                print(fault)
                del self._modes[0]
                self._choose_mode()
        return picture_of(_by_seat(self._frame.observations, "\n\n", 1000), self._moves)

    def _choose_mode(self) -> None:
        if self._modes:
            with suppress(AttributeError):  # it has one mode, and keeps it
                self._env.render_mode = self._modes[0]


def picture_of(drawn: Any, moves: Mapping[Any, Any]) -> Picture:
    """`drawn` is text or pixels, and `moves` are those that led to it."""
    caption = _by_seat(moves, ", ", 60)
    if isinstance(drawn, str):
        return Picture("text", drawn, caption)
    return Picture("image", _webp(drawn), caption)


def _webp(pixels: Any) -> str:
    image = Image.fromarray(np.ascontiguousarray(pixels, np.uint8))
    file = io.BytesIO()
    image.thumbnail(_LARGEST)
    image.save(file, "webp", quality=80, method=1)
    return base64.b64encode(file.getvalue()).decode()


def _by_seat(values: Mapping[Agent, Any], between: str, longest: int) -> str:
    with np.printoptions(precision=3, suppress=True, threshold=200):
        shown = [f"{agent}: {values[agent]!s:.{longest}}" for agent in list(values)[:_MOST_SEATS]]
    if len(values) > _MOST_SEATS:
        shown.append("...")
    return between.join(shown)
