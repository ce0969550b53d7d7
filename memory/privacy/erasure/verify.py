"""Checking that what was erased is in no table."""

import re
from collections.abc import Callable
from dataclasses import dataclass

from gieok.memory.engine import Owner
from gieok.memory.errors import NotFoundError
from gieok.memory.privacy.erasure.topic import Topic
from gieok.memory.store import erasure_log, scan
from gieok.memory.store.migrate import SCHEMA

_ID_LENGTH = 12  # an imported id may be longer, and is known by its start
# Overlapping, since in a serialised checkpoint an id's length may be written as one more letter.
_ID = re.compile(rf"(?=([0-9a-z]{{{_ID_LENGTH}}}))")


@dataclass(frozen=True)
class Verification:
    tables: tuple[str, ...]  # those that were searched
    found: dict[str, int]  # in how many rows of which
    scrub_due: bool  # the embedded server's files may still hold erased bytes

    @property
    def clean(self) -> bool:
        return not self.found


def verify(owner: Owner, receipt: str | None, word: str | None) -> Verification:
    """Looks for a receipt's items, a word, or both; with neither, for the items of every receipt.

    The word is compared here, so it never reaches the database.
    """
    topic = None if word is None else Topic(word)
    with owner.read() as tx:
        logged = erasure_log.items(tx, receipt) if receipt or not topic else []
        if receipt and not logged:
            raise NotFoundError("No receipt has that id: see `gieok verify --log`.")
        holds = _test({item[:_ID_LENGTH] for items in logged for item in items}, topic)
        counts = {table: sum(map(holds, rows)) for table, rows in scan.texts(tx, [SCHEMA]) if table != "erasure_log"}
        found = {table: count for table, count in counts.items() if count}
        return Verification(tuple(counts), found, erasure_log.scrubs_due(tx) > 0)


def _test(ids: set[str], topic: Topic | None) -> Callable[[str], bool]:
    def holds(text: str) -> bool:
        # Serialised text has a length byte or an escape before it, which can pass for a letter of the word.
        named = topic is not None and (topic.is_in(text) or ("\ufffd" in text and _is_encoded_in(topic, text)))
        return named or (bool(ids) and not ids.isdisjoint(_ID.findall(text)))

    return holds


def _is_encoded_in(topic: Topic, text: str) -> bool:
    return topic.is_in(re.sub("\ufffd.", " ", text, flags=re.DOTALL))
