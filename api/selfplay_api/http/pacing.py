"""Long answers are sent a chunk at a time in turn, so that short ones get out between them."""

import asyncio

from starlette.types import ASGIApp, Message, Receive, Scope, Send

from selfplay_api.http.turns import Lane


class PaceLongAnswers:
    """Exports, replays, downloads and scripts, but not the files that workers fetch."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app
        self._lane = Lane(1, rest_seconds=0.004)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_in_turn(message: Message) -> None:
            is_for_worker = "work" in getattr(scope.get("route"), "tags", ())
            if message.get("more_body") and not is_for_worker:
                # The turn is over before the chunk is sent, for which a slow reader may take long.
                async with self._lane.turn(may_refuse=False):
                    await asyncio.sleep(0)  # in which others that have a chunk join the queue
            await send(message)

        if scope["type"] == "http" and scope["path"].endswith("/openapi.json"):
            # FastAPI's own route takes no dependency, and writes the whole schema each time.
            async with scope["app"].state.lanes.heavy.turn(may_refuse=False):
                await asyncio.sleep(0)
        await self._app(scope, receive, send_in_turn)
