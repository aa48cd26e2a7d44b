"""The files that outlive a release."""

import json
from typing import NamedTuple

import numpy as np
import pytest
import torch

from selfplay_league.checkpoints.checkpoint import read_checkpoint, write_checkpoint
from selfplay_league.checkpoints.folder import digest_of
from selfplay_league.checkpoints.submission import Submission, read_submission, write_submission
from selfplay_league.checkpoints.uploads.conversion import Upload, examine
from selfplay_league.core.architecture import Architecture
from selfplay_league.core.errors import BadInput
from selfplay_league.core.foreign import Feed, Layers
from selfplay_league.core.spec import Actions, Leaf
from selfplay_league.networks.families import build_network
from selfplay_league.nmmo.curricula.curriculum import NmmoCurriculum, Syllabus
from selfplay_league.nmmo.curricula.tasks import task
from selfplay_league.training.learner import Learner

SPACES = {"inputs": {"board": Leaf(shape=(3, 3, 3))}, "actions": Actions(choices=(9,))}
LAYERS = {"activation": "tanh", "shared": (), "actor": (2,), "critic": (), "meaning": "logits"}


def network(**fields):
    built = build_network(Architecture(**SPACES, **fields))
    for tensor in built.state_dict().values():
        tensor.fill_(1)
    return built


OURS = network(hidden=(2,), channels=(2,), memory="gru", memory_width=2, normalised=("board",))
FOREIGN = network(
    family="foreign", hidden=(), channels=(), foreign=Layers(feeds=[Feed(leaf="board")], **LAYERS)
)
TASK = task("TickGE", {"num_tick": 5})
CURRICULUM = NmmoCurriculum(Syllabus(tasks=[TASK], embedding="e"), {TASK.name: np.float16([1, 2])})


class File(NamedTuple):
    data: bytes
    read: object


FILES = {
    "checkpoint": File(write_checkpoint(OURS, "game"), read_checkpoint),
    "foreign": File(write_checkpoint(FOREIGN, "game"), read_checkpoint),
    "submission": File(
        write_submission(Submission("general", "x = 1", {"w": torch.ones(2)})), read_submission
    ),
    "curriculum": File(CURRICULUM.to_bytes(), NmmoCurriculum.from_bytes),
}


def from_a_newer_release(data):
    """Its other fields may be anything, so one is dropped."""
    end = 8 + int.from_bytes(data[:8], "little")
    header = json.loads(data[8:end])
    [(key, text)] = header["__metadata__"].items()
    record = json.loads(text)
    assert record["format"] == 1
    kept = {name: record[name] for name in record.keys() - {"architecture", "form", "tasks"}}
    header["__metadata__"][key] = json.dumps(kept | {"format": 3})
    text = json.dumps(header).encode()
    return len(text).to_bytes(8, "little") + text + data[end:]


def test_the_same_contents_keep_their_digests_from_release_to_release():
    assert {name: digest_of(file.data)[:16] for name, file in FILES.items()} == {
        "checkpoint": "8510ed3a640bfd88",
        "foreign": "b1af836d86b70d66",
        "submission": "30ad42665642f717",
        "curriculum": "c9ecf29152245a6e",
    }


@pytest.mark.parametrize("name", [*FILES, "learner"])
def test_a_file_from_a_newer_release_says_so_and_nothing_else(name):
    data, read = FILES.get(name) or (Learner(OURS).to_bytes(), Learner.from_bytes)
    read(data)
    with pytest.raises(BadInput, match=r"^[^:]*: it is in format 3, .* upgrade selfplay-league$"):
        read(from_a_newer_release(data))


def test_only_a_checkpoint_that_does_not_sample_is_in_a_format_that_the_first_release_refuses():
    greedy = network(hidden=(2,), channels=())
    greedy.plays = "greedy"
    assert read_checkpoint(write_checkpoint(greedy, "game"))[1].format == 2
    assert read_checkpoint(FILES["checkpoint"].data)[1].format == 1


def test_an_upload_from_a_newer_release_says_so():
    upload = Upload(from_a_newer_release(FILES["checkpoint"].data))
    assert "a newer release" in str(examine(upload).refusal)
