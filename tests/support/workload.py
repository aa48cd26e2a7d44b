"""Real jobs for a fleet, and the audit of what came of them."""

from collections import Counter

from selfplay_league.games.game import open_game
from selfplay_league.wire.jobs import EvaluateRequest, TrainRequest
from selfplay_league.wire.leagues import LeagueRequest
from tests.support.ledger import assert_ratings_follow_from_matches
from tests.support.networks import new_checkpoint
from tests.support.service import SMALL
from tests.support.waiting import until


class Workload:
    """With no number of `parts`, it trains until it is stopped, and so outlasts any fault."""

    def __init__(self, client, league, parts=None, part_steps=3000):
        self.client = client
        self.league = league
        self.parts = parts
        self.part_steps = part_steps
        self.uploads = {}
        self.evaluations = []
        self.seen = set()
        training = {"snapshot_every": part_steps, "copies": 16}
        client.create_league(LeagueRequest(name=league, **SMALL | {"training": training}))

    def train(self):
        request = TrainRequest(steps=(self.parts or 10**6) * self.part_steps, seed=0)
        self.training = self.client.start(self.league, request).id

    def stop_after_another_save(self):
        before = len(self.digests())
        until(lambda: len(self.digests()) > before, "another save")
        # A cancel in the middle of a part would end the job's process, which is slow to start.
        self.client.pause(self.league)
        until(lambda: not self._is_training(), "the last part's end")
        self.client.cancel(self.training)
        self.client.pause(self.league, False)

    def _is_training(self):
        return any(self.training in worker.jobs for worker in self.client.workers())

    def first_digests(self, count):
        """Train as far as that takes, and pause."""
        if len(self.digests()) < count:
            self.client.pause(self.league, False)
            until(lambda: len(self.digests()) >= count, f"{count} saves")
            self.client.pause(self.league)
        return self.digests()[:count]

    def add(self, evaluations):
        checkpoint = new_checkpoint(open_game(SMALL["game"]), seed=len(self.uploads))
        self.uploads[self.client.submit(self.league, "ada", checkpoint).id] = checkpoint
        for _ in range(evaluations):
            self.evaluations.append(self.client.start(self.league, EvaluateRequest(matches=10)).id)

    def note_matches(self):
        """What has been shown once must never go."""
        self.seen |= self._matches()

    def _matches(self):
        return {match.model_dump_json() for match in self.client.matches(self.league)}

    def digests(self):
        return [each.digest for each in self.client.snapshots(self.league) if each.player == "main"]

    def audit(self, undisturbed):
        """`undisturbed` has the digests of the same training, on a fleet with no fault."""
        client = self.client
        jobs = client.jobs(self.league)
        ended = [job for job in jobs if self.parts or job.id != self.training]
        assert {(job.state, job.error) for job in ended} == {("succeeded", None)}

        stored = Counter(match.job for match in client.matches(self.league))
        for job in jobs:
            placing = {"admit": 2, "evaluate": 8}.get(job.kind, 0)
            assert stored[job.id] == (10 if job.id in self.evaluations else placing), job
        assert_ratings_follow_from_matches(client, self.league)

        assert self.seen <= self._matches()
        assert {id: client.checkpoint(id) for id in self.uploads} == self.uploads

        # Training is repeatable, so equal bytes show that no part was lost, repeated or begun
        # from anything but the last save, the optimiser's state included.
        assert len(undisturbed) == self.parts if self.parts else len(undisturbed) > 1
        assert self.digests() == undisturbed
