"""One moment of a user's memory, counted as it is read."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import datetime
from typing import get_args

from gieok.memory.records import Kind
from gieok.memory.search.indexing import Progress
from gieok.memory.store.transaction import Row, Transaction

MEMORY_KINDS: tuple[Kind, ...] = ("rule", "fact", "experience", "digest")


@dataclass(frozen=True)
class Snapshot:
    tx: Transaction
    now: datetime
    counts: Counter[str]
    progress: Progress | None
    total: int

    def counting(self, name: str, rows: Iterable[Row]) -> Iterator[Row]:
        for row in rows:
            yield row
            self.counts[row.get("kind", name)] += 1
            if self.progress:
                self.progress(min(self.counts.total(), self.total), self.total)

    def kinds(self) -> dict[str, int]:
        return {kind: self.counts[kind] for kind in get_args(Kind) if self.counts[kind]}
