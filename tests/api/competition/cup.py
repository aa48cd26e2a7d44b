"""A small competition, whose clock and workers a test moves by hand."""

import copy
import json
from datetime import UTC, datetime, timedelta

import pytest

from selfplay_league.client import Client
from selfplay_league.games.game import open_game
from selfplay_league.results.final_exports import differences, read_export, recount
from tests.support.networks import new_checkpoint
from tests.support.service import SMALL

# An upload gets one round against `random`, and no bot searches.
QUICK = {"play": {"bots": []}, "rating": {"placement_matches": 2}}

# For a test of the `cup` fixture that does not depend on the database.
on_sqlite = pytest.mark.parametrize("server", ["sqlite"], indirect=True)


def in_seconds(seconds):
    return datetime.now(UTC) + timedelta(seconds=seconds)


class Cup:
    def __init__(self, service, entrants=("ada", "bob", "cy"), league={}, **competition):  # noqa: B006
        """Unless it is given more `matches`, three entrants' final has one round for each pair."""
        self.service = service
        self.game = open_game(league.get("game", SMALL["game"]), league.get("options"))
        self.uploads = 0
        competition = {"deadline": in_seconds(3600), "matches": 6} | competition
        service.league("cup", competition=competition, **QUICK | league)
        for player in entrants:
            self.upload(player)
        service.drain()

    @property
    def client(self):
        return self.service.client

    def served_by(self, service):
        """The same cup, on a server that has a copy of its data."""
        other = copy.copy(self)
        other.service = service
        return other

    def checkpoint(self, role=None):
        self.uploads += 1
        return new_checkpoint(self.game, self.uploads, role)

    def upload(self, player):
        return self.client.submit("cup", player, self.checkpoint())

    def entrant(self, player):
        secret = self.service.token("submit", league="cup", player=player)
        return self.service.enter_context(Client(self.service.url, secret))

    def change_rules(self, **competition):
        self.client.retune("cup", {"competition": competition})

    def move_deadline(self, seconds):
        self.change_rules(deadline=in_seconds(seconds))

    def attend(self):
        self.service.app.state.steward.attend()

    def start(self):
        self.move_deadline(-10)
        self.attend()

    def play(self):
        """Until nothing more can be played."""
        self.attend()
        while self.service.claimable():
            self.service.drain()
            self.attend()

    def finish(self, role=None):
        if self.client.league("cup").settings.competition.deadline > in_seconds(0):
            self.start()
        self.play()
        final = self.client.final("cup", role)
        assert final.state == "done", final.waiting_for
        export = read_export(self.client.export_final("cup", role), "the export")
        assert list(differences(final, recount(export))) == []
        assert final.matches == 2 * len(export.rounds)
        return final

    def export(self, **which):
        return json.loads(self.client.export_final("cup", **which))
