"""The ranges of a league file, and the values that members draw from them."""

import math
import random
import re

import pytest

from selfplay_league.core.errors import BadInput
from selfplay_league.core.members import perturbed_values, starting_values
from selfplay_league.wire.league_file import read_league_file

RATE = "ranges.ppo.learning_rate = [1e-5, 1e-2]"
FOUR = "members = 4\n"


@pytest.fixture
def read(tmp_path):
    def read(population):
        file = tmp_path / "league.toml"
        file.write_text(f'game = "openspiel:tic_tac_toe"\n[population]\n{population}')
        return read_league_file(file)

    return read


@pytest.mark.parametrize(
    ("text", "error"),
    [
        ("ranges.ppo.clip = [0.3, 0.1]", "ppo.clip: low (0.3) must be less than high (0.1)"),
        ("ranges.ppo.clip = 0.3", "ppo.clip: a range reads [low, high], not 0.3"),
        ("ranges.ppo.clip = [0.1, 0.2, 0.3]", "ppo.clip: a range reads [low, high]"),
        ("ranges.ppo.clip = [0.1, inf]", "ppo.clip.high: Input should be a finite number"),
        ("ranges.ppo.clip = [0.1, 2]", "ppo.clip: clip: Input should be less than or equal to 1"),
        ("ranges.ppo.epochs = [1, 2.5]", "ppo.epochs: epochs: Input should be a valid integer"),
        ("ranges.ppo.anneal = [false, true]", "ppo.anneal.low: a range is of numbers"),
        ("ranges.ppo.anneal = [0, 1]", "ppo.anneal: that setting is no number"),
        ("ranges.ppo.lerning_rate = [0.1, 1]", "did you mean 'learning_rate'"),
        ("ranges.learning_rate = [0.1, 1]", "'learning_rate' needs its table"),
        ("ranges.network.hidden = [[8], [16]]", "'network.hidden' is no setting that a population"),
        ("ranges.training.replicas = [1, 4]", "'training.replicas' is no setting that"),
        ("ranges.alphazero.reuse = [1, 4]", "alphazero.reuse would have no effect"),
        ("ranges.ppo.gamma = {low = 0, high = 1, scale = 'log'}", "needs a low above 0"),
        ("ranges.ppo.gamma = {low = 0.5, high = 1, start = 0.1}", "within 0.5 to 1"),
        (f'{RATE}\nranges."ppo.learning_rate" = [0.1, 1]', "ppo.learning_rate is given twice"),
        (f"{RATE}\n[learners.member-2.ppo]\nlearning_rate = 1", "member-2.ppo.learning_rate is 1"),
        ("[learners.member-2.network]\nhidden = [8]", "differ in network.hidden"),
        ("[learners.member-2.training]\nalgorithm = 'mmd'", "differ in training.algorithm"),
        ("[training]\nreset = 1", "member-1 cannot be in a population with training.reset"),
        ("[training]\nsnapshot_rule = 'gate'", "with training.snapshot_rule"),
    ],
)
def test_a_range_or_member_that_cannot_work_is_refused_by_name(read, text, error):
    with pytest.raises(BadInput, match=re.escape(error)):
        read(FOUR + text)


@pytest.mark.parametrize(
    ("text", "error"),
    [
        (RATE, "a population needs two learners or more"),
        ("interval = 5", "needs `ranges` or `members`"),
        ("members = 1", "2 to 64 members, not 1"),
        ("members = 0", "2 to 64 members, not 0"),
        ("members = 'all'", "a whole number or a list of names"),
        ("members = ['ada', 'bobb']\n[learners]\nada = {}\nbob = {}", "did you mean 'bob'"),
        ("members = ['ada', 'ada']\n[learners.ada]", "has ada twice"),
        (f"{RATE}\n[learners]\nada.role = 'x'\nbob.role = 'o'", "only member in the role x"),
    ],
)
def test_a_population_needs_members_that_can_copy_each_other(read, text, error):
    with pytest.raises(BadInput, match=re.escape(error)):
        read(text)


def test_a_range_reads_the_same_however_it_is_written(read):
    plain = read(FOUR + RATE)
    assert read(FOUR + 'ranges = {"ppo.learning_rate" = [0.00001, 0.01]}') == plain
    assert read(FOUR + "[population.ranges.ppo.learning_rate]\nlow = 1e-5\nhigh = 1e-2") == plain


def test_a_few_members_start_all_over_a_range_unless_it_or_they_say_where(read):
    league = read(
        f"members = 3\n{RATE}\nranges.ppo.clip = {{low = 0.1, high = 0.4, start = 0.25}}\n"
        "[learners.member-1.ppo]\nclip = 0.12345"
    )
    rng = random.Random(0)
    for _ in range(20):
        values = [starting_values(league, name, rng) for name in league.members]
        powers = {math.floor(math.log10(each["ppo.learning_rate"])) for each in values}
        assert powers == {-5, -4, -3}
        assert [each["ppo.clip"] for each in values] == [0.12345, 0.25, 0.25]


@pytest.mark.parametrize(
    ("span", "value", "reached"),
    [
        ("ppo.learning_rate = [1e-6, 1e-1]", 1e-3, {3.162e-4, 3.162e-3}),
        ("ppo.learning_rate = [1e-6, 1e-1]", 1e-6, {3.162e-6}),
        ("ppo.gamma = [0.9, 1]", 0.995, {0.985, 1}),
        ("ppo.entropy_weight = [0, 0.5]", 0, {0.05}),
        ("ppo.entropy_weight = {low = 0.01, high = 1.01, scale = 'linear'}", 0.5, {0.4, 0.6}),
        ("ppo.epochs = [1, 4]", 2, {1, 3}),
    ],
)
def test_a_step_is_a_tenth_of_the_range_on_its_scale_and_stays_inside(read, span, value, reached):
    rules = read(f"{FOUR}resample = 0\nranges.{span}").population
    [key] = rules.ranges_by_key
    rng = random.Random(0)
    assert {perturbed_values(rules, {key: value}, rng)[key] for _ in range(30)} == reached


def test_a_resampled_value_may_leave_the_part_that_members_start_in(read):
    rules = read(
        FOUR + "resample = 1\nranges.ppo.epochs = {low = 1, high = 4, start = 1}"
    ).population
    rng = random.Random(0)
    drawn = {perturbed_values(rules, {"ppo.epochs": 1}, rng)["ppo.epochs"] for _ in range(50)}
    assert drawn == {1, 2, 3, 4}
