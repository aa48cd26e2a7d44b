"""Made-up progress at Neural MMO's held-out tasks, whose true weighted scores are known."""

import random
from collections import Counter
from typing import NamedTuple

import numpy as np

from selfplay_league.core.finals import FinalMatch, FinalRound
from selfplay_league.core.task_results import TaskReport, TaskTotals
from selfplay_league.matchmaking import schedule
from selfplay_league.matchmaking.final_stages import next_stage
from selfplay_league.nmmo.curricula.built_in import HELD_OUT
from selfplay_league.nmmo.curricula.dealing import deal_by_group
from selfplay_league.ratings.entries import Entries
from selfplay_league.ratings.refit import Fit, Rating
from selfplay_league.ratings.task_ranks import ranked_by_tasks

SEATS = {"nmmo:small": 16, "nmmo:neurips23": 128}
LUCK = (0.4, 1.0)  # a map's and a match's each scale the progress of all their seats
RIVALRY = 0.3  # the share of its progress that a policy loses beside the best


class MadeUpRound(NamedTuple):
    """Each contender has played every seat once."""

    contenders: tuple[int, ...]
    dealt: np.ndarray  # [seats]
    match: np.ndarray  # [contenders, seats]
    progress: np.ndarray  # [contenders, seats]
    scores: np.ndarray  # [contenders, seats]


def skewed_tries(game, skills, rng):
    """`[policies, tasks, tries]`. Most tries make little progress, and a few make much."""
    ease = rng.uniform(0.02, 0.6, len(HELD_OUT[game]))
    mean = (np.asarray(skills)[:, None] * ease)[..., None]
    return rng.beta(2 * mean, 2 * (1 - mean), (*mean.shape[:2], 200))


class MadeUpGame:
    def __init__(self, game, mode, tries, rng):
        """A seat's progress is one of its policy's `tries` at its task, less luck and rivals."""
        self.tasks = HELD_OUT[game]
        self.seats = SEATS[game]
        self.mode = mode
        self.tries = tries
        self.rng = rng
        sizes = Counter(task.group for task in self.tasks)
        alone = tries.mean(axis=2) @ [100 / len(sizes) / sizes[task.group] for task in self.tasks]
        self.threat = RIVALRY * alone / alone.max() * (mode == "pvp")
        self.truth = alone * np.mean(LUCK) ** 2 * self._left_by(np.arange(len(tries)))

    def _left_by(self, policies):
        threat = self.threat[policies]
        return 1 - (threat.sum() - threat) / (len(policies) - 1)

    def round(self, contenders):
        rng = self.rng
        policies = np.array(contenders)
        size = len(policies)
        dealt, counts = deal_by_group(self.tasks, self.seats, rng)
        places = rng.permutation(self.seats) * (self.mode == "pvp")
        match = (np.arange(size)[:, None] + places) % size
        drawn = rng.integers(self.tries.shape[2], size=match.shape)
        luck = rng.uniform(*LUCK) * rng.uniform(*LUCK, size)[match]
        progress = self.tries[policies[:, None], dealt, drawn] * luck
        progress *= self._left_by(policies)[:, None]
        return MadeUpRound(contenders, np.array(dealt), match, progress, 100 * progress * counts)

    def report(self, dealt, progress):
        tries = np.bincount(dealt).tolist()
        sums = np.bincount(dealt, progress).tolist()
        return TaskReport(
            tasks={
                task.name: TaskTotals(task.group, count, total, 0)
                for task, count, total in zip(self.tasks, tries, sums, strict=False)
                if count
            }
        )

    def leaderboard(self, rounds_each):
        """Its ratings, by policy and best first."""
        policies = range(len(self.tries))
        size = 4 if self.mode == "pvp" else 2
        seed = random.Random(int(self.rng.integers(2**32)))
        groups = schedule.evenly(policies, rounds_each * len(policies) // size, size, seed)
        rounds = [self.round(group) for group in groups]
        number = np.arange(len(rounds)).repeat(size * self.seats)
        policy = np.ravel(groups).repeat(self.seats)
        dealt = np.ravel([[each.dealt] * size for each in rounds])
        progress = np.ravel([each.progress for each in rounds])
        scores = np.ravel([each.scores for each in rounds])
        entries = Entries.of(match=number, snapshot=policy, score=scores)
        reports = {id: self.report(dealt[policy == id], progress[policy == id]) for id in policies}
        level = Fit({id: Rating(id, 0, 0, 0, 0, None, rank=id + 1) for id in policies}, [], None)
        return ranked_by_tasks(level, entries, reports).ratings

    def final_round(self, number, pair):
        played = self.round(pair)
        seats = np.arange(self.seats)
        matches = []
        for match in range(2):
            side = (played.match == match).argmax(axis=0)
            lineup = np.array(pair)[side].tolist()
            scores = played.scores[side, seats].tolist()
            matches.append(FinalMatch(lineup=lineup, rated=seats.tolist(), scores=scores))
        tasks = {
            id: self.report(played.dealt, own)
            for id, own in zip(pair, played.progress, strict=True)
        }
        return FinalRound(number=number, pair=pair, seed=number, matches=matches, tasks=tasks)

    def final(self, rules, finalists):
        """Its table and its rounds."""
        rounds = []
        while (stage := next_stage(rules, finalists, rounds)).rounds:
            for pair in stage.rounds.elements():
                rounds.append(self.final_round(len(rounds), pair))
        return stage.table, rounds
