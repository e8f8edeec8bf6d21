"""Transcribes a recording's windows."""

from collections.abc import Callable, Sequence

from captioner.core.activity import Recording
from captioner.core.captions import Transcript
from captioner.core.options import TranscribeOptions
from captioner.core.progress import Step
from captioner.core.roles import Inference
from captioner.core.types import Finding, WindowResult
from captioner.recognition.language_id import LanguageDetector, require_language
from captioner.recognition.recovery import RecoveringTranscriber
from captioner.recognition.window import WindowTranscriber
from captioner.speech.windows import Window, duration_ms
from captioner.text.languages import UNDETERMINED, base_language


def transcribe(
    inference: Inference,
    recording: Recording,
    windows: Sequence[Window],
    options: TranscribeOptions,
    finished: Sequence[WindowResult] = (),
    on_window: Callable[[WindowResult], None] = lambda result: None,
) -> Transcript:
    """`finished` has the first windows' results, from an earlier run. `on_window` gets the rest in order."""
    recognizer, results = inference.roles.recognizer, list(finished)
    given = base_language(options.language) if options.language else None
    if given:
        require_language(recognizer, given, "The language is")
    language = options.language or UNDETERMINED
    if windows:
        label, total_ms = f"Transcribing {recording.name}", sum(map(duration_ms, windows))
        done_ms, rest = sum(map(duration_ms, windows[: len(results)])), windows[len(results) :]
        inference.progress(Step(label, done_ms, total_ms, "ms", "transcribe"))
        languages = LanguageDetector(inference, recording, windows, given)
        transcriber = RecoveringTranscriber(
            WindowTranscriber(inference, recording, languages, options.vocabulary)
        )
        for window, result in zip(rest, inference.executor.map(transcriber.transcribe, rest), strict=True):
            on_window(result)
            results.append(result)
            done_ms += duration_ms(window)
            inference.progress(Step(label, done_ms, total_ms, "ms", "transcribe"))
        if any(result.words or result.findings for result in results):
            main = inference.executor.wait(languages.main)
            if main.code != given and any(result.words for result in results):
                language = main.code
            if main.doubt:
                end_ms = min(windows[-1][-1].end_ms, recording.audio.duration_ms)
                doubt = Finding("foreign", windows[0][0].start_ms, end_ms, main.doubt)
                results.insert(0, WindowResult([], [doubt]))
    words = tuple(word for result in results for word in result.words)
    findings = tuple(finding for result in results for finding in result.findings)
    return Transcript(language, words, models={"recognizer": recognizer.name}, findings=findings)
