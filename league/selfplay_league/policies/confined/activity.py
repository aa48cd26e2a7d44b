"""What a submission has done in a job, besides choosing actions."""

from dataclasses import dataclass

PRINTED_CHARACTERS = 4000


@dataclass
class Activity:
    """Its policy keeps this up to date, through every restart."""

    decisions: int = 0
    seconds: float = 0  # of its own, with loading
    printed: str = ""  # the end of it, as plain text
