"""The tensors that an OpenSpiel seat can be shown."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyspiel
from numpy.typing import NDArray
from open_spiel.python.observation import INFO_STATE_OBS_TYPE, make_observation

from selfplay_league.core.errors import BadInput

EGOCENTRIC_OPTION = "egocentric_obs_tensor"


@dataclass(frozen=True)
class TensorReader:
    fill: Callable[[Any, int], None]  # writes what a seat sees of a state into `tensor`
    tensor: NDArray[np.float32]

    def read(self, states: Sequence[Any], seats: Sequence[int]) -> NDArray[np.float32]:
        """A row for each state. Bytes are copied in a third of the time that numpy takes."""
        fill = self.fill
        copy = self.tensor.tobytes
        rows = []
        for state, seat in zip(states, seats, strict=True):
            fill(state, seat)
            rows.append(copy())
        return np.frombuffer(b"".join(rows), np.float32).reshape(-1, *self.tensor.shape)


def is_python(game: Any) -> bool:
    return hasattr(game, "make_py_observer")


def readers(game: Any) -> dict[str, TensorReader]:
    if is_python(game):
        return _python_readers(game)
    kind = game.get_type()
    found = {}
    if kind.provides_information_state_tensor:
        observer = make_observation(game, INFO_STATE_OBS_TYPE)
        shape = game.information_state_tensor_shape()
        found["information_state"] = TensorReader(observer.set_from, observer.tensor.reshape(shape))
    if kind.provides_observation_tensor:
        observer = make_observation(game)
        own = TensorReader(
            observer.set_from, observer.tensor.reshape(game.observation_tensor_shape())
        )
        egocentric = game.get_parameters().get(EGOCENTRIC_OPTION)
        found["egocentric" if egocentric else "observation"] = own
        if egocentric is not None:
            found["observation" if egocentric else "egocentric"] = _other_view(game, not egocentric)
    return found


def _python_readers(game: Any) -> dict[str, TensorReader]:
    """A Python game may claim a tensor that its observer lacks, so the observers are asked."""
    kind = game.get_type()
    observers = {}
    if kind.provides_information_state_tensor:
        observers["information_state"] = make_observation(game, INFO_STATE_OBS_TYPE)
    if kind.provides_observation_tensor:
        observers["observation"] = make_observation(game)
    found = {
        leaf: _python_reader(observer)
        for leaf, observer in observers.items()
        if getattr(observer, "tensor", None) is not None
    }
    if not found:
        raise BadInput("the observer from its `make_py_observer` has no `tensor`")
    return found


def _python_reader(observer: Any) -> TensorReader:
    """Its tensor may be of any type of number, and `set_from` may put another in its place."""
    parts = list(getattr(observer, "dict", {}).values())
    whole = len(parts) == 1 and np.size(parts[0]) == np.size(observer.tensor)
    tensor = np.zeros(np.shape(parts[0] if whole else observer.tensor), np.float32)

    def fill(state: Any, seat: int) -> None:
        observer.set_from(state, seat)
        tensor[...] = np.reshape(observer.tensor, tensor.shape)

    return TensorReader(fill, tensor)


def _other_view(game: Any, egocentric: bool) -> TensorReader:
    """The view is fixed when a game is loaded, so the other one replays the match in a twin."""
    parameters = game.get_parameters() | {EGOCENTRIC_OPTION: egocentric}
    twin = pyspiel.load_game(game.get_type().short_name, parameters)
    observer = make_observation(twin)

    def fill(state: Any, seat: int) -> None:
        replayed = twin.new_initial_state()
        for action in state.history():
            replayed.apply_action(action)
        observer.set_from(replayed, seat)

    return TensorReader(fill, observer.tensor.reshape(twin.observation_tensor_shape()))
