"""The fields of a form that one of our own pages has posted."""

from typing import Annotated
from urllib.parse import parse_qsl

from fastapi import Depends, Request

from selfplay_api.http import cookies
from selfplay_api.http.bodies import small_body

_MOST_BYTES = 8192


async def _fields(request: Request) -> dict[str, str]:
    """FastAPI's own forms are read whole, however large, before anyone is asked for a token."""
    cookies.require_own_page(request)
    body = await small_body(request, _MOST_BYTES, "the form")
    return dict(parse_qsl(body.decode(errors="replace")))


FormFields = Annotated[dict[str, str], Depends(_fields)]
