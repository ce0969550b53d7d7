"""What an embedder makes of unrelated text: the baseline that a store of three turns cannot supply itself."""

import threading

from gieok.memory.language.encoder import Embedder, Vector
from gieok.memory.language.terms import word_list

_vectors: dict[tuple[str, int], Vector] = {}
_lock = threading.Lock()


def background(embedder: Embedder, dimension: int) -> Vector:
    """Embedded once in a process."""
    key = (embedder.name, dimension)
    with _lock:
        if key not in _vectors:
            lines = word_list("gieok.memory.search", "background.txt")
            _vectors[key] = embedder.embed_passages([" ".join(line) for line in lines])
        return _vectors[key]
