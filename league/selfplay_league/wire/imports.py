"""Results from elsewhere."""

from pydantic import Field

from selfplay_league.results.meanings import FileReading


class FileInLeague(FileReading):
    new: bool
    """False if the league has these results already, so that nothing is added."""


class ImportPreview(FileInLeague):
    names: dict[str, list[str]] = Field(default_factory=dict)
    """The file's players, by role. The role is empty where the file names none."""


class Import(FileInLeague):
    id: int
