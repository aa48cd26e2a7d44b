"""The line that names each file, in a source that holds several."""

import re

HEADING = re.compile(r"^# ==> packed file (.+)\.py <==$", re.MULTILINE)


def heading(path: str) -> str:
    return f"# ==> packed file {path} <=="
