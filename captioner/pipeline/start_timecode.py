"""Lays subtitles whose times count from a start timecode on a recording, whose times count from zero."""

from dataclasses import replace

from captioner.config.options import frame_rate, preset_for, start_timecode
from captioner.core.captions import Captions, Transcript
from captioner.core.context import get_logger
from captioner.core.job import Options
from captioner.core.times import moved
from captioner.formats.timeline import moved_cue, start_offset_ms

_log = get_logger(__name__)


def from_zero(transcript: Transcript, options: Options) -> Transcript:
    """Takes the start timecode off cues that already count from it. Writers add it again.

    They count from it if more of them then fall within the recording, or, with no recording, if all do.
    """
    if options.start_timecode is None or not transcript.cues:
        return transcript
    media, starts = transcript.media, [cue.start_ms for cue in transcript.cues]
    fps, label = frame_rate(options, media), start_timecode(options, media)
    offset_ms = start_offset_ms(Captions(transcript, (), preset_for(options), fps=fps, start_timecode=label))
    if options.media is None:
        is_counted = min(starts) >= offset_ms > 0
    else:
        now, then = (sum(0 <= start - by < media.duration_ms for start in starts) for by in (0, offset_ms))
        is_counted = then > now
    if not is_counted:
        return transcript
    _log.info("The subtitles already count from %s, so it is not added again.", label)
    return replace(
        transcript,
        words=tuple(moved(word, -offset_ms) for word in transcript.words),
        cues=tuple(
            replace(moved_cue(cue, -offset_ms), start_ms=cue.start_ms - offset_ms) for cue in transcript.cues
        ),
    )
