"""Log lines, as JSON for collectors or as text for people."""

import json
import logging
from datetime import UTC, datetime
from typing import NamedTuple

_STANDARD = {*vars(logging.makeLogRecord({})), "message", "color_message", "data"}


class Style(NamedTuple):
    level: str
    format: str


QUIET = Style("warning", "text")


class _Formatter(logging.Formatter):
    def __init__(self, as_json: bool) -> None:
        super().__init__()
        self._as_json = as_json

    def format(self, record: logging.LogRecord) -> str:
        time = datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds")
        level = record.levelname.lower()
        fields = {key: value for key, value in vars(record).items() if key not in _STANDARD}
        if not self._as_json:
            pairs = "".join(f" {key}={value!r}" for key, value in fields.items())
            return f"{time} {level} {super().format(record)}{pairs}"
        if record.exc_info:
            fields["traceback"] = self.formatException(record.exc_info)
        line = {"time": time, "level": level, "logger": record.name, "pid": record.process}
        return json.dumps(line | {"message": record.getMessage()} | fields, default=str)


def configure(style: Style) -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(_Formatter(style.format == "json"))
    logging.basicConfig(level=logging.WARNING, handlers=[handler], force=True)
    for name in ("selfplay_api", "selfplay_workers", "selfplay_cli"):
        logging.getLogger(name).setLevel(style.level.upper())
