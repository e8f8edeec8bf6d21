"""Turns every failure into the answer that its client understands, and one line in the log."""

import asyncio
import logging

from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from captioner.core.errors import CaptionerError, InputError, JobCancelledError, ModelError, OptionError
from captioner.core.job_report import describe

_log = logging.getLogger(__name__)

_RETRY_AFTER_S = 5
_LONGEST_MESSAGE = 600
_CODES = {
    401: "invalid_api_key",
    404: "unknown_url",
    408: "upload_stalled",
    413: "file_too_large",
    429: "rate_limit_exceeded",
}


class Refusal(Exception):
    def __init__(self, status: int, message: str, field: str | None = None) -> None:
        super().__init__(message)
        self.status, self.field = status, field


def is_for_bazarr(request: Request) -> bool:
    return request.scope["path"].strip("/").rpartition("/")[2] in ("asr", "detect-language")


def as_refusal(error: BaseException) -> Refusal:
    if isinstance(error, Refusal):
        return error
    if isinstance(error, InputError | OptionError):
        return Refusal(400, str(error))
    if isinstance(error, JobCancelledError | asyncio.CancelledError):
        return Refusal(503, "The server is stopping.")
    if not isinstance(error, CaptionerError):
        _log.debug("A request's traceback:", exc_info=error)
    return Refusal(503 if isinstance(error, ModelError) else 500, describe(error))


def report(request: Request, refusal: Refusal) -> dict[str, dict[str, str | None]]:
    """Log it, and give it in OpenAI's shape. The address is not logged, since it may hold a key."""
    status, message = refusal.status, str(refusal)[:_LONGEST_MESSAGE]
    level = logging.DEBUG if status in (404, 405) else logging.WARNING
    _log.log(level, "Answered %s with %d: %s", client_name(request), status, message)
    kind = "server_error" if status >= 500 else "requests" if status == 429 else "invalid_request_error"
    return {"error": {"message": message, "type": kind, "param": refusal.field, "code": _CODES.get(status)}}


def client_name(request: Request) -> str:
    return request.client.host if request.client else "a client"


def refuse(request: Request, refusal: Refusal) -> Response:
    body, status = report(request, refusal), refusal.status
    headers = {"retry-after": str(_RETRY_AFTER_S)} if status == 429 else {}
    if not is_for_bazarr(request):
        return JSONResponse(body, status, headers)
    # Bazarr takes any body for the subtitles, whatever the status.
    reason = str(body["error"]["message"]).encode("unicode_escape").decode().strip()
    return Response(None, status, headers | {"captioner-error": reason})


class Refusing:
    """Answers for whatever the application raises, even its cancellation when the server stops."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        has_answered = scope["type"] != "http"

        async def noting_start(message: Message) -> None:
            nonlocal has_answered
            has_answered = True
            await send(message)

        try:
            await self._app(scope, receive, noting_start)
        except ClientDisconnect:
            _log.info("%s left, so its job was cancelled.", client_name(Request(scope)))
        except (Exception, asyncio.CancelledError) as error:
            if has_answered:
                raise
            await refuse(Request(scope), as_refusal(error))(scope, receive, send)
