"""From a file's bytes to text, and from a cell to what it says."""

import re
import unicodedata
from typing import NamedTuple

from selfplay_league.core.errors import BadInput
from selfplay_league.core.user_files import decode
from selfplay_league.results.dates import MONTHS

_PACKED = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0", b"\x1f\x8b", b"PAR1", b"SQLite format")
_OTHER_FORMATS = {
    r'\s*\[\w+ "': "this is PGN; save its White, Black and Result tags as the columns of a CSV",
    r"\s*```": "the table is inside a Markdown code fence; delete the lines that begin with ```",
    r"(?i)\s*<(\?xml|!doctype|html|table)": "this is HTML or XML; save the results as CSV or JSON",
}
# Western words have plain letters among their accents. Other alphabets, misread, have none.
_GARBLED = re.compile(r"(?<![A-Za-z])[\xa1-\xbb\xbf-\xff]{3,}(?![A-Za-z])")
_WHOLE = re.compile(r"(\d+)[.,]0{1,2}")
_MONTH = f"({'|'.join(MONTHS)})[a-z]{{0,6}}"
# Whatever does not begin with a letter may be taken for a formula, a number or a date.
_CONVERTED = re.compile(rf"[\W\d]|(true|false|{_MONTH}[-/. ]*\d[-/., \d]*)$", re.IGNORECASE)


class FileText(NamedTuple):
    text: str
    is_windows_1252: bool
    """Any bytes can be read so, which means that another code page may have been meant."""


def read_file_text(data: bytes) -> FileText:
    """Refuses, by name, the formats that people have results in and that we do not read."""
    if data.startswith(_PACKED):
        raise BadInput("this is a workbook, an archive or a database; save it as CSV or JSON")
    reading = decode(data)
    if reading is None:
        raise BadInput("this is not UTF-8, UTF-16 or Windows-1252; save it as CSV in UTF-8")
    is_windows_1252 = reading.encoding == "cp1252"
    if is_windows_1252:
        _refuse_damaged_utf8(data)
    text = str(reading).replace("\ufeff", "").rstrip("\x1a")
    if (stray := text.find("\0")) >= 0:
        line = text.count("\n", 0, stray) + 1
        raise BadInput(f"row {line}: binary data; save the results as CSV or JSON")
    for start, refusal in _OTHER_FORMATS.items():
        if re.match(start, text):
            raise BadInput(refusal)
    return FileText(text, is_windows_1252)


def _refuse_damaged_utf8(data: bytes) -> None:
    """A file that is UTF-8 in places was joined from two, or cut in the middle of a letter."""
    if not data.decode(errors="ignore").isascii():
        sound, _, _ = data.decode(errors="replace").partition("\ufffd")
        line = sound.count("\n") + 1
        raise BadInput(f"row {line}: not valid utf-8; save it as UTF-8")


def looks_garbled(name: str) -> bool:
    """Whether a name that was read as Windows-1252 seems to be of another code page."""
    return _GARBLED.search(name) is not None


def tidy(cell: str) -> str:
    """Without the differences that nobody can see."""
    if cell.isascii():
        return cell.strip()
    return unicodedata.normalize("NFC", cell).replace("\xa0", " ").replace("\u200b", "").strip()


def label(cell: str) -> str:
    """A match, round, seat or team, which a spreadsheet may have turned from 7 into 7.0."""
    whole = _WHOLE.fullmatch(cell)
    return whole[1] if whole else cell


def guard(text: str) -> str:
    """Put an apostrophe before text that a spreadsheet would run or convert."""
    return f"'{text}" if _CONVERTED.match(text) else text


def unguard(cell: str) -> str:
    """Undo `guard`, and the `="007"` that other programs write for the same purpose."""
    if cell.startswith("'") and _CONVERTED.match(cell[1:]):
        return cell[1:]
    if cell.startswith('="') and cell.endswith('"'):
        return cell[2:-1]
    return cell
