"""Finds the cuts in a large video, and decodes only its keyframes and the stretches that may hold one.

A cut shows in a packet much larger than those before it, or in a keyframe unlike the last picture seen.
A frame can be decoded only from the keyframe before it, so the video is taken a group of pictures at a time.
"""

from collections import deque
from collections.abc import Callable, Iterable, Iterator

import numpy as np

from captioner.media.clock import LONGEST_DROPOUT, Packet
from captioner.media.thumbnails import (
    CONTEXT,
    LEAST_CHANGE,
    ChangeMeter,
    Thumbnail,
    Thumbnailer,
    difference,
)

_INTRA_GROUP = 12  # Frames, where each is a keyframe.
_MOST_GROUP_BYTES = 256 << 20

_SPIKE_HISTORY = 16  # Packets. Encoders spend much more on one in every few.
_SPIKE_RATIO = 1.5
_SPIKE_SHARE = 0.3  # Of the keyframe's size.
_NEW_TONES = 12.0
_FADING_TONES = 2.0
_FADE_PACKETS = 4
_SUDDEN_RATIO = 2.0


def skim(
    packets: Iterable[Packet], reader: Thumbnailer, peeker: Thumbnailer, number: Callable[[int | None], int]
) -> set[int]:
    """The frames that start a shot. `number` gets each frame's pts in the order shown, and numbers it."""
    groups = _groups(packets, number)
    group = _Group(first, groups) if (first := next(groups, None)) else None
    del first  # Only the groups in hand stay in memory.
    skimmer = _Skimmer(reader, peeker)
    while group:
        skimmer.search(group)
        group = group.following()
    return skimmer.cuts()


def _groups(packets: Iterable[Packet], number: Callable[[int | None], int]) -> Iterator[list[Packet]]:
    """Each packet's pts becomes its frame's number."""

    def numbered(group: list[Packet]) -> list[Packet]:
        in_order = group if any(p.pts is None for p in group) else sorted(group, key=lambda p: p.pts or 0)
        for packet in in_order:
            packet.pts, packet.dts = number(packet.pts), None
        return group

    group: list[Packet] = []
    size = 0
    for packet in packets:
        if group and (size > _MOST_GROUP_BYTES or _starts_group(packet, group)):
            yield numbered(group)
            group, size = [], 0
        group.append(packet)
        size += packet.size
    if group:
        yield numbered(group)


def _starts_group(packet: Packet, group: list[Packet]) -> bool:
    last = group[-1]
    jump = 0 if packet.dts is None or last.dts is None else (packet.dts - last.dts) * packet.time_base
    is_join = not 0 <= jump <= LONGEST_DROPOUT
    return is_join or (packet.is_keyframe and (len(group) >= _INTRA_GROUP or not last.is_keyframe))


class _Group:
    """Packets in the order of decoding, as a rule from one keyframe up to the next."""

    def __init__(self, packets: list[Packet], rest: Iterator[list[Packet]]) -> None:
        self.packets, self._rest = packets, rest
        self.first = packets[0].pts or 0
        self._following: _Group | None = None

    def following(self) -> "_Group | None":
        if self._following is None and (packets := next(self._rest, None)):
            self._following = _Group(packets, self._rest)
        return self._following


def _onward(group: _Group | None) -> Iterator[Packet]:
    while group:
        yield from group.packets
        group = group.following()


class _Stretch:
    """Consecutive frames from a group's keyframe on, which are decoded as they are asked for.

    The last few frames read are only context, since a flash there could not be told from a cut.
    """

    def __init__(self, reader: Thumbnailer, group: _Group) -> None:
        self._frames, self._first = reader.decode(_onward(group)), group.first
        self._meter = ChangeMeter()
        self._numbers: list[int] = []
        self._recent: deque[Thumbnail] = deque(maxlen=CONTEXT + 1)
        self._has_ended = False

    def has_read(self, number: float) -> bool:
        return self._has_ended or (bool(self._numbers) and self._numbers[-1] >= number)

    def search_to(self, number: float) -> Thumbnail | None:
        """Returns the last picture that has been searched."""
        while not self.has_read(number + CONTEXT):
            pts, thumbnail = next(self._frames, (None, None))
            self._has_ended = thumbnail is None
            # Frames that are shown before their keyframe need the group before it.
            if thumbnail is not None and pts is not None and pts >= self._first:
                self._meter.add(thumbnail)
                self._numbers.append(pts)
                self._recent.append(thumbnail)
        return self._recent[0] if self._recent else None

    def cuts(self) -> list[int]:
        end = len(self._numbers) - (0 if self._has_ended else CONTEXT)
        return [self._numbers[index] for index in self._meter.cuts() if index < end]


class _Skimmer:
    """Takes the groups in order."""

    def __init__(self, reader: Thumbnailer, peeker: Thumbnailer) -> None:
        self._reader, self._peeker = reader, peeker
        self._found: set[int] = set()
        self._stretch: _Stretch | None = None
        self._ahead: list[Thumbnail] = []
        """The first pictures of the group that comes next."""
        self._sizes: deque[int] = deque([0], maxlen=_SPIKE_HISTORY)
        self._last_length = self._longest = 0
        self._changes = deque([0.0], maxlen=2)
        """Across the last groups. A cut may have been in one of them."""

    def cuts(self) -> set[int]:
        self._end_stretch()
        return self._found

    def search(self, group: _Group) -> None:
        if self._stretch and not self._stretch.has_read(group.first):
            self._end_stretch()
        if (following := group.following()) is None:
            self._search_to(group, np.inf)
            return
        is_early = self._ends_early(following.first - group.first)
        seen = next(iter(self._ahead or self._peek(group, 1)), None)
        self._ahead = ahead = self._peek(following, _FADE_PACKETS if is_early else 1)
        if (spike := self._last_spike(group)) is not None:
            seen = self._search_to(group, spike)
        if seen is None or not ahead:
            self._search_to(group, following.first)
            return
        change, tones = difference(seen, ahead[0]), _tone_change(seen, ahead[0])
        is_sudden = change > LEAST_CHANGE and (is_early or change > _SUDDEN_RATIO * min(self._changes))
        if is_early and tones > _NEW_TONES and _is_steady(ahead):
            self._found.add(following.first)  # The encoder saw a cut too.
        elif tones > _NEW_TONES or is_sudden:
            self._search_to(group, following.first)
        self._changes.append(change)

    def _ends_early(self, length: int) -> bool:
        """Whether the next keyframe comes before the encoder's schedule would have it."""
        last = self._last_length
        self._last_length, self._longest = length, max(self._longest, length)
        return length < self._longest - 1 and abs(length - last) > 1

    def _last_spike(self, group: _Group) -> int | None:
        least, spikes = _SPIKE_SHARE * group.packets[0].size, []
        for packet in group.packets:
            if not packet.is_keyframe:
                if packet.size > max(least, _SPIKE_RATIO * max(self._sizes)):
                    spikes.append(packet.pts or 0)
                self._sizes.append(packet.size)
        return max(spikes, default=None)

    def _peek(self, group: _Group, count: int) -> list[Thumbnail]:
        """The keyframe and the pictures in the next packets, or nothing if there is no keyframe to decode."""
        frames = self._peeker.decode(group.packets[:count]) if group.packets[0].is_keyframe else ()
        later = {pts: thumbnail for pts, thumbnail in frames if pts is not None and pts >= group.first}
        return list(later.values()) if group.first in later else []

    def _search_to(self, group: _Group, number: float) -> Thumbnail | None:
        self._stretch = self._stretch or _Stretch(self._reader, group)
        return self._stretch.search_to(number)

    def _end_stretch(self) -> None:
        self._found.update(self._stretch.cuts() if self._stretch else ())
        self._stretch = None


def _tone_change(one: Thumbnail, other: Thumbnail) -> float:
    """The difference between their histograms, which movement barely changes."""
    return difference(*(np.sort(each.reshape(3, -1)) for each in (one, other)))


def _is_steady(pictures: list[Thumbnail]) -> bool:
    """False in a fade, a dissolve or a flash, and on the blank after a fade: those get keyframes too."""
    first, *rest = pictures
    if len(pictures) < _FADE_PACKETS or first[0].std() < _FADING_TONES:
        return False
    return max(_tone_change(first, other) for other in rest) < _FADING_TONES
