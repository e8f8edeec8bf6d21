"""Loads each model once, however many threads ask for it."""

import threading
from collections.abc import Callable
from concurrent.futures import Future
from typing import Any, TypeVar

from captioner.backends import store
from captioner.core.errors import DownloadRefusedError

T = TypeVar("T")

_REFUSAL_LASTS_S = 24 * 3600


class Loader:
    def __init__(self) -> None:
        self._results: dict[object, Future[Any]] = {}
        self._lock = threading.Lock()

    def once(self, key: object, load: Callable[[], T]) -> T:
        """Load in the first thread that asks. The others wait for its result, or its error."""
        with self._lock:
            first = key not in self._results
            result: Future[T] = self._results.setdefault(key, Future())
        if first:
            try:
                result.set_result(load())
            except BaseException as error:
                if not isinstance(error, Exception):  # An interruption says nothing about the model.
                    self._results.pop(key, None)
                result.set_exception(error)
        return result.result()

    def forget_failures(self) -> None:
        """Let the next request try again."""
        with self._lock:
            self._results = {k: r for k, r in self._results.items() if not (r.done() and r.exception())}

    def is_empty(self) -> bool:
        return not self._results

    def clear(self) -> None:
        self._results.clear()


def unless_refused(name: str, load: Callable[[], T]) -> T:
    """Load a model that the job can do without. After a refusal, leave the hub alone for a day."""
    if (refusal := store.recall(f"refused-{name}", within_s=_REFUSAL_LASTS_S)) is not None:
        raise DownloadRefusedError(refusal)
    try:
        return load()
    except DownloadRefusedError as error:
        store.remember(f"refused-{name}", str(error))
        raise


def forget_refusal(name: str) -> None:
    store.remember(f"refused-{name}", None)
