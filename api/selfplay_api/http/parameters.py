"""Parameters that many routes take."""

from typing import Annotated

from fastapi import Depends, Path, Query, Request

from selfplay_api.store.paging import Window
from selfplay_api.store.storage import Storage

MOST_ITEMS = 1000


async def _storage(request: Request) -> Storage:
    storage: Storage = request.app.state.storage
    return storage


async def _window(
    limit: Annotated[int, Query(ge=1, le=MOST_ITEMS)] = 100,
    cursor: Annotated[str, Query(pattern="^[0-9]{1,18}$", description="A page's `next`.")] = "0",
) -> Window:
    return Window(limit, int(cursor))


StorageOf = Annotated[Storage, Depends(_storage)]
Paged = Annotated[Window, Depends(_window)]
RowId = Annotated[int, Path(ge=0, lt=2**63)]
Role = Annotated[
    str | None,
    Query(
        max_length=100,
        pattern=r"^[^\x00]*$",
        description="May be left out in a game with one role.",
    ),
]
