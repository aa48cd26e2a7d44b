"""Walking the whole of a small OpenSpiel game."""

import random
from collections.abc import Iterator, Mapping
from itertools import islice, product
from typing import Any, NamedTuple

import numpy as np
import pyspiel

from selfplay_league.games.openspiel.leaves import TensorReader, readers
from selfplay_league.games.tree import GameTree

_MOST_HISTORIES = 50_000  # Leduc poker has 9,457
_SAMPLED_MATCHES = 16


class _History(NamedTuple):
    state: Any
    chance: float
    sequences: tuple[int, ...]  # each seat's latest


class _InformationState(NamedTuple):
    number: int
    state: Any  # one of its histories
    seat: int
    parent: int


_trees: dict[str, GameTree | None] = {}  # by each game's name and parameters


def tree_of(game: Any) -> GameTree | None:
    """None if it is too large, if it samples its own chance, or if a seat forgets its own past."""
    if str(game) not in _trees:
        _trees[str(game)] = _walk(game)
    return _trees[str(game)]


def _walk(game: Any) -> GameTree | None:
    kind = game.get_type()
    sampled = kind.chance_mode == pyspiel.GameType.ChanceMode.SAMPLED_STOCHASTIC
    if sampled or not kind.provides_information_state_string or is_plainly_large(game):
        return None
    actions = game.num_distinct_actions()
    known: dict[tuple[int, str], _InformationState] = {}
    ends = []
    waiting = [_History(game.new_initial_state(), 1.0, (0,) * game.num_players())]
    for _ in range(_MOST_HISTORIES):
        history = waiting.pop()
        state = history.state
        if state.is_terminal():
            ends.append(history)
        elif state.is_chance_node():
            for outcome, chance in state.chance_outcomes():
                waiting.append(
                    _History(state.child(outcome), history.chance * chance, history.sequences)
                )
        else:
            first_sequences = {}
            for seat in _movers(state):
                parent = history.sequences[seat]
                new = _InformationState(len(known), state, seat, parent)
                found = known.setdefault((seat, state.information_state_string(seat)), new)
                if found.parent != parent:
                    return None
                first_sequences[seat] = 1 + found.number * actions
            waiting += islice(_children(history, first_sequences), _MOST_HISTORIES)
        if not waiting:
            return _in_arrays(list(known.values()), ends, readers(game), actions)
    return None


def _movers(state: Any) -> list[int]:
    if not state.is_simultaneous_node():
        return [state.current_player()]
    return [seat for seat in range(state.num_players()) if state.legal_actions(seat)]


def _after(state: Any, moves: Mapping[int, int]) -> Any:
    child = state.clone()
    if state.is_simultaneous_node():
        seats = range(state.num_players())
        child.apply_actions([moves.get(seat, pyspiel.INVALID_ACTION) for seat in seats])
    else:
        child.apply_action(moves[state.current_player()])
    return child


def _children(history: _History, first_sequences: Mapping[int, int]) -> Iterator[_History]:
    """One for each joint action of the seats that move."""
    for joint in product(*map(history.state.legal_actions, first_sequences)):
        moves = dict(zip(first_sequences, joint, strict=True))
        sequences = list(history.sequences)
        for seat, action in moves.items():
            sequences[seat] = first_sequences[seat] + action
        yield _History(_after(history.state, moves), history.chance, tuple(sequences))


def is_plainly_large(game: Any) -> bool:
    """So that most games are ruled out by a few moves, and not by a long walk.

    The product of the branchings along a random match is, on average, the number of terminal
    histories (Knuth, 1975). It is therefore over 20 times that in at most one match of 20. Half
    of the matches suffice, since a vast game too has short ones, as where both seats pass.
    """
    rng = random.Random(0)
    large = sum(_branches_beyond(game, 20 * _MOST_HISTORIES, rng) for _ in range(_SAMPLED_MATCHES))
    return large >= _SAMPLED_MATCHES / 2


def _branches_beyond(game: Any, bound: int, rng: random.Random) -> bool:
    """Whether the product of the branchings along one random match passes `bound`."""
    state = game.new_initial_state()
    estimate = 1
    while estimate <= bound and not state.is_terminal():
        if state.is_chance_node():
            outcomes = state.chance_outcomes()
            estimate *= len(outcomes)
            state.apply_action(rng.choice(outcomes)[0])
        else:
            moves = {}
            for seat in _movers(state):
                legal = state.legal_actions(seat)
                estimate *= len(legal)
                moves[seat] = rng.choice(legal)
            state = _after(state, moves)
    return estimate > bound


def _in_arrays(
    known: list[_InformationState],
    ends: list[_History],
    leaves: Mapping[str, TensorReader],
    actions: int,
) -> GameTree:
    states = [each.state for each in known]
    seats = [each.seat for each in known]
    legal = np.zeros((len(known), actions), np.bool_)
    depths = np.zeros(len(known), np.int64)
    for each in known:  # each comes after its parent
        legal[each.number, each.state.legal_actions(each.seat)] = True
        if each.parent:
            depths[each.number] = depths[(each.parent - 1) // actions] + 1
    return GameTree(
        observation={leaf: reader.read(states, seats).copy() for leaf, reader in leaves.items()},
        legal=legal,
        seats=np.array(seats),
        parents=np.array([each.parent for each in known]),
        depths=depths,
        endings=np.array([end.sequences for end in ends]),
        payoffs=np.array([np.multiply(end.chance, end.state.returns()) for end in ends]),
    )
