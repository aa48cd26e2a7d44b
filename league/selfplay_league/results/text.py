"""From bytes to text, and names that a spreadsheet leaves alone."""

import codecs
import re
import unicodedata

from selfplay_league.core.errors import BadInput

_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
    (codecs.BOM_UTF8, "utf-8"),
)
_PACKED = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0", b"\x1f\x8b")
_WHOLE = re.compile(r"(\d+)[.,]0{1,2}")
MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_MONTH = f"({'|'.join(MONTHS)})[a-z]{{0,6}}"
# Whatever does not begin with a letter may be taken for a formula, a number or a date.
_CONVERTED = re.compile(rf"[\W\d]|(true|false|{_MONTH}[-/. ]*\d[-/., \d]*)$", re.IGNORECASE)


def decode(data: bytes) -> str:
    """UTF-8, 16 or 32, or else Windows-1252."""
    if data.startswith(_PACKED):
        raise BadInput("this is a workbook or an archive; save the results as CSV or JSON")
    encoding = next((name for mark, name in _MARKS if data.startswith(mark)), None)
    if not encoding and b"\0" in (start := data[:200]):
        encoding = "utf-16-le" if start[1::2].count(0) > start[::2].count(0) else "utf-16-be"
        if start.count(0) < len(start) // 8:
            encoding = None
    try:
        text = data.decode(encoding or "utf-8")
    except UnicodeDecodeError as error:
        # A file that is UTF-8 in places is damaged, and not in an older encoding.
        if encoding or not data.decode(errors="ignore").isascii():
            line = data.count(b"\n", 0, error.start) + 1
            raise BadInput(f"row {line}: not valid {error.encoding}; save it as UTF-8") from None
        text = data.decode("cp1252", errors="replace")
    if (stray := text.find("\0")) >= 0:
        line = text.count("\n", 0, stray) + 1
        raise BadInput(f"row {line}: binary data; save the results as CSV or JSON")
    return text.replace("\ufeff", "").rstrip("\x1a")


def tidy(cell: str) -> str:
    """Without the differences that nobody can see."""
    if cell.isascii():
        return cell.strip()
    return unicodedata.normalize("NFC", cell).replace("\xa0", " ").replace("\u200b", "").strip()


def label(cell: str) -> str:
    """A match, round, seat or team, which a spreadsheet may have turned from 7 into 7.0."""
    return whole[1] if cell and (whole := _WHOLE.fullmatch(cell)) else cell


def guard(text: str) -> str:
    """Put an apostrophe before text that a spreadsheet would run or convert."""
    return f"'{text}" if _CONVERTED.match(text) else text


def unguard(cell: str) -> str:
    """Undo `guard`, and the `="007"` that other programs write for the same purpose."""
    if cell.startswith("'") and _CONVERTED.match(cell[1:]):
        return cell[1:]
    return cell[2:-1] if cell.startswith('="') and cell.endswith('"') else cell
