"""What a submission's owner is told. It comes from the child, so it is cut down to plain text."""

import re

from selfplay_league.core.printable import printable

FILE_NAME = "submission.py"  # what tracebacks call the source
REASON_CHARACTERS = 2000

_DUMPED_FRAME = re.compile(rf'File "{re.escape(FILE_NAME)}", line (\d{{1,9}}) in ')
_DUMP = "Fatal Python error"


def plain(text: str, most: int = REASON_CHARACTERS) -> str:
    """Its end, without the characters that would steer a terminal or upset a database."""
    if len(text) > most:
        text = "..." + text[3 - most :]
    return "\n".join(printable(line, " ") for line in text.split("\n")).strip()


def last_words(what: str, output: str, source: str) -> str:
    """Why a process ended: `what` it did, and the line that it was at.

    Others than its owner may read a reason, so nothing that it printed is part of it.
    """
    dump = output.rpartition(_DUMP)[2] if _DUMP in output else ""
    reason = f"it {what}"
    lines = source.split("\n")
    found = _DUMPED_FRAME.search(dump)
    number = int(found[1]) if found else 0
    if 0 < number <= len(lines):
        reason += f", at line {number} of its source: {lines[number - 1].strip():.200}"
    return plain(reason)
