"""Merging the records of an export into a store, which may hold some of them already or have erased them."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime

from gieok.memory.language.text import storable as storable
from gieok.memory.owner import Owner
from gieok.memory.records import Document as Document
from gieok.memory.records import Episode as Episode
from gieok.memory.records import Kept as Kept
from gieok.memory.records import Session as Session
from gieok.memory.records import Source as Source
from gieok.memory.search.indexing import Prepared, prepare
from gieok.memory.search.indexing import index_document as index_document
from gieok.memory.search.indexing import index_episodes as index_episodes
from gieok.memory.search.indexing import index_memories as index_memories
from gieok.memory.search.indexing import prepare_document as prepare_document
from gieok.memory.store import documents as documents
from gieok.memory.store import episodes as episodes
from gieok.memory.store import imports as imports
from gieok.memory.store import memories as memories
from gieok.memory.store import placeholders as placeholders
from gieok.memory.store import sessions as sessions
from gieok.memory.store import users as users
from gieok.memory.store.transaction import Transaction as Transaction
from gieok.memory.transfer.documents import MAX_PATH_BYTES as MAX_PATH_BYTES
from gieok.memory.transfer.export_format import ConflictLine as ConflictLine
from gieok.memory.transfer.export_format import DocumentLine, EpisodeLine, MemoryLine
from gieok.memory.transfer.export_format import End as End
from gieok.memory.transfer.export_format import Header as Header
from gieok.memory.transfer.export_format import KeyLine as KeyLine
from gieok.memory.transfer.export_format import Quoted as Quoted
from gieok.memory.transfer.export_format import SessionLine as SessionLine
from gieok.memory.transfer.export_format import TombstoneLine as TombstoneLine
from gieok.memory.transfer.export_format import WordLine as WordLine
from gieok.memory.transfer.export_format import WorkLine as WorkLine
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
    return [{**dict(recall), "item": line.id, "why": tally.without_secrets(recall.why)} for recall in line.recalls]


def prepared_by_id(owner: Owner, texts: Mapping[str, tuple[str, bool]]) -> dict[str, Prepared]:
    """Takes each text with whether it is local-only, and so must not be sent to a remote embedder."""
    prepared: dict[str, Prepared] = {}
    for withheld in (False, True):
        group = {name: text for name, (text, local_only) in texts.items() if local_only == withheld}
        if group:
            embed = not (withheld and owner.engine.embedding.remote)
            prepared.update(zip(group, prepare(owner, list(group.values()), embed=embed), strict=True))
    return prepared
