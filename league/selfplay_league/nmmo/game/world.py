"""One copy of the game: nmmo's environment, and the match that is being played in it."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import nmmo
import numpy as np
from nmmo.lib.event_code import EventCode
from nmmo.lib.event_log import EventAttr
from nmmo.task.task_spec import make_task_from_spec

from selfplay_league.core.spec import Mode
from selfplay_league.core.task_results import Try
from selfplay_league.nmmo.curricula.tasks import Task
from selfplay_league.nmmo.game.maps import Map, Maps
from selfplay_league.nmmo.game.rules import Rules

_EVENTS = {
    code: name.lower()
    for name, code in vars(EventCode).items()
    if name.isupper() and name != "AGENT_CULLED"
}


class _NoGenerator:
    """nmmo's own would make every map anew, in the working folder."""

    def __init__(self, config: Any) -> None: ...

    def generate_all_maps(self, seed: int) -> None: ...


class _Env(nmmo.Env):  # type: ignore[misc]
    def __init__(self, config: Any, held_out: bool, map_seed: int | None) -> None:
        self.maps = Maps(config, held_out)
        self._map_seed = map_seed
        config.set("MAP_GENERATOR", _NoGenerator)
        super().__init__(config, seed=0)

    def _load_map_file(self, map_id: int | None = None) -> Map:
        if self._map_seed is None:
            found = self.maps.load(int(self._np_random.integers(self.config.MAP_N)))
        else:
            of_match = int(self._np_random.integers(2**53))
            found = self.maps.unseen(np.random.default_rng([self._map_seed, of_match]))
        return {"map": found["map"].astype(int), "fractal": found["fractal"].astype(float)}


class World:
    def __init__(self, rules: Rules, mode: Mode) -> None:
        self._rules = rules
        held_out = rules.held_out_maps and mode != "training"
        self.env = _Env(rules.config(mode), held_out, rules.own.map_seed)
        self.seats: int = self.env.config.PLAYER_N
        self.lifespans = np.zeros(self.seats, np.int64)

    @property
    def living(self) -> list[int]:
        return [id - 1 for id in self.env.realm.players]

    @property
    def over(self) -> bool:
        env = self.env
        if self._rules.preset.minigame:
            return bool(env.game.is_over)
        return bool(not env.realm.num_players or env.realm.tick >= env.config.HORIZON)

    def reset(self, seed: int, specs: Sequence[Any]) -> dict[int, Any]:
        """Start a match with a task for each seat, unless a minigame sets its own."""
        env = self.env
        # nmmo's own reset leaves these, and the last match would show in this one.
        env.realm.map.pathfinding_cache.clear()
        env.realm.event_log._data_by_tick.clear()
        env.realm.event_log._last_tick = 0
        self.lifespans[:] = 0
        if self._rules.preset.minigame:
            shown, _ = env.reset(seed, game=self._rules.minigame(env))
        else:
            tasks = make_task_from_spec(env.possible_agents, specs)
            shown, _ = env.reset(seed, make_task_fn=lambda: tasks)
        return dict(shown)

    def close(self) -> None:
        """Tiles refer to the realm from a numpy array, where the collector cannot see the cycle."""
        self.env.realm.map.tiles.fill(None)

    def tries(self, dealt: Sequence[Task]) -> list[Try]:
        """By seat, at the end of the match."""
        events: list[Counter[str]] = [Counter() for _ in range(self.seats)]
        log = self.env.realm.event_log.get_data()[:, [EventAttr["ent_id"], EventAttr["event"]]]
        for id, code in log.tolist():
            if id > 0 and code in _EVENTS:
                events[id - 1][_EVENTS[code]] += 1
        tries = []
        game = self.env.game.name
        for seat in range(self.seats):
            task = self.env.agent_task_map[seat + 1][0]
            tries.append(
                Try(
                    task=dealt[seat].name if dealt else game,
                    group=dealt[seat].group if dealt else game,
                    progress=float(task.progress_info["max_progress"]),
                    completed=task.completed,
                    rewards=task.reward_signal_count,
                    lifespan=int(self.lifespans[seat]),
                    events=dict(events[seat]),
                )
            )
        return tries
