"""Answering the parent's requests."""

from pathlib import Path
from pkgutil import resolve_name
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from selfplay_league.policies.confined.arrays import Arrays, unpack
from selfplay_league.policies.confined.child import source
from selfplay_league.policies.confined.child.general import GeneralPlayer
from selfplay_league.policies.confined.child.probes import failed_guards
from selfplay_league.policies.confined.child.requests import Request, Role
from selfplay_league.policies.confined.frames import frame
from selfplay_league.policies.confined.reasons import plain


class Player(Protocol):
    remembers: bool

    def act(self, request: Request) -> NDArray[np.float64]: ...


class Server:
    _player: Player

    def answer(self, header: Any, body: bytes) -> bytes:
        if header["do"] == "probe":
            return frame({"error": failed_guards(Path(header["file"]))})
        try:
            arrays = unpack(header["arrays"], body)
            if header["do"] == "load":
                self._player = _load(header, arrays)
                return frame({})
            request = Request.read(arrays, header["seconds_left"])
            source.seed(request.noise.tobytes())
            actions = self._player.act(request)
            return frame({"remembers": self._player.remembers}, actions.tobytes())
        except BaseException as error:
            return frame({"error": plain(source.describe(error))})


def _load(header: Any, weights: Arrays) -> Player:
    role = Role.read(header["role"])
    # A competition's player is imported only when it is named, since that loads torch.
    make = resolve_name(header["player"]) if header["player"] else GeneralPlayer
    player: Player = make(header["source"], role, weights)
    return player
