"""Warns of what a format leaves out of an author's subtitles."""

from captioner.core.captions import Captions
from captioner.core.context import get_logger
from captioner.core.wording import list_some

logger = get_logger(__name__)


def warn_of_losses(
    captions: Captions, format_name: str, *, ruby: bool = False, drawings: bool = False, italics: bool = False
) -> None:
    """Name what a viewer of the source saw, and the format cannot show."""
    sources = [cue.source for cue in captions.cues if cue.source]
    lost = {
        "ruby text": [s.line for s in sources if ruby and any(tag.style.ruby for tag in s.tags)],
        "italics": [
            s.line for s in sources if italics and s.line and any(tag.style.italic for tag in s.tags)
        ],
        "drawings": [
            event.line
            for s in sources
            if drawings
            for event in s.non_text_events
            if event.is_drawing and not event.draws_a_cue
        ],
    }
    for what, lines in lost.items():
        if lines:
            logger.warning("The %s leaves out the %s at line %s.", format_name, what, list_some(lines))
