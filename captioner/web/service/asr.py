"""whisper-asr-webservice's protocol, which Bazarr speaks."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import replace
from functools import partial
from importlib.metadata import version

from starlette.requests import Request
from starlette.responses import JSONResponse, PlainTextResponse, Response
from starlette.routing import Route

from captioner.core.captions import Captions
from captioner.core.job import Options
from captioner.text.languages import UNDETERMINED, base_language
from captioner.web.service import documents, fields
from captioner.web.service.engine import Engine
from captioner.web.service.errors import Refusal
from captioner.web.service.job import RequestJob
from captioner.web.service.queue import Queue, Ticket

# Older versions of Bazarr double the slash if the endpoint ends in one.
PATHS = frozenset(f"{root}{name}" for root in ("/", "//") for name in ("asr", "detect-language", "status"))

_OUTPUTS = ("txt", *documents.SUBTITLES, "tsv", "json")
_AS_BAZARR_KNOWS = {"yue": "zh"}  # It has no Cantonese, and gives up on a code that it lacks.


class AsrRoutes:
    def __init__(self, engine: Engine, queue: Queue) -> None:
        self._engine, self._queue = engine, queue
        self._version = f"captioner {version('captioner')}"

    def routes(self) -> list[Route]:
        return [
            route
            for root in ("/", "//")
            for route in (
                Route(f"{root}asr", self._asr, methods=["POST"]),
                Route(f"{root}detect-language", self._detect_language, methods=["POST"]),
                Route(f"{root}status", self._status),
            )
        ]

    async def _status(self, request: Request) -> Response:
        """What Bazarr's Test Connection button asks for."""
        return JSONResponse({"version": self._version})

    async def _asr(self, request: Request) -> Response:
        query = request.query_params
        options, output = self._options(query), fields.choice(query, "output", _OUTPUTS, "txt")
        with_words = fields.switch(query, "word_timestamps")
        async with self._admitting(request) as ticket:
            upload = ticket.upload

            def work(job: RequestJob) -> Response:
                captions = self._engine.caption(upload.path, options, job)
                if _is_mislabelled_english(captions, options):
                    again = replace(options, language=None, translate=("en",), media=upload.path)
                    captions = self._engine.caption(captions.spoken, again, job)
                return _answer(captions, output, with_words=with_words)

            return await self._queue.run(ticket, work)

    async def _detect_language(self, request: Request) -> Response:
        async with self._admitting(request) as ticket:
            found = await self._queue.run(ticket, partial(self._engine.identify_language, ticket.upload.path))
        code = _AS_BAZARR_KNOWS.get(found.code, found.code) if found else UNDETERMINED
        share = round(float(found.share), 3) if found else 0.0
        return JSONResponse(
            {"detected_language": documents.whisper_name(code), "language_code": code, "confidence": share}
        )

    @asynccontextmanager
    async def _admitting(self, request: Request) -> AsyncIterator[Ticket]:
        query = request.query_params
        is_raw = not fields.switch(query, "encode", default=True)
        # Bazarr can tell which video it is, for the log.
        name = query.get("video_file", "").replace("\\", "/").rpartition("/")[2][-200:]
        async with self._queue.admitting(request, "audio_file", is_raw=is_raw) as ticket:
            ticket.upload = replace(ticket.upload, name=name or ticket.upload.name)
            yield ticket

    def _options(self, query: fields.Fields) -> Options:
        options = fields.with_language(self._engine.options, query.get("language", ""))
        options = fields.with_prompt(options, query.get("initial_prompt", ""))
        if fields.choice(query, "task", ("transcribe", "translate"), "transcribe") == "translate":
            options = replace(options, translate=("en",))
        if fields.switch(query, "diarize"):
            fewest, most = (_count(query, name) for name in ("min_speakers", "max_speakers"))
            options = fields.with_speakers(options, most if fewest == most else None)
        return options


def _count(query: fields.Fields, name: str) -> int | None:
    value = query.get(name, "")
    if value and not (value.isdecimal() and len(value) < 4):
        raise Refusal(400, f"{name} must be a whole number under 1,000.", name)
    return int(value) if value else None


def _is_mislabelled_english(captions: Captions, options: Options) -> bool:
    """Bazarr goes by a track's tag, takes an untagged one for English, and files the answer as English."""
    is_other = base_language(captions.transcript.language) not in ("en", UNDETERMINED)
    return is_other and base_language(options.language or "") == "en" and not options.translate


def _answer(captions: Captions, output: str, *, with_words: bool) -> Response:
    if output not in ("json", "tsv"):
        return documents.as_file(captions, output)
    segments = documents.segments(captions, with_words=with_words)
    if output == "json":
        language = base_language(captions.spoken.language)
        return JSONResponse({"text": documents.text(captions), "segments": segments, "language": language})
    rows = (
        f"{s['start'] * 1000:.0f}\t{s['end'] * 1000:.0f}\t{' '.join(s['text'].split())}\n" for s in segments
    )
    return PlainTextResponse("start\tend\ttext\n" + "".join(rows), media_type="text/tab-separated-values")
