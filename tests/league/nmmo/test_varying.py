import pytest

from selfplay_league.nmmo.curricula.built_in import HELD_OUT, TRAINING
from selfplay_league.nmmo.curricula.varying import varied


@pytest.mark.parametrize(("game", "unchanged"), [("nmmo:small", 0), ("nmmo:neurips23", 34)])
def test_tasks_with_an_amount_become_easier_ones_that_no_list_has(game, unchanged):
    originals = HELD_OUT[game]
    listed = {each.name for each in (*originals, *TRAINING)}
    tasks = varied(originals, TRAINING, seed=1)
    assert sum(each.name in listed for each in tasks) == unchanged
    assert len({each.name for each in tasks}) == len(originals)
    for task, original in zip(tasks, originals, strict=True):
        assert (task.predicate, task.group) == (original.predicate, original.group)
        assert all(value <= original.arguments[key] for key, value in task.arguments.items())
    assert tasks == varied(originals, TRAINING, seed=1) != varied(originals, TRAINING, seed=2)
