"""Rounds among policies that go by their digests, kept from one run to the next."""

import random
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from pathlib import Path

from pydantic import Field, ValidationError

from selfplay_league.core.leaderboard import Leaderboard
from selfplay_league.core.names import RANDOM_BOT
from selfplay_league.core.records import Record
from selfplay_league.core.settings import RatingSettings
from selfplay_league.core.spec import RoleSpec
from selfplay_league.core.task_results import TaskReport
from selfplay_league.games.game import Game
from selfplay_league.matchmaking.lineups import Fixture, new_seed, plan_round
from selfplay_league.matchmaking.placement import matches_in_all, plan_placement
from selfplay_league.matchmaking.schedule import Contender
from selfplay_league.play.evaluation import evaluate, task_reports
from selfplay_league.play.forfeits import forfeits_last
from selfplay_league.play.loop import PlayedMatch
from selfplay_league.play.seating import Member
from selfplay_league.ratings.entries import Entries
from selfplay_league.ratings.refit import refit
from selfplay_league.ratings.rounds import snapshot_scores
from selfplay_league.ratings.standings import standings

# Each batch of rounds is planned from a fit of all before it, so batches grow with the matches.
_FIRST_BATCH_ROUNDS = 10
_BATCH_GROWTH = 0.25  # rounds, for each match that the newcomer has played


class _LadderMatch(Record):
    lineup: list[int]
    scores: list[float]
    rated: list[int]
    forfeited: list[int]
    """One seat of each policy that forfeited."""


class _LadderRound(Record):
    """A line of the file. Lineups index `policies`, which are digests or bots' names."""

    policies: list[str]
    matches: list[_LadderMatch]
    tasks: dict[str, TaskReport] = Field(default={})
    """By policy, in a game with tasks."""


class Ladder:
    def __init__(self, game: Game, role: RoleSpec, rules: RatingSettings, file: Path) -> None:
        self._game = game
        self._role = role
        self._rules = rules
        self._file = file
        self._ids: dict[str, int] = {}
        self._rounds: list[list[_LadderMatch]] = []
        self._tasks = defaultdict[int, list[TaskReport]](list)
        lines = file.read_text().splitlines() if file.exists() else []
        for text in lines:
            with suppress(ValidationError):  # the last line of a run that was killed
                self._add(_LadderRound.model_validate_json(text))

    def _id(self, policy: str) -> int:
        return self._ids.setdefault(policy, len(self._ids) + 1)

    def _add(self, line: _LadderRound) -> None:
        ids = list(map(self._id, line.policies))
        for policy, report in line.tasks.items():
            self._tasks[self._id(policy)].append(report)
        self._rounds.append(
            [
                match.model_copy(update={"lineup": [ids[at] for at in match.lineup]})
                for match in line.matches
            ]
        )

    def matches(self) -> Counter[str]:
        played = snapshot_scores(match for round in self._rounds for match in round)
        return Counter({policy: len(played.get(id, ())) for policy, id in self._ids.items()})

    def play(
        self, newcomer: str, field: Collection[str], load: Callable[[str], Member], most: int
    ) -> int:
        """Some more rounds of its placement, which ends at `most` matches. Says how many were."""
        rounds = self._plan(newcomer, field, most)
        fixtures = [fixture for round in rounds for fixture in round]
        ids = sorted({id for fixture in fixtures for id in fixture.lineup})
        roster = {id: load(self.policy(id)) for id in ids}
        played = evaluate(self._game, roster, fixtures, mode=self._rules.mode)
        size = len(rounds[0])
        for start in range(0, len(played), size):
            self._record(played[start : start + size], ids)
        return len(played)

    def _plan(self, newcomer: str, field: Collection[str], most: int) -> list[list[Fixture]]:
        role = self._role
        rules = self._rules
        counts = self.matches()
        ids = {policy: self._id(policy) for policy in field}
        fit = refit(Entries.from_rounds(self._rounds), ids.values(), measure=rules.pairwise_measure)
        contenders = [
            Contender.rated(id, fit.ratings[id], counts[policy], bot=policy in role.bots)
            for policy, id in ids.items()
        ]
        rng = random.Random(len(self._rounds))
        groups = plan_placement(
            ids[newcomer],
            contenders,
            role,
            rules,
            played=matches_in_all(counts[newcomer], role, rules),
            wanted=matches_in_all(most, role, rules),
            most_rounds=max(_FIRST_BATCH_ROUNDS, int(_BATCH_GROWTH * counts[newcomer])),
            rng=rng,
        )
        spec = self._game.spec
        partners = {each.name: self._id(RANDOM_BOT) for each in spec.roles}
        return [
            plan_round(spec, role, group, new_seed(rng), partners, rules.mode) for group in groups
        ]

    def _record(self, round: Sequence[PlayedMatch], ids: list[int]) -> None:
        """`ids` has all that played in it."""
        settled = forfeits_last([each.scores for each in round], [each.forfeits for each in round])
        matches = [
            _LadderMatch(
                lineup=list(map(ids.index, match.fixture.lineup)),
                scores=scores,
                rated=list(match.fixture.rated),
                forfeited=[each.seats[0] for each in match.forfeits],
            )
            for match, scores in zip(round, settled, strict=True)
        ]
        line = _LadderRound(
            policies=list(map(self.policy, ids)),
            matches=matches,
            tasks={self.policy(id): report for id, report in task_reports(round).items()},
        )
        self._add(line)
        with self._file.open("a") as file:
            file.write(f"\n{line.model_dump_json()}")

    def policy(self, id: int) -> str:
        return next(policy for policy, own in self._ids.items() if own == id)

    def standings(self, names: dict[str, str]) -> Leaderboard:
        """Of these policies. The matches of others that once stood among them still count."""
        shown = {self._id(policy): name for policy, name in names.items()}
        entries = Entries.from_rounds(self._rounds)
        matches = (match for round in self._rounds for match in round)
        forfeits = Counter(match.lineup[seat] for match in matches for seat in match.forfeited)
        rules = self._rules
        tasks = None
        if rules.measure == "tasks":
            tasks = {id: TaskReport.total(own) for id, own in self._tasks.items()}
        board = standings(entries, self._rounds, shown, rules.anchor, rules.pairwise_measure, tasks)
        items = [
            each.model_copy(update={"forfeits": forfeits[each.snapshot]}) for each in board.items
        ]
        return board.model_copy(update={"items": items})
