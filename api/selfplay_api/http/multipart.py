"""Streaming the fields of a multipart form to files."""

import re
from collections import Counter
from collections.abc import Mapping

from python_multipart.exceptions import FormParserError
from python_multipart.multipart import MultipartParser

from selfplay_league.checkpoints.folder import Draft
from selfplay_league.checkpoints.uploads.options import UploadOptions
from selfplay_league.core.errors import BadInput


class FormReader:
    """Starlette's form parser would spool the file once more, and keep every other field too."""

    def __init__(self, boundary: bytes | None, drafts: Mapping[str, Draft]) -> None:
        if not boundary:
            raise BadInput("the multipart body names no boundary")
        self._drafts = drafts
        self._headers = b""
        self._fields = Counter[str]()  # only those named like a draft or an upload's option
        self._field = ""
        self._ended = False
        try:
            self._parser = MultipartParser(
                boundary,
                {
                    "on_header_value": self._header,
                    "on_headers_finished": self._begin,
                    "on_part_data": self._data,
                    "on_end": self._end,
                },
            )
        except FormParserError as error:
            raise BadInput(f"the multipart body is malformed: {error}") from None

    def write(self, chunk: bytes) -> None:
        try:
            self._parser.write(chunk)
        except FormParserError as error:
            raise BadInput(f"the multipart body is malformed: {error}") from None

    def check(self) -> None:
        if not self._ended:
            raise BadInput("the multipart body is cut off")
        for name in self._drafts:
            count = self._fields[name]
            if count > 1 or (name == "file" and count == 0):
                raise BadInput(f"the form needs one field named {name!r}, and has {count}")
        if options := self._fields.keys() - self._drafts.keys():
            name = min(options)
            raise BadInput(f"{name} is a query parameter, like ?{name}=..., and no field")

    def _header(self, data: bytes, start: int, end: int) -> None:
        self._headers += data[start:end]

    def _begin(self) -> None:
        named = re.search(rb';\s*name=(?:"(\w{1,20})"|(\w{1,20})\b)', self._headers)
        self._field = (named[1] or named[2]).decode() if named else ""
        if self._field in self._drafts or self._field in UploadOptions.model_fields:
            self._fields[self._field] += 1
        self._headers = b""

    def _data(self, data: bytes, start: int, end: int) -> None:
        if self._field in self._drafts:
            self._drafts[self._field].write(data[start:end])

    def _end(self) -> None:
        self._ended = True
