"""OpenAI's stream=true: the text as server-sent events, a window at a time."""

import asyncio
import json
from collections.abc import AsyncIterator, Awaitable

from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response, StreamingResponse

from captioner.core.captions import Captions, Transcript
from captioner.core.context import JobContext
from captioner.core.job import Options
from captioner.core.types import join_words
from captioner.pipeline.captions import make_captions
from captioner.web.service import documents
from captioner.web.service.documents import Document
from captioner.web.service.errors import as_refusal, report


class EventStream:
    """The job's thread adds events. They wait in memory, so a slow reader keeps no place in the queue."""

    def __init__(self) -> None:
        self._loop = asyncio.get_running_loop()
        self._events: asyncio.Queue[Document | None] = asyncio.Queue()
        self._sent = self._space = ""

    def add_words(self, heard: Transcript, options: Options) -> None:
        with JobContext().running():  # Its notices would repeat those of the whole.
            words = documents.spoken_words(make_captions(heard, options))
        if words:
            self._add_text(self._space + join_words(words))
            self._space = " " * words[-1].space_after

    def finish(self, captions: Captions, *, has_speakers: bool) -> None:
        text = documents.text(captions)
        if text.startswith(self._sent) and text != self._sent:
            self._add_text(text[len(self._sent) :])
        for turn in documents.turns(captions) if has_speakers else ():
            self._add(turn)
        # Subtitle Edit takes its times from `segments`, which OpenAI's own event lacks.
        self._add({"type": "transcript.text.done", "text": text, "segments": documents.segments(captions)})

    async def response(self, request: Request, job: Awaitable[None]) -> Response:
        """It waits for the first event, so that a bad file still gets its status."""
        task = asyncio.ensure_future(job)
        task.add_done_callback(self._end)
        try:
            first = await self._events.get()
        except asyncio.CancelledError:
            task.cancel()
            raise
        if first is None:
            await task
        headers = {"cache-control": "no-cache", "x-accel-buffering": "no"}  # nginx would hold them back.
        return StreamingResponse(self._lines(request, first, task), 200, headers, "text/event-stream")

    async def _lines(
        self, request: Request, event: Document | None, task: asyncio.Future[None]
    ) -> AsyncIterator[str]:
        try:
            while event is not None:
                yield _line(event)
                event = await self._events.get()
            if (error := task.exception()) is None:
                yield "data: [DONE]\n\n"
            elif not isinstance(error, ClientDisconnect):
                yield _line({"type": "error", **report(request, as_refusal(error))})
        finally:
            task.cancel()

    def _end(self, task: asyncio.Future[None]) -> None:
        if not task.cancelled():
            task.exception()  # Or asyncio would complain that nobody saw it, if the client has left.
        self._events.put_nowait(None)

    def _add_text(self, delta: str) -> None:
        self._sent += delta
        self._add({"type": "transcript.text.delta", "delta": delta})

    def _add(self, event: Document) -> None:
        self._loop.call_soon_threadsafe(self._events.put_nowait, event)


def _line(event: Document) -> str:
    return f"event: {event['type']}\ndata: {json.dumps(event)}\n\n"
