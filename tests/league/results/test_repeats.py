import pytest

from selfplay_league.results.meanings import ColumnMeanings
from selfplay_league.results.repeats import FileKeys
from tests.support.results import key, read, sample

# What release 0.1.0 stored for each file: its key, and its number of matches.
FIRST_RELEASE = {
    "A,B\n1,0": ("8d56c2d7fbc912a8546a231fd89bbaeb181c04fbaab560ead0d0a34704975a81", 1),
    "date,A,B\n2024-03-04,1,0": (
        "364d28480251a0e5f0cfb4a80cb56b9972f558693e52730cea5c8733181892f7",
        1,
    ),
    "round,match,role,player,score,seat\n7,1,cat,A,1,x\n7,1,cat,B,-2,y": (
        "1725b0324c28590cf94e86ad301c778b7c8aa30b2c1e0f68cbfb7a0e1afb851f",
        1,
    ),
    "counted.csv": ("8f764f4796a536dd2e02690c662af6bd8b8706f61b794e841ee3f11006d5c189", 2),
    "signed.csv": ("27974ac8e39e674e82026964cb650cb7a419daaffa49fe964a82d1ff8b43f258", 6),
    "unrated.csv": ("44ff70dc44448af09ecfae70973885fef247cb30bfef654e7d1e2247475bdc04", 3),
}


def dated(*dates):
    return "date;A;B\n" + "".join(f"{date};1;0\n" for date in dates)


def repeat(text, earlier, again=False):
    data = text if isinstance(text, bytes) else text.encode()
    return FileKeys(data, ColumnMeanings(), read(data)).repeat_among(earlier, again)


@pytest.mark.parametrize(
    "dates",
    [
        ("2024-03-04", "2024-04-03"),
        ("03-04", "04-03"),
        ("03/04/2024", "04/03/2024"),
        ("3.4.24", "4.3.24"),
        ("2001-02-03", "2003-02-01"),
        ("1924-03-04", "2024-03-04"),
        ("2024-03-04 10:20", "2024-03-04 20:10"),
        ("2024-03-04 10:00", "2024-03-04 00:10"),
        ("4 Mar 2024 3:00 AM", "4 Mar 2024 3:00 PM"),
        ("Monday", "Tuesday"),
    ],
)
def test_other_dates_make_another_key(dates):
    first, second = (dated(date) for date in dates)
    assert repeat(second, {key(first): 1}) is None


@pytest.mark.parametrize(
    "date",
    ["25/03/2024", "3/25/24", "25-Mar-24", "Mon Mar 25 2024", "20240325", "2024-03-25T00:00:00"],
)
def test_one_day_has_one_key_however_it_is_written(date):
    assert key(dated(date)) == key(dated("2024-03-25"))


def test_one_date_shows_the_order_of_the_others():
    assert key(dated("03/04/2024", "25/04/2024")) == key(dated("2024-04-03", "2024-04-25"))


@pytest.mark.parametrize(
    "dates",
    [("2024-03-04", "03/04/2024"), ("2024-03-04", "4/3/24"), ("04/03/2024", "2024-03-04")],
)
def test_a_date_that_may_be_the_same_is_a_repeat_until_the_user_says_otherwise(dates):
    first, second = (dated(date) for date in dates)
    assert "--again" in repeat(second, {key(first): 1}).reading.notes[-1]
    assert repeat(second, {key(first): 1}, again=True) is None
    assert repeat(first, {key(first): 1}, again=True).key == key(first)


@pytest.mark.parametrize("file", FIRST_RELEASE)
def test_what_the_first_release_imported_is_a_repeat_even_if_it_misread_it(file):
    stored, size = FIRST_RELEASE[file]
    data = file if "\n" in file else sample(file)
    assert repeat(data, {stored: size}).key == stored
    others = dict(each for name, each in FIRST_RELEASE.items() if name != file)
    assert repeat(data, others) is None
