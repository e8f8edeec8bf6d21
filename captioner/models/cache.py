"""The models in memory, which a Captioner's jobs share."""

import threading
from collections import defaultdict
from collections.abc import Callable
from typing import Any, TypeVar

T = TypeVar("T")


class ModelCache:
    """Loads each once, however many threads ask. A failure is not kept, so the next to ask tries again."""

    def __init__(self, threads: int) -> None:
        self.threads = threads
        """For one call to any of the models."""
        self._models: dict[object, Any] = {}
        self._locks: defaultdict[object, threading.Lock] = defaultdict(threading.Lock)
        self._lock = threading.Lock()

    def get(self, key: object, load: Callable[[], T]) -> T:
        with self._lock:
            lock = self._locks[key]
        with lock:
            if key not in self._models:
                self._models[key] = load()
            model: T = self._models[key]
        return model
