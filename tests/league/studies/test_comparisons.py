import numpy as np
import pytest
from scipy.stats import ttest_ind

from selfplay_league.studies.comparisons import compare_variants


def test_a_pair_agrees_with_scipys_welch_test():
    weak = [3.0, 9.0, 4.0]
    strong = [8.0, 11.0, 9.0, 12.0, 10.5]
    [pair] = compare_variants({"weak": weak, "strong": strong})
    test = ttest_ind(strong, weak, equal_var=False)
    assert (pair.ahead, pair.behind) == ("strong", "weak")
    assert (pair.low, pair.high) == pytest.approx(test.confidence_interval())
    assert pair.p_value == pytest.approx(test.pvalue)
    assert not pair.differs


def share_with_a_verdict(means, seeds, rng):
    studies = rng.normal(np.array(means)[:, None], 1, (500, len(means), seeds)).tolist()
    found = [compare_variants(dict(zip("abcde", runs, strict=True))) for runs in studies]
    assert all(pair.differs == (pair.p_value < 0.05) for pairs in found for pair in pairs)
    return np.mean([any(pair.differs for pair in pairs) for pairs in found])


def test_equal_variants_seldom_differ_however_many_pairs_there_are_and_unequal_ones_do():
    rng = np.random.default_rng(0)
    assert share_with_a_verdict([0, 0, 0, 0, 0], 2, rng) < 0.05
    assert 0.01 < share_with_a_verdict([0, 0, 0, 0, 0], 5, rng) < 0.06  # pair by pair: a quarter
    assert share_with_a_verdict([0, 0, 0, 0, 4], 5, rng) > 0.9


def test_the_chance_says_how_often_a_new_run_is_the_stronger():
    rng = np.random.default_rng(0)
    chances = []
    outcomes = []
    for _ in range(3000):
        runs = {name: rng.normal(rng.normal(0, 3), 1, 4).tolist() for name in "ab"}
        [pair] = compare_variants({name: own[:-1] for name, own in runs.items()})
        chances.append(pair.chance)
        outcomes.append(runs[pair.ahead][-1] > runs[pair.behind][-1])
    assert np.mean(chances) == pytest.approx(np.mean(outcomes), abs=0.04)


def test_runs_with_no_spread_and_a_lone_variant():
    [pair] = compare_variants({"a": [1.0, 1.0], "b": [1.0, 1.0]})
    assert (pair.chance, pair.p_value, pair.differs) == (0.5, 1, False)
    [pair] = compare_variants({"a": [1.0, 1.0], "b": [2.0, 2.0]})
    assert (pair.chance, pair.p_value, pair.differs) == (1, 0, True)
    assert compare_variants({"a": [1.0, 2.0]}) == []
