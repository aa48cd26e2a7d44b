"""An OpenSpiel state as one seat may see it."""

import re
from typing import Any

import pyspiel

from selfplay_league.core.exhibitions import Board
from selfplay_league.core.faults import blamed
from selfplay_league.core.turns import Observation
from selfplay_league.games.openspiel.arena import OpenSpielArena
from selfplay_league.games.openspiel.camera import BOARDS
from selfplay_league.games.presenter import Presenter

# They hide cards or dice, and no move. OpenSpiel does not say which games are like that.
_PUBLIC_MOVES = ("kuhn_poker", "leduc_poker", "liars_dice", "universal_poker")
_RANKS = "JQK"
# Between hands, repeated Leduc poker's text gives every card, even one that was folded.
_ALL_CARDS = re.compile(r"^Cards \(public .*\n", re.MULTILINE)


class OpenSpielPresenter(Presenter):
    def __init__(self, arena: OpenSpielArena, game: Any, hides_nothing: bool) -> None:
        super().__init__(arena, hides_nothing)
        self._states = arena.states
        self._game = game
        self._kind = game.get_type()

    @property
    def moves_are_public(self) -> bool:
        is_one_shot = self._kind.information == pyspiel.GameType.Information.ONE_SHOT
        return self.hides_nothing or is_one_shot or self._kind.short_name in _PUBLIC_MOVES

    def _board(self, seat: int) -> Board | None:
        name = self._kind.short_name
        state = self._states[0]
        if name == "phantom_ttt":
            return Board(rows=state.information_state_string(seat).split()[:3], style="marks")
        if name in BOARDS:
            return Board(rows=str(state).split(), style=BOARDS[name], drops=name == "connect_four")
        return None

    def _text_and_image(self, seat: int, observation: Observation) -> tuple[str, str | None]:
        with blamed("the game, as it was shown to a person"):
            if self.hides_nothing:
                return str(self._states[0]), None
            known = self._known_to(seat)
        if known is None:
            return super()._text_and_image(seat, observation)
        return self._cards_in(known) + known, None

    def _known_to(self, seat: int) -> str | None:
        """The game's text for the seat, if it has any, less what the seat's tensors hide."""
        state = self._states[0]
        name = self._kind.short_name
        if name == "repeated_leduc_poker":
            return _ALL_CARDS.sub("", state.information_state_string(seat))
        # Dark hex's information state counts all tries, and so tells when a stone has been found.
        if self._kind.provides_information_state_string and name != "dark_hex":
            return str(state.information_state_string(seat))
        if self._kind.provides_observation_string:
            return str(state.observation_string(seat))
        return None

    def _cards_in(self, known: str) -> str:
        """The small pokers number their cards. It reads only what the seat knows."""
        name = self._kind.short_name
        if self._game.num_players() != 2:
            return ""
        if name == "kuhn_poker":
            return f"Your card: {_RANKS[int(known[0])]}\n\n"
        if name == "leduc_poker":
            suits = 1 if self._game.get_parameters()["suit_isomorphism"] else 2
            titles = {"Private": "Your card", "Public": "On the table"}
            cards = re.findall(r"\[(Private|Public): (\d)\]", known)
            lines = [f"{titles[kind]}: {_RANKS[int(card) // suits]}\n" for kind, card in cards]
            return "".join(lines) + "\n"
        return ""

    def _name(self, seat: int, move: int) -> str:
        with blamed("the game, as it named a move"):
            return str(self._states[0].action_to_string(seat, move))
