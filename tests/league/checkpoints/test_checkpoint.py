import contextlib
import re

import pytest
import safetensors.torch
import torch
from hypothesis import given
from hypothesis import strategies as st

from selfplay_league.checkpoints.checkpoint import read_checkpoint, write_checkpoint
from selfplay_league.checkpoints.folder import DigestFolder
from selfplay_league.core.architecture import Architecture
from selfplay_league.core.errors import BadInput
from selfplay_league.core.settings import NetworkSettings
from selfplay_league.games.game import open_game
from tests.support.networks import edited, new_checkpoint
from tests.support.servers import ROOT


@pytest.fixture(scope="module")
def checkpoint(tic_tac_toe):
    return new_checkpoint(tic_tac_toe)


def canonical(data):
    network, manifest = read_checkpoint(data)
    return write_checkpoint(network, manifest.game)


def test_the_same_weights_give_the_same_bytes_however_they_were_saved(checkpoint):
    def widen(tensors, _):
        tensors.update({name: tensor.double() for name, tensor in tensors.items()})

    assert canonical(checkpoint) == checkpoint
    assert canonical(edited(checkpoint, widen)) == checkpoint


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda t, m: t["actor.bias"].fill_(torch.nan), "actor.bias has NaN or infinite weights"),
        (lambda t, m: t["critic.weight"][0, 0].fill_(torch.inf), "critic.weight has NaN or inf"),
        (lambda t, m: t.update({"actor.bias": torch.zeros(4)}), r"shape \[4\], but .* needs \[9\]"),
        (lambda t, m: t.update({"actor.bias": torch.zeros(9).long()}), "holds torch.int64"),
        (lambda t, m: t.pop("critic.bias"), "lacks critic.bias"),
        (lambda t, m: t.update(extra=torch.zeros(1)), "no place for extra"),
        (lambda t, m: m["architecture"].update(module="Mine"), "unknown plugin network 'Mine'"),
        (lambda t, m: m["architecture"].update(hidden=[]), "architecture.hidden"),
        (
            lambda t, m: m["architecture"]["inputs"].update(seat={"shape": [2**31]}),
            "but the manifest's",
        ),
        (
            lambda t, m: m["architecture"]["inputs"].update(seat={"shape": [2**31] * 4}),
            "too large or too odd",
        ),
    ],
)
def test_bad_weights_or_a_bad_manifest_are_named(checkpoint, change, cause):
    with pytest.raises(BadInput, match=cause):
        read_checkpoint(edited(checkpoint, change))


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda data: b"", "empty"),
        (lambda data: data[:5], "cut off"),
        (lambda data: data[:100], "cut off inside its header"),
        (lambda data: data[:-10], "cut off: it has"),
        (lambda data: data + b"more", "damaged"),
        (lambda data: b"<!DOCTYPE html><html>", "starts with b'<!DOCTYPE"),
        (lambda data: safetensors.torch.save({"w": torch.zeros(1)}), "no manifest"),
    ],
)
def test_a_broken_file_is_named(checkpoint, damage, cause):
    with pytest.raises(BadInput, match=cause):
        read_checkpoint(damage(checkpoint))


@given(st.dictionaries(st.integers(0, 1400), st.integers(0, 255), min_size=1, max_size=3))
def test_no_damage_to_the_header_raises_anything_but_bad_input(checkpoint, changes):
    damaged = bytes(changes.get(at, byte) for at, byte in enumerate(checkpoint))
    with contextlib.suppress(BadInput):
        network, _ = read_checkpoint(damaged)
        assert all(parameter.isfinite().all() for parameter in network.parameters())


def test_a_checkpoint_of_another_game_says_what_does_not_fit(checkpoint, connect_four):
    _, manifest = read_checkpoint(checkpoint)
    cause = r"observation \[3, 3, 3\].*tic_tac_toe.*connect_four shows egocentric \[3, 6, 7\]"
    with pytest.raises(BadInput, match=cause):
        manifest.check_fits(connect_four.spec, connect_four.spec.role())


def test_the_network_is_chosen_from_the_observations_shape(connect_four):
    poker = open_game("openspiel:kuhn_poker").spec
    board = connect_four.spec
    assert Architecture.choose(board, board.role(), NetworkSettings()).channels
    assert not Architecture.choose(board, board.role(), NetworkSettings(kind="mlp")).channels
    assert not Architecture.choose(poker, poker.role(), NetworkSettings()).channels
    with pytest.raises(BadInput, match=r"information_state \[11\]"):
        Architecture.choose(poker, poker.role(), NetworkSettings(kind="conv"))


def test_the_manuals_recipe_writes_a_file_that_fits_its_game(connect_four, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    exec(re.search(r"```python\n(.*?)```", (ROOT / "docs/checkpoints.md").read_text(), re.S)[1], {})
    _, manifest = read_checkpoint((tmp_path / "mine.safetensors").read_bytes())
    assert manifest.check_fits(connect_four.spec, connect_four.spec.role()) == []
    assert manifest.architecture.hidden == (64,)


def test_a_folder_notices_a_changed_file_and_keeps_no_unfinished_one(tmp_path):
    folder = DigestFolder(tmp_path)
    digest = folder.write(b"weights")
    assert folder.read(digest) == b"weights"
    folder.path(digest).write_bytes(b"others")
    with pytest.raises(OSError, match="no longer has that digest"):
        folder.read(digest)
    with folder.draft() as draft:
        draft.write(b"half")
    assert [path.name for path in tmp_path.rglob("*") if path.is_file()] == [digest]
