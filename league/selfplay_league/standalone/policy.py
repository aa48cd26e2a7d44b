"""A network that plays in the game's own terms."""

from numbers import Integral
from typing import Any

import numpy as np

from selfplay_league.core.errors import BadInput
from selfplay_league.core.plays import simulations_of
from selfplay_league.core.spec import SEAT, Spaces
from selfplay_league.games.game import Game
from selfplay_league.games.translator import Translator
from selfplay_league.networks.network import Network
from selfplay_league.policies.single_turns import SingleTurns
from selfplay_league.policies.ways import network_policy
from selfplay_league.standalone.seats import Seat, Seats


class LoadedPolicy:
    """What `load_policy` returns. It plays one match at a time, in any number of its seats."""

    def __init__(
        self, network: Network, game: Game, seats: Seats, seed: int | np.random.Generator | None
    ) -> None:
        self.game = game.spec.name
        self.plays = network.plays
        """`sampling`, `greedy`, or a search like `search-100`."""
        self._network = network
        self._adapter = game.adapter
        self._seats = seats
        actions = network.architecture.actions
        leaves = {name: leaf for name, leaf in network.architecture.inputs.items() if name != SEAT}
        spaces = Spaces(leaves=leaves, encoding=tuple(leaves), actions=actions)
        self._translators = {
            place: game.adapter.translator(place, spaces)
            for role in seats.roles
            for place in role.seats
        }
        self._turns = SingleTurns(seats.roles[0].model_copy(update={"actions": actions}), seed)
        # What one row comes to shows how a seat's actions are nested, and where its options start.
        row = np.zeros(actions.width, np.float32)
        firsts = [self._translators[role.seats[0]] for role in seats.roles]
        self._roles_act_alike = len({repr(each.action(row)) for each in firsts}) == 1

    def reset(self) -> None:
        """Call it before each match. It empties every seat's memory."""
        self._turns.reset()

    def act(self, observation: Any, legal: Any = None, seat: int | str = 0) -> Any:
        """One seat's action, in the form that the game's `step` takes.

        `observation` is what the game gives that seat, or a state of OpenSpiel or Pgx. `legal` is
        the game's mask, unless that is in the observation. `seat` is the game's name for the
        seat, or counts the seats of the policy's role from 0. An OpenSpiel state names its own.
        """
        place, column = self._seat(observation, seat)
        translator = self._translator(place)
        decision = translator.read(observation, legal, place)
        if simulations_of(self.plays) and decision.states is None:
            raise BadInput(
                f"the policy plays by `{self.plays}`, so give it the game's state and no `legal`; "
                "`selfplay variant` enters the same weights without a search"
            )
        policy = network_policy(self._network, decision.states)
        row = self._turns.act(policy, decision.observation, decision.legal, place, column)
        return translator.action(row)

    def _seat(self, observation: Any, seat: int | str) -> Seat:
        named = self._seats.named(seat) if isinstance(seat, str) else None
        if not (named or (isinstance(seat, Integral) and int(seat) >= 0)):
            raise BadInput(f"`seat` is a seat's name, or a number from 0, and not {seat!r:.60}")
        if mover := self._adapter.mover(observation, named.place if named else int(seat)):
            return self._seats.of_mover(mover)
        if named:
            return named
        if not self._roles_act_alike:
            roles = ", ".join(role.name for role in self._seats.roles)
            raise BadInput(
                f"the network could be for any of the roles {roles}, whose actions differ in "
                "form; give `load_policy` the `role`"
            )
        return self._seats.numbered(int(seat))

    def _translator(self, place: int) -> Translator:
        """With other options, the game may have seats that it did not as it was opened."""
        if self._seats.names and place in self._translators:
            return self._translators[place]
        return next(iter(self._translators.values()))
