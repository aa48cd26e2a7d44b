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
            if _is_paced(scope, message):
                # The turn is over before the chunk is sent, for which a slow reader may take long.
                async with self._lane.turn(may_refuse=False):
                    await asyncio.sleep(0)  # in which others that have a chunk join the queue
            await send(message)

        await self._app(scope, receive, send_in_turn)


def _is_paced(scope: Scope, message: Message) -> bool:
    if message["type"] != "http.response.body":
        return False
    if "work" in getattr(scope.get("route"), "tags", ()):
        return False
    # The schema is the one long answer that has a single chunk and has taken no turn.
    return bool(message.get("more_body") or scope["path"].endswith("/openapi.json"))
