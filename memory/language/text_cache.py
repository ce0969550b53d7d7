"""What was lately worked out from texts, kept without the texts."""

import hashlib
from collections import OrderedDict
from typing import Generic, TypeVar

from gieok.memory.forking import Lock

T = TypeVar("T")


class TextCache(Generic[T]):
    """A least-recently-used cache whose keys are digests, so that erased text does not linger in the process."""

    def __init__(self, size: int) -> None:
        self._size = size
        self._values: OrderedDict[bytes, T] = OrderedDict()
        self._lock = Lock()

    def get(self, text: str) -> T | None:
        key = _digest(text)
        with self._lock:
            if key in self._values:
                self._values.move_to_end(key)
            return self._values.get(key)

    def put(self, text: str, value: T) -> None:
        key = _digest(text)
        with self._lock:
            self._values[key] = value
            if len(self._values) > self._size:
                self._values.popitem(last=False)


def _digest(text: str) -> bytes:
    return hashlib.blake2b(text.encode(errors="surrogatepass"), digest_size=16).digest()
