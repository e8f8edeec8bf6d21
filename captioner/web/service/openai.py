"""OpenAI's audio API. A request's `model` is never read: the server has the one that it started with."""

import math
import time
from dataclasses import dataclass, replace
from functools import partial

from starlette.requests import Request
from starlette.responses import JSONResponse, PlainTextResponse, Response
from starlette.routing import Route

from captioner.core.captions import Captions
from captioner.core.job import Options
from captioner.formats.paths import without_folders
from captioner.text.languages import UNDETERMINED, base_language
from captioner.web.service import documents, fields, known_speakers
from captioner.web.service.documents import Document
from captioner.web.service.engine import Engine
from captioner.web.service.errors import Refusal
from captioner.web.service.events import EventStream
from captioner.web.service.job import RequestJob
from captioner.web.service.queue import Queue
from captioner.web.service.upload import Upload

_FORMATS = ("json", "text", *documents.SUBTITLES, "verbose_json")
_DIARIZED = "diarized_json"
_GRANULARITIES = "timestamp_granularities"
_USUAL_MODEL = "whisper-1"  # Some clients offer only the models whose names they know.


@dataclass(frozen=True, slots=True)
class _Order:
    options: Options
    format: str
    granularities: frozenset[str]
    is_streamed: bool
    samples: list[tuple[str, bytes]]
    """Of known speakers, by name."""


class OpenAiRoutes:
    def __init__(self, engine: Engine, queue: Queue) -> None:
        self._engine, self._queue, self._started = engine, queue, int(time.time())

    def routes(self) -> list[Route]:
        return [
            Route("/v1/audio/transcriptions", partial(self._audio, translates=False), methods=["POST"]),
            Route("/v1/audio/translations", partial(self._audio, translates=True), methods=["POST"]),
            Route("/v1/models", self._list_models),
            Route("/v1/models/{name:path}", self._get_model),
        ]

    async def _list_models(self, request: Request) -> Response:
        names = without_folders(self._engine.model_name), _USUAL_MODEL
        return JSONResponse({"object": "list", "data": list(map(self._model, names))})

    async def _get_model(self, request: Request) -> Response:
        """Every name stands for the one model, here as in a transcription."""
        return JSONResponse(self._model(request.path_params["name"]))

    def _model(self, name: str) -> Document:
        return {"id": name, "object": "model", "created": self._started, "owned_by": "captioner"}

    async def _audio(self, request: Request, *, translates: bool) -> Response:
        async with self._queue.admitting(request, "file") as ticket:
            upload = ticket.upload
            order = _read_order(upload.fields, self._engine.options, translates=translates)
            if not order.is_streamed:
                return await self._queue.run(
                    ticket, lambda job: _answer(self._caption(upload, order, job), order)
                )
            events = EventStream()

            def work(job: RequestJob) -> None:
                if not translates:
                    job.on_words = partial(events.add_words, options=order.options)
                events.finish(self._caption(upload, order, job), has_speakers=order.format == _DIARIZED)

            return await events.response(request, self._queue.run(ticket, work))

    def _caption(self, upload: Upload, order: _Order, job: RequestJob) -> Captions:
        options = order.options
        if order.samples:
            voices, on_words, job.on_words = upload.path.with_name("voices"), job.on_words, None
            known_speakers.save_voices(self._engine, order.samples, voices, job)
            options, job.on_words = replace(options, voices=voices), on_words
        return self._engine.caption(upload.path, options, job)


def _read_order(form: fields.Fields, options: Options, *, translates: bool) -> _Order:
    format = fields.choice(
        form, "response_format", _FORMATS if translates else (*_FORMATS, _DIARIZED), "json"
    )
    granularities = frozenset(form.getlist(_GRANULARITIES))
    if granularities - {"word", "segment"}:
        raise Refusal(400, f"{_GRANULARITIES} may hold word and segment.", _GRANULARITIES)
    is_streamed = fields.switch(form, "stream")
    if is_streamed and format in documents.SUBTITLES:
        raise Refusal(400, f"{format} cannot be streamed. Ask for json, or leave out stream.", "stream")
    candidates = form.getlist("languages")
    options = fields.with_language(
        options, form.get("language") or (candidates[0] if len(candidates) == 1 else "")
    )
    options = fields.with_prompt(options, form.get("prompt", ""), form.getlist("keywords"))
    options = replace(options, translate=("en",)) if translates else options
    if format != _DIARIZED:
        return _Order(options, format, granularities, is_streamed, [])
    samples = known_speakers.read_samples(form)
    return _Order(fields.with_speakers(options), format, granularities, is_streamed, samples)


def _answer(captions: Captions, order: _Order) -> Response:
    if order.format in documents.SUBTITLES:
        return documents.as_file(captions, order.format)
    text, language = documents.text(captions), captions.transcript.language
    seconds = captions.spoken.media.duration_ms / 1000
    if order.format == "text":
        return PlainTextResponse(text + "\n")
    body: Document = {"text": text, "usage": {"type": "duration", "seconds": math.ceil(seconds)}}
    if order.format == _DIARIZED:
        return JSONResponse(
            {"task": "transcribe", "duration": seconds, **body, "segments": documents.turns(captions)}
        )
    if order.format == "verbose_json":
        task = "translate" if order.options.translate else "transcribe"
        name = documents.whisper_name("en" if order.options.translate else language)
        body = {"task": task, "language": name, "duration": seconds, **body}
    elif not order.options.translate:
        body["languages"] = [] if language == UNDETERMINED else [{"code": base_language(language)}]
    # Early versions of Subtitle Edit ask for times in plain json.
    if order.format == "verbose_json" or order.granularities:
        body["segments"] = documents.segments(captions, with_words="word" in order.granularities)
    if "word" in order.granularities:
        body["words"] = documents.words(captions)
    return JSONResponse(body)
