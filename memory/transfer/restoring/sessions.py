"""Restoring one session and its episodes."""

from collections.abc import Sequence
from dataclasses import fields, replace

from gieok.memory.language.text import storable
from gieok.memory.owner import Owner
from gieok.memory.records import Episode, Session
from gieok.memory.search.indexing import Prepared, index_episodes
from gieok.memory.store import episodes, imports, sessions, users
from gieok.memory.store.transaction import Transaction
from gieok.memory.transfer.report import Tally
from gieok.memory.transfer.restoring.embedding import prepared_by_id
from gieok.memory.transfer.restoring.fates import Fates, recall_rows
from gieok.memory.transfer.schema import EpisodeLine, SessionLine


class SessionRestorer:
    def __init__(self, owner: Owner, tally: Tally, fates: Fates, line: SessionLine) -> None:
        self._owner, self._tally, self._fates = owner, tally, fates
        # A mark beyond the end would pass over the turns that come later.
        marks = ("summarised_through", "ended_through", "restarted_after")
        checked = {mark: min(getattr(line, mark), line.length) for mark in marks}
        self._session = Session(**{**dict(line), **checked, "summary": tally.scrub(line.summary)})
        self._episodes = 0
        self._created = False
        self._faithful = True  # every episode so far stands here as it does in the file

    def take(self, given: Sequence[EpisodeLine]) -> None:
        lines = [self._scrubbed(line) for line in {line.id: line for line in given}.values()]
        with self._owner.read() as tx:
            wanted = self._sort(tx, lines)[0]
        prepared = prepared_by_id(self._owner, {line.id: (line.text, line.local_only) for line in wanted})
        with self._owner.write() as tx:
            new, there = self._sort(tx, lines)
            new = [line for line in new if line.id in prepared]
            self._append(tx, new, prepared)
            expired = _expired(tx, {line.id for line in lines} - {line.id for line in new} - there.keys())
        self._note(lines, new, there, expired)

    def close(self) -> None:
        """The summary and the marks count in positions, and may hold words that were erased here."""
        if not self._faithful:
            return
        with self._owner.write() as tx:
            if self._created or not users.profile(tx).erasures:
                self._create(tx)
                imports.catch_up_session(tx, self._session, self._episodes)

    def _scrubbed(self, line: EpisodeLine) -> EpisodeLine:
        text = self._tally.scrub(line.text)
        if text != storable(line.text):
            self._fates.reworded[line.id] = text
        return line.model_copy(update={"text": text, "speaker": line.speaker and self._tally.scrub(line.speaker)})

    def _sort(self, tx: Transaction, lines: Sequence[EpisodeLine]) -> tuple[list[EpisodeLine], dict[str, Episode]]:
        """Those to add, and those that are here. The rest were erased, or have expired."""
        ids, refs = [line.id for line in lines], [line.ref for line in lines if line.ref]
        there, by_ref = episodes.with_ids(tx, ids), episodes.with_refs(tx, self._session.id, refs)
        gone_ids = episodes.erased_refs(tx, episodes.ERASED, ids) | episodes.erased_refs(tx, episodes.EXPIRED, ids)
        gone_refs = episodes.erased_refs(tx, self._session.id, refs)
        new, taken = [], set(by_ref)
        for line in lines:
            if line.id not in there and (namesake := by_ref.get(line.ref or "")) and _is_same(namesake, line):
                there[line.id] = namesake
            if line.id not in there and line.id not in gone_ids and line.ref not in gone_refs:
                # Another message has its ref in a session of the same id, and both are kept.
                new.append(line.model_copy(update={"ref": None}) if line.ref in taken else line)
                taken.add(line.ref or "")
        return new, there

    def _append(self, tx: Transaction, lines: Sequence[EpisodeLine], prepared: dict[str, Prepared]) -> None:
        """Each keeps its position if that lies beyond the session's end, and else goes to the end."""
        if not lines:
            return
        stored = sessions.get(tx, self._session.id)
        if stored is None:
            self._created = True
            self._create(tx)
        position, rows = stored.length if stored else 0, []
        for line in lines:
            position = max(position + 1, line.position)
            self._faithful &= position == line.position
            # A thread of this id would take a finished turn that it lacks for an abandoned one.
            finished = line.finished and position == line.position
            rows.append({**line.model_dump(exclude={"recalls"}), "position": position, "finished": finished})
        imports.extend_session(tx, replace(self._session, length=position))
        imports.insert(tx, "episodes", rows)
        imports.insert(tx, "recalls", [row for line in lines for row in recall_rows(line, self._tally)])
        placed = [Episode(**{field.name: row[field.name] for field in fields(Episode)}) for row in rows]
        index_episodes(tx, placed, [prepared[line.id] for line in lines])

    def _create(self, tx: Transaction) -> None:
        row = {name: getattr(self._session, name) for name in ("id", "started_at", "active_at", "pinned")}
        imports.insert(tx, "sessions", [row])

    def _note(
        self, lines: Sequence[EpisodeLine], new: Sequence[EpisodeLine], there: dict[str, Episode], expired: set[str]
    ) -> None:
        report, added = self._tally.report, {line.id for line in new}
        self._episodes += len(lines)
        report.added.update("episode" for _ in added)
        report.already_there += len(there)
        for line in lines:
            if stored := there.get(line.id):
                self._compare(line, stored)
            elif line.id in expired:
                report.expired += 1
                self._faithful = False
            elif line.id not in added:
                report.erased += 1
                self._fates.gone.add(line.id)
                self._faithful = False

    def _compare(self, line: EpisodeLine, stored: Episode) -> None:
        if stored.id != line.id:
            self._fates.aliases[line.id] = stored.id
        if stored.text != line.text:
            self._fates.reworded[line.id] = stored.text
        if stored.retired and not line.retired:
            self._fates.gone.add(line.id)
        self._faithful &= (stored.position, stored.text, stored.retired) == (line.position, line.text, line.retired)


def _expired(tx: Transaction, ids: set[str]) -> set[str]:
    """One that had lost sentences to an erasure before it expired counts as erased."""
    return episodes.erased_refs(tx, episodes.EXPIRED, ids) - episodes.erased_refs(tx, episodes.ERASED, ids)


def _is_same(stored: Episode, line: EpisodeLine) -> bool:
    """Of two with one ref: two stores that imported the same chat gave each message an id of their own."""
    return stored.role == line.role and (stored.text == line.text or stored.redacted or line.redacted)
