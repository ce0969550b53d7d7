"""Restoring each type of record in turn."""

from collections.abc import Collection, Sequence
from typing import Any
from zoneinfo import available_timezones

from gieok.memory.owner import Owner
from gieok.memory.records import Document
from gieok.memory.search.indexing import index_document, prepare_document
from gieok.memory.store import documents, episodes, imports, placeholders, users
from gieok.memory.store.transaction import Transaction
from gieok.memory.transfer import schema
from gieok.memory.transfer.documents.adding import MAX_PATH_BYTES
from gieok.memory.transfer.report import Tally
from gieok.memory.transfer.restoring.fates import Fates, recall_rows
from gieok.memory.transfer.restoring.memories import MemoryRestorer
from gieok.memory.transfer.restoring.sessions import SessionRestorer


class Restorer:
    def __init__(self, owner: Owner, tally: Tally, memories_in_file: Collection[str]) -> None:
        with owner.read() as tx:
            self._owner, self._tally, self._fates = owner, tally, Fates(imports.last_erasure(tx))
        self._predates_erasure = False
        self._memories = MemoryRestorer(owner, tally, self._fates, memories_in_file)
        self._session: SessionRestorer | None = None
        self._new_words: list[str] = []

    def take(self, lines: Sequence[Any]) -> None:
        """Takes consecutive records of one type; a session or a document comes alone."""
        first = lines[0]
        if self._session and isinstance(first, schema.EpisodeLine):
            self._session.take(lines)
            return
        if self._session:
            self._session.close()
            self._session = None
        match first:
            case schema.SessionLine():
                self._session = SessionRestorer(self._owner, self._tally, self._fates, first)
            case schema.MemoryLine():
                self._memories.take(lines)
            case schema.DocumentLine():
                self._document(first)
            case _:
                with self._owner.write() as tx:
                    self._write(tx, lines)

    def _write(self, tx: Transaction, lines: Sequence[Any]) -> None:
        here = self._fates.here
        match lines[0]:
            case schema.Header() as header:
                self._header(tx, header)
            case schema.WordLine():
                self._words(tx, lines)
            case schema.ConflictLine():
                pairs = [{"newer": here(line.newer), "older": here(line.older)} for line in lines]
                imports.add_conflicts(tx, pairs)
            case schema.WorkLine():
                imports.add_work(tx, [{**dict(line), "item": here(line.item)} for line in lines])
            case schema.KeyLine():
                imports.add_keys(tx, {bytes.fromhex(line.key): line.erased_at for line in lines})
            case schema.TombstoneLine():
                imports.insert(tx, "tombstones", [{"digest": bytes.fromhex(line.digest)} for line in lines])
            case schema.End():
                self._drop_erased_words(tx)

    def _header(self, tx: Transaction, header: schema.Header) -> None:
        self._predates_erasure = self._fates.erased_since(header.exported_at)
        if header.zone and not users.profile(tx).zone:
            if header.zone in available_timezones():
                users.set_zone(tx, header.zone)
            else:
                self._tally.skip("a time zone that this machine does not know")

    def _words(self, tx: Transaction, lines: Sequence[schema.WordLine]) -> None:
        listed = {word.lower() for word in placeholders.words(tx)}
        for line in lines:
            scrubbed = self._owner.engine.remove_secrets(line.word)
            self._tally.report.dropped.update(scrubbed.dropped)
            word = " ".join(scrubbed.text.split())
            if not scrubbed.dropped and word.lower() not in listed:
                placeholders.list_word(tx, word, hidden=line.hidden)
                self._new_words.append(word)

    def _drop_erased_words(self, tx: Transaction) -> None:
        """A word has no tombstone, but one that only erased text mentioned would give away the topic."""
        if self._predates_erasure or self._tally.report.erased or (self._fates.reworded and self._fates.last_erasure):
            unmentioned = [word for word in self._new_words if not imports.is_mentioned(tx, word)]
            for word in unmentioned:
                placeholders.unlist_word(tx, word)
            self._tally.skip("listed words that nothing mentions since an erasure", len(unmentioned))

    def _document(self, line: schema.DocumentLine) -> None:
        scrubbed = {"path": self._tally.scrub(line.path), "text": self._tally.scrub(line.text)}
        document = Document(**{**line.model_dump(exclude={"recalls"}), **scrubbed})
        if len(document.path.encode()) > MAX_PATH_BYTES:
            self._tally.skip("documents whose path is too long")
            return
        with self._owner.read() as tx:
            if not self._is_new(tx, document):
                return
        prepared = prepare_document(self._owner, document)
        with self._owner.write() as tx:
            if self._is_new(tx, document):
                documents.save(tx, document)
                index_document(tx, document, prepared)
                imports.insert(tx, "recalls", recall_rows(line, self._tally))
                self._tally.report.added["document"] += 1

    def _is_new(self, tx: Transaction, document: Document) -> bool:
        """If not, it counts why."""
        stored = documents.get(tx, document.id) or documents.at_path(tx, document.path)
        if stored is None and not episodes.erased_refs(tx, episodes.ERASED, [document.id]):
            return True
        if stored is None:
            self._tally.report.erased += 1
        elif stored.text == document.text:
            self._tally.report.already_there += 1
        else:
            self._fates.reworded[document.id] = stored.text
            self._tally.skip("documents that are here in another version")
        return False
