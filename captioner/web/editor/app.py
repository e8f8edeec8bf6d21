"""The editor's routes. All but the ticket's lie under the token, so the page uses relative links."""

import asyncio
import json
from collections.abc import AsyncIterator, Callable
from contextlib import suppress
from typing import Any
from urllib.parse import quote

from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import FileResponse, RedirectResponse, Response, StreamingResponse
from starlette.routing import Mount, Route

from captioner.core.errors import CaptionerError
from captioner.core.job_report import describe
from captioner.editing import requests
from captioner.editing.document import ConflictError, EditError
from captioner.editing.editor import Editor
from captioner.editing.journal import JournalError
from captioner.formats.review import editor_page
from captioner.web.editor.tickets import TICKET_PATH, Tickets
from captioner.web.guard import Access, Guard

MAX_BODY_BYTES = 1_000_000
_MOST_WAITING_EVENTS = 1000
_PING_S = 15
_PRIVATE = {"cache-control": "no-store", "referrer-policy": "no-referrer"}

_encode = json.JSONEncoder(separators=(",", ":"), check_circular=False).encode


def make_app(editor: Editor, token: str) -> Guard:
    routes, tickets = _Routes(editor), Tickets(token)

    async def enter(request: Request) -> Response:
        ports = request.scope["client"][1], request.scope["server"][1]
        if not tickets.redeem(request.query_params.get("ticket", ""), *ports):
            return Response("This link works once. Open the address that captioner edit printed.", 403)
        return RedirectResponse(f"/{token}/", 303, _PRIVATE)

    own = [
        Route("/", routes.page),
        Route("/document", routes.document),
        Route("/events", routes.events),
        Route("/media", routes.media),
        Route("/tasks/{id:int}/cancel", routes.cancel, methods=["POST"]),
        _post("/edits", routes.edit),
        _post("/save", lambda body: _json(editor.save())),
        _post("/export", lambda body: _json(editor.export(requests.Request(body)))),
        _post("/download", routes.download),
        _post("/tasks", lambda body: _json(editor.start_task(requests.Request(body)), 202)),
    ]
    handlers = dict.fromkeys((CaptionerError, HTTPException, ClientDisconnect, Exception), _explain)
    app = Starlette(
        routes=[Route(TICKET_PATH, enter), Mount(f"/{token}", routes=own)], exception_handlers=handlers
    )
    access = Access(token, is_key_in_path=True, open_paths=frozenset({TICKET_PATH}))
    return Guard(app, access, _refuse)


class _Routes:
    def __init__(self, editor: Editor) -> None:
        self._editor = editor

    def page(self, request: Request) -> Response:
        return Response(editor_page(), headers=_PRIVATE, media_type="text/html")

    def document(self, request: Request) -> Response:
        return _json(self._editor.content())

    def edit(self, body: object) -> Response:
        if not isinstance(body, list):
            return _json(self._editor.edit(requests.Request(body)))
        for each in body:  # From a tab that is closing, and will read no answer.
            with suppress(EditError):
                self._editor.edit(requests.Request(each))
        return _json({})

    def download(self, body: object) -> Response:
        name, content = self._editor.download(requests.Request(body))
        headers = _PRIVATE | {"content-disposition": f"attachment; filename*=UTF-8''{quote(name, safe='')}"}
        return Response(content, headers=headers, media_type="application/octet-stream")

    def cancel(self, request: Request) -> Response:
        self._editor.tasks.cancel(request.path_params["id"])
        return _json({})

    def media(self, request: Request) -> Response:
        """A version keeps its address, since a player goes on asking for ranges of the one that it has."""
        versions = {str(number): each for number, each in enumerate(self._editor.playables, 1)}
        version = versions.get(request.query_params.get("version", str(len(versions))))
        if version is None or not version.path.is_file():
            raise HTTPException(404, "There is nothing to play yet, or the recording has been moved.")
        return FileResponse(version.path, headers=_PRIVATE, media_type=version.media_type)

    async def events(self, request: Request) -> Response:
        since = request.headers.get("last-event-id") or request.query_params.get("since", "0")
        if not (since.isascii() and since.isdigit() and len(since) < 16):
            raise EditError("'since' must be a revision.")
        return StreamingResponse(self._stream(int(since)), headers=_PRIVATE, media_type="text/event-stream")

    async def _stream(self, since: int) -> AsyncIterator[str]:
        loop, queue = asyncio.get_running_loop(), asyncio.Queue[tuple[str, dict[str, Any]]]()

        def listener(event: str, content: dict[str, Any]) -> None:
            with suppress(RuntimeError):  # The server has stopped.
                loop.call_soon_threadsafe(queue.put_nowait, (event, content))

        try:
            await run_in_threadpool(self._editor.listen, listener, since)
            yield "retry: 500\n\n"
            # A tab that has stopped reading is dropped. It catches up when it connects again.
            while queue.qsize() < _MOST_WAITING_EVENTS:
                try:
                    event, content = await asyncio.wait_for(queue.get(), _PING_S)
                except TimeoutError:
                    yield ":\n\n"
                    continue
                id = f"id: {content['revision']}\n" if event == "patch" else ""
                yield f"event: {event}\n{id}data: {_encode(content)}\n\n"
        finally:
            loop.run_in_executor(None, self._editor.session.forget, listener)


def _post(path: str, answer: Callable[[object], Response]) -> Route:
    async def endpoint(request: Request) -> Response:
        body = bytearray()
        async for chunk in request.stream():
            body += chunk
            if len(body) > MAX_BODY_BYTES:
                raise HTTPException(413, f"A request can have {MAX_BODY_BYTES // 10**6} MB.")
        try:
            parsed = json.loads(body or "{}")
        except (ValueError, RecursionError):
            raise EditError("The request is not JSON.") from None
        return await run_in_threadpool(answer, parsed)

    return Route(path, endpoint, methods=["POST"])


def _json(content: object, status: int = 200) -> Response:
    return Response(_encode(content), status, _PRIVATE, "application/json")


def _refuse(request: Request, status: int, reason: str) -> Response:
    if status == 401:
        reason = "This address is from an earlier run. Open the one that captioner edit printed."
    return _json({"error": reason}, status)


def _explain(request: Request, error: Exception) -> Response:
    if isinstance(error, HTTPException):
        return _json({"error": error.detail}, error.status_code)
    statuses = {ConflictError: 409, JournalError: 507, CaptionerError: 400, ClientDisconnect: 400}
    status = next((status for kind, status in statuses.items() if isinstance(error, kind)), 500)
    return _json({"error": describe(error)}, status)
