import multiprocessing
import os
import signal

import numpy as np
import pytest

from selfplay_league.core.errors import BadInput
from selfplay_league.nmmo.game import maps
from selfplay_league.nmmo.game.maps import Maps
from selfplay_league.nmmo.game.rules import rules_of
from selfplay_league.nmmo.game.world import World
from tests.support.nmmo import TINY

FORK = multiprocessing.get_context("fork")


@pytest.fixture
def small(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    return Maps(rules_of("small", {}).config("pvp"))


def run(*targets):
    processes = [FORK.Process(target=target) for target in targets]
    for process in processes:
        process.start()
    for process in processes:
        process.join()
    return [process.exitcode for process in processes]


def test_racing_workers_make_each_map_once(small, tmp_path, monkeypatch):
    make = Maps._make

    def counted(self, number):
        with (tmp_path / "made").open("a") as made:
            made.write(f"{number} ")
        return make(self, number)

    monkeypatch.setattr(Maps, "_make", counted)
    assert run(*[lambda: [small.load(number) for number in range(4)]] * 3) == [0, 0, 0]
    assert sorted((tmp_path / "made").read_text().split()) == ["0", "1", "2", "3"]


def test_a_worker_that_dies_while_writing_leaves_nothing_in_the_way(small):
    def die(file, **_):
        file.write(b"PK half a map")
        file.flush()
        os.kill(os.getpid(), signal.SIGKILL)

    def killed():
        maps.np.savez = die
        small.load(0)

    assert run(killed) == [-signal.SIGKILL]
    np.testing.assert_equal(small.load(0), small._make(0))


def test_a_damaged_map_is_made_again(small):
    whole, path = small.load(1), small.folder / "1.npz"
    data = path.read_bytes()
    for damaged in (b"", data[:1000], data[:2000] + b"\x63" + data[2001:]):
        path.write_bytes(damaged)
        np.testing.assert_equal(small.load(1), whole)


def test_other_terrain_has_other_maps_and_other_rules_have_the_same(small):
    wet, long = (
        Maps(rules_of("small", o).config("pvp")) for o in ({"TERRAIN_WATER": 0.4}, {"HORIZON": 9})
    )
    assert long.folder == small.folder
    assert (wet.load(0)["map"] != small.load(0)["map"]).any()


def test_maps_are_made_where_none_can_be_kept(tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "file"))
    assert Maps(rules_of("small", {}).config("pvp")).load(0)["map"].shape == (64, 64)


def test_a_map_seed_gives_each_match_terrain_of_its_own_that_is_not_kept(tmp_path, monkeypatch):
    def terrain(seed, **options):
        world = World(rules_of("small", TINY | options), "pvp")
        world.env.reset(seed, make_task_fn=list)
        return world.env._load_map_file()["fractal"].tobytes()

    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    unseen = [terrain(1, map_seed=7), terrain(2, map_seed=7), terrain(1, map_seed=8)]
    assert terrain(1, map_seed=7) == unseen[0]
    assert list(tmp_path.rglob("*.npz")) == []
    numbered = Maps(rules_of("small", TINY).config("pvp"))
    seen = [numbered.load(number)["fractal"].astype(float).tobytes() for number in range(2)]
    assert terrain(1) in seen
    assert len({*unseen, *seen}) == 5


def maps_of(mode, held_out_maps, **options):
    maps = World(rules_of("small", TINY | options, held_out_maps), mode).env.maps
    return [maps.load(number) for number in range(2)]


@pytest.mark.parametrize("options", [{}, {"TERRAIN_FLIP_SEED": True}])
def test_held_out_maps_share_no_terrain_with_training_which_keeps_its_own(options):
    trained_on = maps_of("training", True, **options)
    np.testing.assert_equal(trained_on, maps_of("training", False, **options))
    np.testing.assert_equal(trained_on, maps_of("pvp", False, **options))
    for mode in ("pvp", "pve"):
        every = [*trained_on, *maps_of(mode, True, **options)]
        assert len({each["fractal"].tobytes() for each in every}) == 4


def test_held_out_maps_have_the_competitions_terrain_and_resources_of_their_own():
    held_out = maps_of("pvp", True)[0]
    flipped = maps_of("pvp", False, TERRAIN_FLIP_SEED=True)[0]
    np.testing.assert_equal(held_out["fractal"], flipped["fractal"])
    assert (held_out["map"] != flipped["map"]).any()


def test_pve_cannot_be_both_held_out_and_on_the_training_terrain():
    with pytest.raises(BadInput, match=r"set play\.held_out_maps = false"):
        rules_of("small", {"pve": {"terrain_flip_seed": False}}, held_out_maps=True)
