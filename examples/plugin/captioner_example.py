"""A captioner plug-in, with an output format and an aligner. pyproject.toml registers both."""

from collections.abc import Sequence

from captioner import Captions
from captioner.core.clip import Clip, WordTime
from captioner.core.protocols import Aligner, ModelRequest
from captioner.core.timecode import format_clock
from captioner.core.types import SAMPLES_PER_MS, Token
from captioner.text.words import join_words

FRAME_MS = 10


def write_sbv(captions: Captions) -> str:
    """YouTube's SubViewer format. The lines are already broken and timed, so a writer only spells them."""
    blocks = []
    for cue in captions.cues:
        times = f"{format_clock(cue.start_ms)},{format_clock(cue.end_ms)}"
        blocks.append("\n".join([times, *map(join_words, cue.lines)]) + "\n")
    return "\n".join(blocks)


class PacedAligner:
    """Supposes an even pace of letters wherever there is sound. It is rough, and needs no model."""

    name = "paced"

    def covers(self, language: str) -> bool:
        return True

    def align(self, clip: Clip, words: Sequence[Token], language: str) -> list[WordTime | None]:
        """Times are on the clip's own clock. captioner repairs them and maps them to the recording."""
        frames = clip.duration_ms // FRAME_MS
        if not frames:
            return [None] * len(words)
        levels = clip.samples[: frames * FRAME_MS * SAMPLES_PER_MS].reshape(frames, -1).std(axis=1)
        (sounding,) = (levels >= levels.max() / 20).nonzero()
        pace = (len(sounding) - 1) / max(1, sum(len(word.text) for word in words))
        times: list[WordTime | None] = []
        letters = 0
        for word in words:
            first, last = sounding[int(letters * pace)], sounding[int((letters + len(word.text)) * pace)]
            times.append(WordTime(int(first) * FRAME_MS, int(last) * FRAME_MS, confidence=0.5))
            letters += len(word.text)
        return times


def load_aligner(request: ModelRequest) -> Aligner:
    """Called once, when the aligner is first needed. `request` has the device, threads and model name."""
    return PacedAligner()
