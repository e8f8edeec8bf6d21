"""What a document's rules mean for its recording."""

from collections.abc import Sequence
from dataclasses import replace

from captioner.core.captions import Captions, Transcript
from captioner.core.job import Options
from captioner.editing.cutting import Cutter
from captioner.editing.document import Entry, Rules
from captioner.pipeline.captions import as_they_stand


class Setting:
    def __init__(self, frame: Transcript, rules: Rules, options: Options) -> None:
        """`options` are the command line's, and `rules` take the place of their presets."""
        self.rules = rules
        self.options = replace(options, presets=rules.presets, overrides=rules.overrides)
        self.frame = replace(frame, media=replace(frame.media, shot_changes_ms=rules.shot_changes_ms or ()))
        self.blank = replace(as_they_stand(self.frame, self.options), as_built=None)
        """Captions with no cues."""
        self.preset = self.blank.preset
        self.cutter = Cutter(self.preset, self.blank.fps, self.frame.media)

    @property
    def lacks_shots(self) -> bool:
        is_unknown = self.rules.shot_changes_ms is None and bool(self.frame.media.width)
        return is_unknown and self.preset.timing.snap_to_shots

    def captions(self, entries: Sequence[Entry]) -> Captions:
        """The cues exactly as they are."""
        cues = tuple(entry.cue for entry in entries)
        words = tuple(word for cue in cues for line in cue.lines for word in line)
        transcript = replace(self.frame, words=words, cues=cues, cue_times="authored")
        return replace(self.blank, transcript=transcript, cues=cues)
