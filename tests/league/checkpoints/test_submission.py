import io
import pickle
from collections import OrderedDict

import pytest
import torch

from selfplay_league.checkpoints.submission import (
    Submission,
    is_submission,
    read_submission,
    write_submission,
)
from selfplay_league.core.errors import BadInput
from tests.support.networks import new_checkpoint


@pytest.mark.parametrize("protocol", [0, 2, 4, 5, "torch.save"])
def test_the_competitions_pickle_is_read_without_being_run(protocol, tmp_path):
    source = f"open({str(tmp_path / 'ran')!r}, 'w')  # é"
    weights = torch.nn.Linear(3, 2).state_dict()
    entry, file = {"state_dict": weights, "policy_src": source}, io.BytesIO()
    torch.save(entry, file)
    data = file.getvalue() if protocol == "torch.save" else pickle.dumps(entry, protocol)
    assert is_submission(data)
    submission = read_submission(data)
    assert (submission.form, submission.source) == ("neurips23", source)
    torch.testing.assert_close(dict(submission.tensors), dict(weights))
    assert not list(tmp_path.iterdir())


def test_the_same_source_and_weights_give_the_same_bytes():
    a, b = torch.arange(6.0).reshape(2, 3), torch.tensor(True)
    data = write_submission(Submission("neurips23", "x = 1", {"a": a, "b": b}))
    shuffled = OrderedDict(b=b, a=a.T.contiguous().T)
    pickled = pickle.dumps({"policy_src": "x = 1", "state_dict": shuffled})
    assert write_submission(read_submission(pickled)) == data
    assert write_submission(read_submission(data)) == data
    assert write_submission(Submission("neurips23", "x = 2", {"a": a, "b": b})) != data


def test_a_submission_is_told_from_other_files_whatever_its_first_byte(tic_tac_toe):
    files = [write_submission(Submission("general", "#" * n, {})) for n in range(1, 257, 8)]
    assert any(data.startswith(b"\x80") for data in files)
    assert all(is_submission(data) and read_submission(data).form == "general" for data in files)
    others = b"", b"<html>", pickle.dumps({"a": 1}), new_checkpoint(tic_tac_toe), files[0][:20]
    assert not any(map(is_submission, others))


@pytest.mark.parametrize(
    ("entry", "reason"),
    [
        ({"policy_src": "x"}, "dict of `policy_src`"),
        ({"policy_src": print, "state_dict": {}}, "dict of `policy_src`"),
        ({"policy_src": "", "state_dict": {}}, "source"),
        ({"policy_src": "\ud800", "state_dict": {}}, "source"),
        ({"policy_src": "x", "state_dict": {"a": print}}, "a should be a tensor"),
        ({"policy_src": "x", "state_dict": {1: torch.ones(1)}}, "cannot be named 1"),
    ],
)
def test_a_pickle_of_another_shape_is_refused(entry, reason):
    with pytest.raises(BadInput, match=reason):
        read_submission(pickle.dumps(entry))
