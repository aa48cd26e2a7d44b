"""When replicas meet during a part, and what they tell each other."""

from collections.abc import Callable
from typing import NamedTuple

from selfplay_league.training.algorithm import Algorithm, AlgorithmState
from selfplay_league.training.learner import Learner
from selfplay_league.training.replicas.group import Replicas
from selfplay_league.training.replicas.weights import SharedWeights
from selfplay_league.training.tally import Tally

_MOMENTUM = "replicas/momentum"


class _Status(NamedTuple):
    """One replica's, or the sum over all of them."""

    steps: int
    matches: int
    has_learned: int  # since the last exchange
    is_playing: int
    wants_to_stop: int


class Exchanges:
    """Replicas fill their batches and end their matches at different times. One that has played
    its share goes on attending until none is playing, so all take part in the same exchanges.
    """

    def __init__(
        self, replicas: Replicas, every: int, learner: Learner, algorithm: Algorithm, tally: Tally
    ) -> None:
        self.others_steps = 0  # as of the last exchange
        self.others_matches = 0
        self.must_stop = False
        self._replicas = replicas
        self._every = every
        self._algorithm = algorithm
        self._tally = tally
        self._updates = 0  # since the last exchange
        self._weights = None
        # NCCL's first call has no time limit, so gloo must show that all have come this far.
        replicas.sum(0)
        if replicas.connected:
            momentum = learner.algorithm_state.tensors.get(_MOMENTUM)
            self._weights = SharedWeights(learner.network, replicas, momentum)

    def updated(self) -> None:
        self._updates += 1
        if self._updates == self._every:
            self._exchange(is_playing=True, wants_to_stop=False)

    def finish(self, stop_others: bool, go_on: Callable[[], bool]) -> None:
        """`go_on` is asked between exchanges, since the others may play for a long time yet."""
        while self._exchange(is_playing=False, wants_to_stop=stop_others):
            stop_others = stop_others or not go_on()

    def state(self) -> AlgorithmState:
        """The algorithm's, with what the exchanges of the next part go on from."""
        state = self._algorithm.state()
        if self._weights is None:
            return state
        return AlgorithmState({**state.tensors, _MOMENTUM: self._weights.momentum}, state.fields)

    def _exchange(self, is_playing: bool, wants_to_stop: bool) -> bool:
        """Whether there will be another."""
        replicas = self._replicas
        if self._weights is None:
            return False
        tally = self._tally
        own = _Status(tally.steps, tally.matches, self._updates > 0, is_playing, wants_to_stop)
        total = _Status(*map(int, replicas.sum(own)))
        self._updates = 0
        if total.has_learned:
            self._weights.combine(total.has_learned)
            self._algorithm.share()
        self.must_stop = replicas.broken or total.wants_to_stop > 0
        if replicas.broken:
            return False
        self.others_steps = total.steps - own.steps
        self.others_matches = total.matches - own.matches
        return total.is_playing > 0
