import pytest

from tests.support.submissions import acting, confined, turn_of

ALLOCATING = acting("np.empty(int(cues[0]) * 2**20, np.uint8)\nreturn [0]")


@pytest.mark.parametrize("imports", ["", "import math, torch"])
def test_a_submission_has_its_memory_whatever_its_libraries_take(imports):
    """torch alone takes more than this limit, and its CUDA build several times as much."""
    with confined(f"{imports}\n{ALLOCATING}", memory_mb=128) as policy:
        assert policy.act(turn_of([112])).forfeits == {}
        assert "submissions.memory_mb" in policy.act(turn_of([136])).forfeits[0]


def test_torch_is_loaded_first_for_one_that_imports_only_a_part_of_it():
    assert confined(f"from torch import nn\n{ALLOCATING}")._libraries() == ["torch"]
