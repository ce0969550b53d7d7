import zlib

import numpy as np
from langchain_core.embeddings import Embeddings

from gieok import Turn


def tell(user, *texts, session=None, at=None):
    """Each text in a session of its own, unless one is named. Its ref is the text itself."""
    return [user.record(session or text[:40], [Turn("user", text, at, ref=text[:60])])[0] for text in texts]


def sql(user, query, **parameters):
    with user._owner.write() as tx:
        tx.run(query, **parameters)
        return tx.cursor.fetchall() if tx.cursor.description else None


class WordHashes(Embeddings):
    """A real, if crude, embedder of any size, which notes what it is given."""

    def __init__(self, size=48, fail_after=None):
        self.size, self.fail_after, self.seen = size, fail_after, []

    def embed_documents(self, texts):
        if self.fail_after is not None and len(self.seen) >= self.fail_after:
            raise ConnectionError
        self.seen += texts
        return [self.embed_query(text) for text in texts]

    def embed_query(self, text):
        seeds = [zlib.crc32(word.strip(".?").encode()) for word in text.lower().split()]
        return sum(np.random.default_rng(seed).standard_normal(self.size) for seed in seeds).tolist()
