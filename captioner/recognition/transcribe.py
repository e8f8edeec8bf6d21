"""Transcribes a recording's windows."""

from collections.abc import Callable, Sequence
from functools import partial

from captioner.core.activity import Recording
from captioner.core.captions import Transcript
from captioner.core.options import TranscribeOptions
from captioner.core.progress import Step
from captioner.core.roles import Inference
from captioner.core.types import Finding, WindowResult
from captioner.recognition.language_id import LanguageDetector
from captioner.recognition.main_language import require_language
from captioner.recognition.speculation import EarlyWindows
from captioner.recognition.window_steps import batch_size, given_language, window_steps
from captioner.speech.windows import Window, duration_ms
from captioner.text.languages import UNDETERMINED


def transcribe(
    inference: Inference,
    recording: Recording,
    windows: Sequence[Window],
    options: TranscribeOptions,
    finished: Sequence[WindowResult] = (),
    on_window: Callable[[WindowResult], None] = lambda result: None,
    early: EarlyWindows | None = None,
    on_words: Callable[[Transcript], None] | None = None,
) -> Transcript:
    """`finished` has the first windows' results, from an earlier run. `on_window` gets the rest in order."""
    recognizer, results = inference.roles.recognizer, list(finished)
    given = given_language(options)
    if given:
        require_language(recognizer, given, "The language is")
    language = options.language or UNDETERMINED
    rest, total_ms = windows[len(results) :], sum(map(duration_ms, windows))
    done_ms = total_ms - sum(map(duration_ms, rest))
    if early:
        inference.executor.wait(partial(early.hand_over, set(rest)))
    if windows or early:
        inference.progress(transcribing(recording.name, done_ms, total_ms))
    if windows:
        languages = LanguageDetector(inference, recording, windows, given, early.languages if early else None)
        steps = window_steps(inference, recording, languages, options)

        async def result_of(window: Window) -> WindowResult:
            result = await early.result(window, languages) if early else None
            return await steps(window) if result is None else result

        in_order = inference.executor.map(result_of, rest, batch_size(inference))
        for window, result in zip(rest, in_order, strict=True):
            on_window(result)
            if on_words and result.words:
                code = inference.executor.wait(languages.main_language)
                on_words(Transcript(language if code == given else code, tuple(result.words)))
            results.append(result)
            done_ms += duration_ms(window)
            inference.progress(transcribing(recording.name, done_ms, total_ms))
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


def transcribing(name: str, done_ms: int, total_ms: int | None) -> Step:
    return Step(f"Transcribing {name}", done_ms, total_ms, "ms", "transcribe")
