"""Merging the records of an export into a store, which may hold some of them already or have erased them."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime

from gieok.memory.owner import Owner
from gieok.memory.search.indexing import Prepared, prepare
from gieok.memory.store.recalls import read_sentence
from gieok.memory.transfer.export_format import DocumentLine, EpisodeLine, MemoryLine
from gieok.memory.transfer.import_report import Tally


@dataclass(frozen=True)
class Fates:
    """What became of the file's earlier records, for the later ones that refer to them.

    All by their ids in the file. A record that was stored as it stood is in none of them.
    """

    last_erasure: datetime | None = None  # before this import began
    aliases: dict[str, str] = field(default_factory=dict)  # here already, under another id
    gone: set[str] = field(default_factory=set)  # episodes that were erased or abandoned here
    reworded: dict[str, str] = field(default_factory=dict)  # the text here, of episodes and documents that differ

    def here(self, name: str | None) -> str | None:
        return self.aliases.get(name, name) if name else None

    def erased_since(self, moment: datetime) -> bool:
        return self.last_erasure is not None and self.last_erasure >= moment


def recall_rows(line: EpisodeLine | MemoryLine | DocumentLine, tally: Tally) -> list[dict[str, object]]:
    return [
        {**recall.model_dump(exclude={"why"}), "item": line.id, **read_sentence(tally.without_secrets(recall.why))}
        for recall in line.recalls
    ]


def prepared_by_id(owner: Owner, texts: Mapping[str, tuple[str, bool]]) -> dict[str, Prepared]:
    """Takes each text with whether it is local-only, and so must not be sent to a remote embedder."""
    prepared: dict[str, Prepared] = {}
    for withheld in (False, True):
        group = {name: text for name, (text, local_only) in texts.items() if local_only == withheld}
        if group:
            embed = not (withheld and owner.engine.embedding.remote)
            prepared.update(zip(group, prepare(owner, list(group.values()), embed=embed), strict=True))
    return prepared
