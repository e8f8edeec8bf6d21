"""Closes a connection gently when the answer comes before the end of the request's body."""

import asyncio
from contextlib import suppress

from starlette.datastructures import Headers, MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send

_LONGEST_S = 30
_IDLE_S = 2


class Lingering:
    """Most clients send all of a body before they read, so closing at once would hide the refusal from them.

    Left to itself, uvicorn would do that, or else discard a body for as long as it came.
    """

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        headers = Headers(raw=scope.get("headers", []))
        is_unread = "transfer-encoding" in headers or headers.get("content-length", "0") != "0"
        is_refused = False

        async def noting_end() -> Message:
            nonlocal is_unread
            message = await receive()
            is_unread = message.get("more_body", False)
            return message

        async def holding_open(message: Message) -> None:
            nonlocal is_refused
            if message["type"] == "http.response.start":
                if is_refused := is_unread and message["status"] >= 400:
                    MutableHeaders(scope=message)["connection"] = "close"
            elif is_refused and not message.get("more_body"):
                await send({**message, "more_body": True})  # Its length shows the client that it is whole.
                with suppress(TimeoutError):
                    async with asyncio.timeout(_LONGEST_S):
                        while is_unread:
                            async with asyncio.timeout(_IDLE_S):
                                await noting_end()
                message = {"type": "http.response.body"}
            await send(message)

        await self._app(scope, noting_end, holding_open)
