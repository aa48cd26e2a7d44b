"""A match with a person in one seat, played up to their next turn.

Nothing is kept while the person thinks. Each call plays the match again from its seed and its
decisions so far, in the same loop as any other match, and goes on until the person must move.
"""

import zlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from io import BytesIO
from typing import NamedTuple

import numpy as np

from selfplay_league.core.errors import BadInput, GameFault
from selfplay_league.core.exhibitions import (
    PERSON,
    Decision,
    Forfeited,
    LegalMove,
    MadeMove,
    Opinion,
    Position,
    SeatView,
    WeighedMove,
)
from selfplay_league.core.names import RANDOM_BOT
from selfplay_league.core.spec import SEAT
from selfplay_league.core.turns import Choice, Policy, Turn
from selfplay_league.games.adapter import Wants
from selfplay_league.games.game import Game
from selfplay_league.games.presenter import Presenter
from selfplay_league.matchmaking.lineups import Fixture
from selfplay_league.networks.network import Network
from selfplay_league.play.loop import MatchRunner
from selfplay_league.play.seating import Member, Roster, open_runner
from selfplay_league.policies.opinions import ExplainedChoice, act_and_explain

# These keep a position within what a worker may report.
MOST_DECISIONS = 5000
_MOST_MOVES = 2000
_MOST_OPINIONS = 20
_MOST_WEIGHED = 100
_LEAST_PROBABILITY = 0.0005


class ExhibitionState(NamedTuple):
    position: Position
    decisions: list[Decision]
    awaited: Decision | None  # the person's next, still without its action


def advance(
    game: Game,
    roster: Roster,
    fixture: Fixture,
    decisions: Sequence[Decision],
    hides_nothing: bool | None = None,
) -> ExhibitionState:
    """The lineup has `PERSON` in one seat. Unless `hides_nothing` is set, the game decides it."""
    if hides_nothing is None:
        hides_nothing = game.adapter.hides_nothing
    members = {**roster, PERSON: _adviser(game, roster, fixture)}
    wants = Wants(
        leaves={leaf for role in game.spec.roles for leaf in role.encoding},
        infos=True,  # with which a seat is also shown how its match ended
        fresh=True,
        replay=BytesIO() if hides_nothing else None,
        prefers_text=True,
    )

    exhibition = _Exhibition(game, fixture, decisions, members)
    with open_runner(game, members, 1, wants, wrap=exhibition.seated) as runner:
        return exhibition.play(runner, game.adapter.presenter(runner.arena, hides_nothing))


def _adviser(game: Game, roster: Roster, fixture: Fixture) -> Member:
    """A network that could take the person's seat, to give hints. Else a bot, never asked."""
    seat = fixture.lineup.index(PERSON)
    role = game.spec.role_of(seat)
    peers = [roster[fixture.lineup[other]] for other in role.seats if other != seat]
    return next((each for each in peers if isinstance(each, Network)), RANDOM_BOT)


class _Stop(NamedTuple):
    """Why play went no further: the person must move, the match is over, or a seat gave up."""

    awaited: Decision | None = None
    moves: Sequence[LegalMove] = ()
    hint: Opinion | None = None
    scores: list[float] | None = None
    forfeited: Forfeited | None = None


class _PersonToMove(Exception):
    """Leaves the loop in the middle of a step, of which nothing is kept."""

    def __init__(self, stop: _Stop) -> None:
        self.stop = stop


class _NamedDecision(NamedTuple):
    decision: Decision
    name: str
    opinion: Opinion | None = None


@dataclass
class _SeatedPolicy:
    act: Callable[[Turn], Choice]
    memory_size: int


class _Exhibition:
    _presenter: Presenter

    def __init__(
        self, game: Game, fixture: Fixture, decisions: Sequence[Decision], members: Roster
    ) -> None:
        self._spec = game.spec
        self._fixture = fixture
        self._members = members
        self._seat = fixture.lineup.index(PERSON)
        self._recorded = {(each.step, each.seat): each for each in decisions}
        self._step = 0
        self._made: list[_NamedDecision] = []

    def seated(self, key: int, policy: Policy) -> Policy:
        return _SeatedPolicy(partial(self._act, key, policy), policy.memory_size)

    def play(self, runner: MatchRunner, presenter: Presenter) -> ExhibitionState:
        self._presenter = presenter
        try:
            stop = self._play_out(runner)
        except _PersonToMove as turn:
            stop = turn.stop
            # Where seats move at once, the others' moves in this step must stay unseen.
            self._made = [each for each in self._made if each.decision.step < self._step]
        opinions = [each.opinion for each in self._made if each.opinion]
        position = Position(
            view=self._view(runner),
            history=[
                MadeMove(seat=each.decision.seat, name=each.name)
                for each in self._made
                if each.decision.seat == self._seat or presenter.moves_are_public
            ],
            hides_nothing=presenter.hides_nothing,
            opinions=opinions[-_MOST_OPINIONS:],
            moves=list(stop.moves),
            hint=stop.hint,
            scores=stop.scores,
            forfeited=stop.forfeited,
        )
        return ExhibitionState(position, [each.decision for each in self._made], stop.awaited)

    def _play_out(self, runner: MatchRunner) -> _Stop:
        for tick in runner.play([self._fixture]):
            self._step += 1
            for move in tick.moves:
                for row, reason in move.choice.forfeits.items():
                    return _Stop(forfeited=Forfeited(seat=move.turn.seats.item(row), reason=reason))
            for match in tick.finished:
                return _Stop(scores=match.scores)
            if len(self._made) > MOST_DECISIONS:
                break
        raise BadInput(f"a match with a person in it may have {MOST_DECISIONS:,} moves at most")

    def _view(self, runner: MatchRunner) -> SeatView:
        role = self._spec.role_of(self._seat)
        shown = runner.now.roles[role.name].observation
        column = role.seats.index(self._seat)
        leaves = {leaf: shown[leaf][0, column] for leaf in role.encoding if leaf != SEAT}
        return self._presenter.view(self._seat, leaves)

    def _act(self, key: int, policy: Policy, turn: Turn) -> Choice:
        if (self._step, turn.seats.item(0)) in self._recorded:
            return self._repeat(policy, turn)
        member = self._members[key]
        network = member if isinstance(member, Network) else None
        if key == PERSON:
            moves = self._legal_moves(turn, 0)
            if len(moves) > _MOST_MOVES:
                raise BadInput(f"a person cannot choose among {len(moves):,} moves")
            hint = (
                self._opinion(turn, 0, act_and_explain(policy, network, turn)) if network else None
            )
            raise _PersonToMove(_Stop(self._decision(turn, 0, []), moves, hint))

        explained = act_and_explain(policy, network, turn)
        for row, action in enumerate(explained.choice.actions.tolist()):
            if row not in explained.choice.forfeits:
                name = self._name(turn, row, action)
                opinion = self._opinion(turn, row, explained, played=name)
                self._made.append(_NamedDecision(self._decision(turn, row, action), name, opinion))
        return explained.choice

    def _repeat(self, policy: Policy, turn: Turn) -> Choice:
        """A policy is shown a past turn again only if it has a memory to fill."""
        actions = []
        for row, seat in enumerate(turn.seats.tolist()):
            decision = self._recorded.get((self._step, seat))
            if decision is None or decision.seen != _checksum(turn, row):
                raise self._strayed()
            self._made.append(_NamedDecision(decision, self._name(turn, row, decision.action)))
            actions.append(decision.action)
        if policy.memory_size:
            return replace(policy.act(turn), actions=np.array(actions))
        return Choice(np.array(actions))

    def _strayed(self) -> GameFault:
        return GameFault(
            f"the match came out otherwise when it was taken up again, at step {self._step}; a "
            "person can play only a game whose seed decides its chance (`selfplay check` tests it)"
        )

    def _decision(self, turn: Turn, row: int, action: list[float]) -> Decision:
        seat = turn.seats.item(row)
        return Decision(step=self._step, seat=seat, seen=_checksum(turn, row), action=action)

    def _legal_moves(self, turn: Turn, row: int) -> list[LegalMove]:
        return self._presenter.moves(turn.seats.item(row), np.flatnonzero(turn.legal[row]).tolist())

    def _name(self, turn: Turn, row: int, action: list[float]) -> str:
        if not turn.role.actions.is_one_choice:
            return " ".join(f"{number:.3g}" for number in action)[:200]
        [move] = self._presenter.moves(turn.seats.item(row), [int(action[0])])
        return move.name

    def _opinion(
        self, turn: Turn, row: int, explained: ExplainedChoice, played: str | None = None
    ) -> Opinion:
        weighed = []
        if explained.probabilities is not None and turn.role.actions.is_one_choice:
            probabilities = explained.probabilities[row]
            ids = np.argsort(-probabilities, kind="stable")[:_MOST_WEIGHED]
            likely = ids[probabilities[ids] >= _LEAST_PROBABILITY].tolist()
            weighed = [
                WeighedMove(**dict(move), probability=probabilities.item(move.id))
                for move in self._presenter.moves(turn.seats.item(row), likely)
            ]
        return Opinion(
            seat=turn.seats.item(row),
            moves=weighed,
            value=None if explained.values is None else explained.values.item(row),
            played=played,
        )


def _checksum(turn: Turn, row: int) -> int:
    """Of rounded numbers, since another worker's arithmetic may differ in its last digits."""
    checksum = zlib.crc32(turn.legal[row].tobytes())
    for leaf in turn.role.encoding:
        numbers = np.asarray(turn.observation[leaf][row], np.float64).round(3) + 0.0  # no -0.0
        checksum = zlib.crc32(numbers.tobytes(), checksum)
    return checksum
