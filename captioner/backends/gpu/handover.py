"""Keeps a job going when its GPU fails: first with smaller batches, and then on the CPU."""

import threading
from collections.abc import Callable, Sequence
from typing import Generic, Self, TypeVar

import numpy as np

from captioner.backends.gpu import Gpu
from captioner.backends.gpu.memory import fitting, free_bytes
from captioner.core.clip import Clip, WordTime
from captioner.core.context import get_logger
from captioner.core.errors import DeviceError
from captioner.core.roles import BatchAligner, ClipText, GpuBatchSize
from captioner.core.types import Token

log = get_logger(__name__)

T = TypeVar("T")
R = TypeVar("R")


GATHERED = GpuBatchSize(16)
"""So many clips are worth gathering for a GPU, even if its memory then takes them in smaller batches."""


class Batches:
    """Splits work into batches, whose size is halved for good whenever one fails.

    Any failure of the device counts. WebGPU reports a lack of memory as an invalid buffer, or in other ways.
    """

    def __init__(self, size: int) -> None:
        self.size = max(size, 1)

    @classmethod
    def fitting(cls, gpu: Gpu, numbers: int, parts: int = 1) -> Self:
        """For items that each hold so many numbers on the device, and of which `parts` make up a clip."""
        each = numbers * np.dtype(gpu.precision).itemsize
        return cls(fitting(free_bytes(gpu.name), each, parts * gpu.most_clips))

    @property
    def gathered(self) -> GpuBatchSize:
        return GpuBatchSize(max(self.size, GATHERED))

    def map(
        self,
        work: Callable[[Sequence[T]], Sequence[R]],
        items: Sequence[T],
        length: Callable[[T], int] | None = None,
    ) -> list[R]:
        """In the items' order. Given their `length`, like ones share a batch, so that less is padded."""
        if length:
            order = sorted(range(len(items)), key=lambda index: length(items[index]))
            found = self.map(work, [items[index] for index in order])
            return [found[place] for place in np.argsort(order)]
        results: list[R] = []
        while left := len(items) - len(results):
            count = -(-left // -(-left // self.size))  # Equal batches, so that no few are left to run alone.
            try:
                results += work(items[len(results) :][:count])
            except DeviceError as error:
                if count == 1:
                    raise
                self.size = min(self.size, count // 2)
                log.debug("Batches are now of %d. %s", self.size, error)
        return results


class Handover(Generic[T]):
    """A model on a GPU, if it has one, and from its first failure on, the same model on the CPU."""

    def __init__(self, name: str, on_gpu: T | None, open_on_cpu: Callable[[], T]) -> None:
        self.current = open_on_cpu() if on_gpu is None else on_gpu
        self._name, self._open_on_cpu = name, open_on_cpu
        self._is_on_gpu = on_gpu is not None
        self._lock = threading.Lock()

    def call(self, work: Callable[[T], R]) -> R:
        """`work` runs again if the GPU fails, so it must not need anything that is only there."""
        model = self.current
        try:
            return work(model)
        except DeviceError as error:
            with self._lock:
                if self._is_on_gpu:
                    self.current, self._is_on_gpu = self._open_on_cpu(), False
                    log.warning("The GPU failed, so %s goes on with the CPU. %s", self._name, error)
            if model is self.current:
                raise
        return work(self.current)


class HandoverAligner:
    def __init__(self, on_gpu: BatchAligner, open_on_cpu: Callable[[], BatchAligner]) -> None:
        self.name = on_gpu.name
        self._aligners = Handover(self.name, on_gpu, open_on_cpu)

    @property
    def align_batch(self) -> int:
        return self._aligners.current.align_batch

    def covers(self, language: str) -> bool:
        return self._aligners.current.covers(language)

    def align(self, clip: Clip, words: Sequence[Token], language: str) -> list[WordTime | None]:
        return self.align_all([ClipText(clip, words, language)])[0]

    def align_all(self, texts: Sequence[ClipText]) -> list[list[WordTime | None]]:
        return self._aligners.call(lambda aligner: aligner.align_all(texts))
