"""One player's side of a league, over the client."""

import io
import pickle
import random
import time
import warnings
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

import torch

from selfplay_league.checkpoints.uploads.options import read_options
from selfplay_league.client.client import POLL_SECONDS, Client
from selfplay_league.core.errors import BadInput, Forbidden
from selfplay_league.core.plugins import NO_PLUGIN, Plugin
from selfplay_league.games.game import open_game
from selfplay_league.matchmaking.opponents import drawn
from selfplay_league.play.members import read_member
from selfplay_league.play.seating import Member
from selfplay_league.sparring.opponent import Opponent
from selfplay_league.wire.leagues import Snapshot

if TYPE_CHECKING:
    from selfplay_league.sparring.environment import SparringEnv

_KEPT_LOADED = 64
_RESULTS_AT_ONCE = 500


class Sparring:
    def __init__(
        self,
        league: str,
        player: str,
        role: str | None = None,
        client: Client | None = None,
        plugin: Plugin = NO_PLUGIN,
        seed: int | None = None,
    ) -> None:
        """The league's game is opened here too, so its library must be installed."""
        self.client = client or Client()
        self.league = league
        self.player = player
        while (known := self.client.league(league)).state == "pending":
            time.sleep(POLL_SECONDS)
        if not (known.game and known.spec):
            raise BadInput(f"{league} has no game to play: {known.reason or 'it imports results'}")
        self.game = open_game(known.game, known.options, known.settings.play, plugin, known.spec)
        if self.game.adapter.curriculum:
            self._warn_of_other_tasks()
        self.role = self.game.spec.role(role)
        self.settings = known.settings.of_learner(player)
        self.published = 0
        self.rng = random.Random(seed)
        self._results: list[tuple[int, float]] = []
        self._load = lru_cache(_KEPT_LOADED)(self._opponent)

    def _warn_of_other_tasks(self) -> None:
        with suppress(Forbidden):  # a submit token may not ask
            if self.client.curricula(self.league):
                warnings.warn(
                    f"{self.league} has a curriculum of its own, which is not handed out. Here the "
                    "seats get the built-in tasks, so opponents that read theirs may play worse",
                    stacklevel=3,
                )

    def opponents(self) -> list[tuple[Opponent, float]]:
        """Those that the league's sampler draws now, each with its share of its role's seats."""
        self.flush()
        due = {
            each.snapshot: each
            for each in self.client.opponents(self.league, self.player, self.role.name).opponents
        }
        found = []
        for role in self.game.spec.roles:
            weights = {id: each.weight for id, each in due.items() if each.role == role.name}
            if not weights:
                continue
            for id, share in drawn(weights, self.settings.opponents.at_once, self.rng).items():
                opponent = self._load(id, due[id].name, role.name, is_bot=not due[id].digest)
                found.append((opponent, share))
        return found

    def _opponent(self, id: int, name: str, role: str, is_bot: bool) -> Opponent:
        member: Member = name
        spec = self.game.spec.role(role)
        if not is_bot:
            data = self.client.checkpoint(id)
            member = read_member(data, spec, self.settings.submissions, self.game.plugin)
        return Opponent(id, name, self.game, spec, member, self.rng.getrandbits(64))

    def report(self, opponent: Opponent, result: float) -> None:
        """1 for a win, 0.5 for a draw, 0 for a loss. Results are sent in batches."""
        if not 0 <= result <= 1:
            raise BadInput(f"a result runs from 0, for a loss, to 1, and is not {result}")
        self._results.append((opponent.snapshot, float(result)))
        if len(self._results) >= _RESULTS_AT_ONCE:
            self.flush()

    def flush(self) -> None:
        if self._results:
            self.client.report(self.league, self.player, self._results, self.role.name)
            self._results = []

    def publish(self, model: Any, normaliser: str | Path | None = None, **options: str) -> Snapshot:
        """A file, its bytes, a torch module or state dict, or a model with `save`.

        Waits for its trial. The options are `selfplay submit`'s: `normaliser` is a file or "none".
        Unset, it is the `VecNormalize` of a Stable-Baselines3 model that has one.
        """
        self.flush()
        stated, statistics = read_options({**options, "normaliser": normaliser})
        if normaliser is None:
            statistics = _vec_normalize_of(model)
        snapshot = self.client.submit(
            self.league, self.player, _file_of(model), self.role.name, stated, statistics
        )
        while snapshot.state == "pending":
            time.sleep(POLL_SECONDS)
            snapshot = self.client.snapshot(snapshot.id)
        if snapshot.state == "rejected":
            raise BadInput(snapshot.fate)
        self.published += 1
        return snapshot

    def environment(self) -> "SparringEnv":
        """One seat of the game as a Gymnasium environment, with opponents in all the others."""
        from selfplay_league.sparring.environment import SparringEnv

        return SparringEnv(self)


def _vec_normalize_of(model: Any) -> bytes | None:
    """A Stable-Baselines3 model leaves its statistics out of what it saves."""
    if not hasattr(model, "get_vec_normalize_env"):
        return None
    env = model.get_vec_normalize_env()
    return pickle.dumps(env) if env is not None and env.norm_obs else None


def _file_of(model: Any) -> Path | bytes:
    if isinstance(model, bytes):
        return model
    if isinstance(model, str | Path):
        return Path(model)
    file = io.BytesIO()
    if isinstance(model, torch.nn.Module | dict):
        torch.save(model, file)
    elif hasattr(model, "save"):
        model.save(file)
    else:
        raise BadInput(f"a {type(model).__name__} cannot be published; save it, and give the file")
    return file.getvalue()
