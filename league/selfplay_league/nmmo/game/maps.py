"""Maps, each made when a match first needs it, and then kept on disk for every process."""

import hashlib
import io
import zipfile
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
from filelock import FileLock
from nmmo.core.terrain import MapGenerator, Terrain
from nmmo.lib import material
from numpy.typing import NDArray

from selfplay_league.core.folders import cache_folder

Map = dict[str, NDArray[Any]]  # its `map` of materials, and the `fractal` of heights behind that

_SHAPING = ("TERRAIN_", "PROGRESSION_SPAWN_", "PROFESSION_SYSTEM_", "MAP_SIZE", "MAP_CENTER")
_UNSEEN_SPAN = 256  # the noise has 32-bit coordinates, which grow too coarse further out


class _Generator(MapGenerator):  # type: ignore[misc]
    def load_textures(self) -> None:
        """Tell nmmo's terrain its materials, without reading the pictures that previews need."""
        for each in material.All:
            setattr(Terrain, each.tex.upper(), each.index)


class Maps:
    """A map depends on its number and the terrain's settings, and so is the same everywhere."""

    def __init__(self, config: Any, held_out: bool = False) -> None:
        self._config = config
        self._held_out = held_out
        self._generator = _Generator(config)
        settings = sorted(item for item in config.items() if item[0].startswith(_SHAPING))
        key = repr([version("nmmo"), config.MAP_N, settings])
        name = hashlib.sha256(key.encode()).hexdigest()[:16]
        self.folder = cache_folder() / "maps" / (f"{name}-held-out" if held_out else name)

    def load(self, number: int) -> Map:
        path = self.folder / f"{number}.npz"
        if found := _read(path):
            return found
        # Where nothing can be written, a map is made each time. The lock dies with its holder.
        with suppress(OSError):
            self.folder.mkdir(parents=True, exist_ok=True)
            with FileLock(path.with_suffix(".lock")):
                return _read(path) or _write(path, self._make(number))
        return self._make(number)

    def unseen(self, rng: np.random.Generator) -> Map:
        """One that has no number, and is never kept on disk.

        nmmo cuts map n from a field of noise at an offset of n map sizes, and looks up its
        roughness by n. A fraction is an offset between those of the numbered maps.
        """
        config = self._config
        offset = rng.uniform(0, _UNSEEN_SPAN)
        exponent = rng.uniform(
            config.TERRAIN_LOG_INTERPOLATE_MIN, config.TERRAIN_LOG_INTERPOLATE_MAX
        )
        generator = _Generator(config)
        generator.interpolaters = {offset: 10**exponent}
        return self._generate(generator, offset, rng)

    def _make(self, number: int) -> Map:
        # With training's draws, ore and trees would lie in the same places on other terrain.
        rng = np.random.default_rng([number, 1] if self._held_out else number)
        return self._generate(self._generator, number, rng)

    def _generate(self, generator: _Generator, offset: float, rng: np.random.Generator) -> Map:
        self._config.reset()  # a minigame's last match may have changed the terrain
        heights, materials = generator.generate_map(offset, rng)
        return {"map": materials.astype(np.int16), "fractal": heights.astype(np.float16)}


def _read(path: Path) -> Map | None:
    """None for a file that is missing or damaged, which the zip's checksums show."""
    try:
        with zipfile.ZipFile(path) as file:
            return {key: np.load(io.BytesIO(file.read(f"{key}.npy"))) for key in ("map", "fractal")}
    except (OSError, zipfile.BadZipFile, KeyError, ValueError, EOFError, NotImplementedError):
        return None


def _write(path: Path, made: Map) -> Map:
    draft = path.with_suffix(".draft")
    with draft.open("wb") as file:
        np.savez(file, map=made["map"], fractal=made["fractal"])
    draft.replace(path)
    return made
