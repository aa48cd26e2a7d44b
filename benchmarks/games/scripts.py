"""Plain strategies for reference, written as plugins' bots."""

import math
from functools import cache
from itertools import permutations

import numpy as np
import pyspiel
from open_spiel.python.observation import INFO_STATE_OBS_TYPE, make_observation


def swing_up(observation, legal, rng):
    """Pendulum: pump in the energy that the top needs, and hold it there by a PD rule."""
    cosine, sine, speed = observation
    if cosine > 0.85:
        torque = -10 * math.atan2(sine, cosine) - 2 * speed
    else:
        lacking_energy = 15 * (1 - cosine) - speed**2 / 2
        torque = lacking_energy * math.copysign(1, speed)
    return np.clip([torque], -2, 2)


def hit_or_stick(observation, legal, rng):
    """Blackjack: the usual rule for a player who can neither double nor split."""
    total, dealer, has_usable_ace = observation
    if has_usable_ace:
        return int(total < (18 if 2 <= dealer <= 8 else 19))
    if total == 12:
        return int(not 4 <= dealer <= 6)
    return int(total < (13 if 2 <= dealer <= 6 else 17))


def _steer(velocity, way):
    """MPE's action that best leads along `way`, allowing for how far the agent will coast."""
    x, y = way - 0.4 * velocity
    if max(abs(x), abs(y)) < 0.1:
        return 0
    if abs(x) > abs(y):
        return 2 if x > 0 else 1
    return 4 if y > 0 else 3


def name_and_follow(observation, legal, rng):
    """Speaker-listener: the speaker names the goal, and the listener goes to what it hears."""
    if len(observation) == 3:
        return int(observation.argmax())
    heard = observation[8:]
    landmarks = observation[2:8].reshape(3, 2)
    return _steer(observation[:2], landmarks[heard.argmax()]) if heard.any() else 0


def cover_landmarks(observation, legal, rng):
    """Simple spread: each agent works out the shortest pairing of all agents with landmarks."""
    landmarks = observation[4:10].reshape(3, 2)
    agents = np.vstack([np.zeros(2), observation[10:14].reshape(2, 2)])
    pairings = map(list, permutations(range(3)))
    best = min(pairings, key=lambda order: np.linalg.norm(landmarks[order] - agents, axis=1).sum())
    return _steer(observation[:2], landmarks[best[0]])


@cache
def _goofspiel_observer():
    return make_observation(pyspiel.load_game("goofspiel"), INFO_STATE_OBS_TYPE)


def match_the_prize(observation, legal, rng):
    """Goofspiel: bid the card that is worth as much as the prize."""
    observer = _goofspiel_observer()
    observer.tensor[:] = observation.ravel()
    _, prizes = np.nonzero(observer.dict["point_card_sequence"])
    return int(prizes[-1])


def hint_and_play(observation, legal, rng):
    """Hanabi: hint at a partner's playable card, play what is surely playable, or else discard.

    A card is 25 numbers, by colour and rank. The actions are 5 discards, 5 plays, 5 hints of a
    colour and 5 of a rank.
    """
    partners_cards = observation[:125].reshape(5, 25)
    heights = observation[167:192].reshape(5, 5) @ np.arange(1, 6)
    playable = (heights[:, None] == np.arange(5)).ravel()
    own_knowledge, partners_knowledge = observation[308:].reshape(2, 5, 35)
    for place, known in enumerate(own_knowledge):
        if legal[5 + place] and playable[known[:25] > 0].all():
            return 5 + place
    for card, known in zip(partners_cards, partners_knowledge, strict=True):
        colour, rank = divmod(int(card.argmax()), 5)
        if card @ playable and legal[15 + rank] and not playable[known[:25] > 0].all():
            return 10 + colour if known[30:].any() else 15 + rank
    return 0 if legal[0] else 10 + int(legal[10:].argmax())
