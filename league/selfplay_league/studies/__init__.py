"""Studies: variants of one league, each trained on several seeds, and rated together."""

from selfplay_league.studies.figure import write_figure
from selfplay_league.studies.file import read_study_file
from selfplay_league.studies.procedure import run_study
from selfplay_league.studies.spreadsheets import write_spreadsheets

__all__ = ["read_study_file", "run_study", "write_figure", "write_spreadsheets"]
