"""Checking that what was erased is in no table."""

from dataclasses import dataclass

from gieok.memory.erasure.topic import Topic
from gieok.memory.errors import NotFoundError
from gieok.memory.owner import Owner
from gieok.memory.records import id_finder
from gieok.memory.store import erasure_log, scan
from gieok.memory.store.migrate import SCHEMA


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
        has_item = id_finder(item for items in logged for item in items)

        def holds(text: str) -> bool:
            return (topic is not None and topic.is_in_encoded(text)) or has_item(text)

        counts = {table: sum(map(holds, rows)) for table, rows in scan.texts(tx, [SCHEMA]) if table != "erasure_log"}
        found = {table: count for table, count in counts.items() if count}
        return Verification(tuple(counts), found, erasure_log.scrubs_due(tx) > 0)
