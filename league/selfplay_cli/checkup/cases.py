"""The networks that a checkup tries, and the leagues that it times."""

from collections.abc import Sequence
from typing import NamedTuple

from selfplay_league.core.device import CPU, Device
from selfplay_league.core.libraries import league_defaults
from selfplay_league.core.presets import Fields
from selfplay_league.core.settings import NetworkSettings

CONNECT_FOUR = "openspiel:connect_four"
_NMMO = "nmmo:small"
_NMMO_DEFAULTS = NetworkSettings(**league_defaults(_NMMO)["network"])  # with layer norm and masks
_MOST_GAME_PROCESSES = 16


class NetworkCase(NamedTuple):
    game: str
    settings: NetworkSettings
    bf16: bool = False


CASES = {
    "board": NetworkCase(CONNECT_FOUR, NetworkSettings()),
    "board, bf16": NetworkCase(CONNECT_FOUR, NetworkSettings(), bf16=True),
    "convolutions": NetworkCase(CONNECT_FOUR, NetworkSettings(channels=(16, 16))),
    "gru": NetworkCase(CONNECT_FOUR, NetworkSettings(memory="gru")),
    "lstm": NetworkCase(CONNECT_FOUR, NetworkSettings(memory="lstm")),
    "classes": NetworkCase("gymnasium:FrozenLake-v1", NetworkSettings()),
    "continuous": NetworkCase("gymnasium:Pendulum-v1", NetworkSettings()),
    "nmmo": NetworkCase(_NMMO, NetworkSettings(kind="nmmo")),
    "nmmo, bf16": NetworkCase(_NMMO, NetworkSettings(kind="nmmo"), bf16=True),
    "nmmo, gru": NetworkCase(_NMMO, NetworkSettings(kind="nmmo", memory="gru")),
    "nmmo, defaults": NetworkCase(_NMMO, _NMMO_DEFAULTS),
    "nmmo, defaults, bf16": NetworkCase(_NMMO, _NMMO_DEFAULTS, bf16=True),
    "starter kit": NetworkCase(_NMMO, NetworkSettings(kind="starter_kit")),
    "starter kit, lstm": NetworkCase(_NMMO, NetworkSettings(kind="starter_kit", memory="lstm")),
}


class TimedRun(NamedTuple):
    name: str
    game: str
    settings: Fields
    slots: list[Device]
    jobs: int = 1
    replicas: int | None = None  # in the run that is there to try them


def timed_runs(devices: Sequence[Device], cores: int) -> list[TimedRun]:
    """Those that say most come first, in case time runs out."""
    first = devices[0]
    on_cpu = first.name == CPU.name
    replicas = min(cores, 2) if on_cpu else len(devices)
    wide = _in_batches_of(512 if on_cpu else 4096)
    widest = _in_batches_of(512 if on_cpu else 32_768)
    processes = min(max(2, cores), _MOST_GAME_PROCESSES)
    spread = {"play": {"processes": processes}, "training": {"copies": max(8, 2 * processes)}}
    runs = [
        TimedRun("connect four, wide", CONNECT_FOUR, wide, [first]),
        TimedRun("connect four, wide, replicas", CONNECT_FOUR, wide, [*devices], replicas=replicas),
        TimedRun("pgx connect four, wide", "pgx:connect_four", widest, [first]),
        TimedRun(f"nmmo in {processes} processes", _NMMO, spread, [first]),
        TimedRun("connect four, wide, 2 jobs", CONNECT_FOUR, wide, [first, first], jobs=2),
        TimedRun("connect four, defaults", CONNECT_FOUR, {}, [first]),
    ]
    if not on_cpu:
        runs.append(TimedRun("connect four, defaults, on one core", CONNECT_FOUR, {}, [CPU]))
    return runs


def _in_batches_of(copies: int) -> Fields:
    return {
        "training": {"copies": copies},
        "ppo": {"batch": 16 * copies, "minibatch": 4 * copies, "epochs": 1},
    }
