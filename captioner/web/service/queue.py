"""Admits requests while there is room, runs their jobs, and cancels a job when its client leaves."""

import asyncio
import logging
import threading
import time
from collections.abc import AsyncIterator, Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, asynccontextmanager
from dataclasses import dataclass
from typing import TypeVar

from starlette.requests import ClientDisconnect, Request

from captioner.core.errors import InputError
from captioner.media.source import UNNAMED, working_folder
from captioner.web.service import upload as uploads
from captioner.web.service.errors import Refusal, client_name
from captioner.web.service.job import RequestJob
from captioner.web.service.upload import Upload

T = TypeVar("T")

_log = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class Limits:
    jobs: int
    """How many run at once."""
    waiting: int
    """How many more may be uploading, or waiting their turn."""
    upload_bytes: int


@dataclass(slots=True)
class Ticket:
    """A request that has a place, and whose upload is whole."""

    request: Request
    upload: Upload
    held: ExitStack
    """The place and the upload's folder."""


class Queue:
    def __init__(self, limits: Limits) -> None:
        self._limits = limits
        self._places = set[object]()
        self._pool = ThreadPoolExecutor(limits.jobs, "captioner-request")

    def close(self) -> None:
        self._pool.shutdown(wait=False, cancel_futures=True)

    @asynccontextmanager
    async def admitting(self, request: Request, field: str, *, is_raw: bool = False) -> AsyncIterator[Ticket]:
        """The place and the upload are given up when the block ends, unless it has started a job."""
        uploads.check_headers(request, self._limits.upload_bytes)
        if len(self._places) >= self._limits.jobs + self._limits.waiting:
            raise Refusal(429, "The queue is full. Try again later.")
        with ExitStack() as held:
            self._places.add(place := object())
            held.callback(self._places.discard, place)
            folder = held.enter_context(working_folder())
            upload = await uploads.receive(request, folder, field, self._limits.upload_bytes, is_raw=is_raw)
            yield Ticket(request, upload, held)

    async def run(self, ticket: Ticket, work: Callable[[RequestJob], T]) -> T:
        """Cancelling this cancels the job. Its place and upload last until its thread has let go of them."""
        cancel = threading.Event()
        job = RequestJob(cancel, lambda: len(self._places) == 1)
        future = self._pool.submit(self._work, ticket, work, job)
        held = ticket.held.pop_all()
        future.add_done_callback(lambda _: held.close())
        result = asyncio.wrap_future(future)
        # After the body, the only message that can come says that the client has left.
        left = asyncio.ensure_future(ticket.request.receive())
        try:
            await asyncio.wait((result, left), return_when=asyncio.FIRST_COMPLETED)
            if not result.done():
                raise ClientDisconnect
            return result.result()
        finally:
            cancel.set()
            left.cancel()
            result.cancel()

    def _work(self, ticket: Ticket, work: Callable[[RequestJob], T], job: RequestJob) -> T:
        started, upload = time.monotonic(), ticket.upload
        job.is_in_batch = not job.is_alone()

        def named(message: str) -> str:
            return message.replace(UNNAMED, upload.name)

        try:
            with job.running():
                result = work(job)
        except InputError as error:
            raise InputError(named(str(error))) from None
        for notice in dict.fromkeys(job.notices):
            if notice.is_warning:
                _log.warning("%s: %s", upload.name, named(notice.message))
            else:
                _log.info("%s", named(notice.message), extra={"is_notice": True})
        client, path = client_name(ticket.request), ticket.request.scope["path"]
        _log.info("%s from %s: %s, in %.1f s.", path, client, upload.name, time.monotonic() - started)
        return result
