"""Whether a league has a file's results already."""

from collections.abc import Mapping
from typing import NamedTuple

from selfplay_league.core.errors import BadInput
from selfplay_league.results import fingerprint
from selfplay_league.results.matches import ImportedMatch, PackedRounds
from selfplay_league.results.meanings import ColumnMeanings, FileReading
from selfplay_league.results.reading import FileResults, read_results

_OTHER_DATES = (
    "The league has the same results under dates that may be these, with day and month written "
    "another way. If these are other days, pass --again."
)
_FIRST_RELEASE = (
    "Release 0.1.0 imported these results. It took 03-04 for 04-03, so if these are of other days, "
    "pass --again."
)
_MISREAD = (
    "Release 0.1.0 imported this file, and misread its counts, its draws or its `rated` column. "
    "Import it into a new league, to rate it as it is read now."
)


class EarlierImport(NamedTuple):
    key: str
    reading: FileReading
    """The file's, with a note where it is not sure that the two are the same."""


class FileKeys:
    """A file's own key, and the others under which a league may hold it."""

    def __init__(self, data: bytes, columns: ColumnMeanings, results: FileResults) -> None:
        self._data = data
        self._columns = columns
        self._results = results
        self.key = fingerprint.fingerprint(results.rounds)

    def repeat_among(self, earlier: Mapping[str, int], again: bool) -> EarlierImport | None:
        """`earlier` has each import's number of matches by its key. `again` settles any doubt."""
        reading = self._results.reading
        if self.key in earlier:
            return EarlierImport(self.key, reading)
        if again:
            return None
        for key, note in self._doubtful_keys(earlier).items():
            if key in earlier:
                noted = reading.model_copy(update={"notes": [*reading.notes, note]})
                return EarlierImport(key, noted)
        return None

    def _doubtful_keys(self, earlier: Mapping[str, int]) -> dict[str, str]:
        """With a note for each. They take a while, so only those that could match are made."""
        rounds = self._results.rounds
        matches = self._results.reading.matches
        first_sizes = {size for key, size in earlier.items() if fingerprint.is_first_release(key)}
        keys = {}
        if first_sizes and (misread := self._as_first_misread()):
            keys[fingerprint.first_release_fingerprint(misread)] = _MISREAD
        if matches in first_sizes:
            keys[fingerprint.first_release_fingerprint(rounds)] = _FIRST_RELEASE
        if matches in earlier.values():
            keys |= dict.fromkeys(fingerprint.fingerprints_with_other_dates(rounds), _OTHER_DATES)
        return keys

    def _as_first_misread(self) -> PackedRounds | None:
        """Release 0.1.0 read no counts, no `rated` beside sides, and every 0 as a loss."""
        results = self._results
        read = results.reading.columns
        if results.reading.layout != "sides":
            return None
        unread = [*read.get("count", []), *read.get("rated", [])]
        if not (unread or results.zero_is_draw):
            return None
        change = {"count": None, "rated": None, "ignore": [*self._columns.ignore, *unread]}
        try:
            results = read_results(self._data, self._columns.model_copy(update=change))
        except BadInput:
            return None  # then it refused the file too
        if not results.zero_is_draw:
            return results.rounds
        return results.rounds.with_matches(map(_draw_as_loss, results.rounds.matches))


def _draw_as_loss(match: ImportedMatch) -> ImportedMatch:
    first, second = match.places[0], match.places[-1]
    if first.score != second.score:
        return match
    return match._replace(places=[first._replace(score=0.0), second._replace(score=1.0)])
