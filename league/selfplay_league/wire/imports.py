"""Results from elsewhere."""

from selfplay_league.results.meanings import FileReading


class ImportPreview(FileReading):
    new: bool
    """False if the league has these results already, so that nothing is added."""


class Import(ImportPreview):
    id: int
