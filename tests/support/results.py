"""Reading results from text, into shapes that are short to write down."""

from pathlib import Path

from selfplay_league.results.fingerprint import fingerprint
from selfplay_league.results.meanings import ColumnMeanings
from selfplay_league.results.reading import read_results

FILES = Path(__file__).parents[1] / "league" / "results" / "files"


def sample(name):
    return (FILES / name).read_bytes()


def read(text, **columns):
    data = text if isinstance(text, bytes) else text.encode()
    return read_results(data, ColumnMeanings(**columns))


def matches(text, **columns):
    return [match for round in read(text, **columns).rounds for match in round.matches]


def scores(text, **columns):
    return [
        {place.player: place.score for place in match.places} for match in matches(text, **columns)
    ]


def places(results):
    return [(role, [match.places for match in own]) for role, own in results.rounds]


def key(text):
    return fingerprint(read(text).rounds)
