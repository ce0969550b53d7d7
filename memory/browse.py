"""Listing what a user has stored."""

from dataclasses import dataclass

from gieok.memory.engine import Owner
from gieok.memory.errors import InputError, NotFoundError
from gieok.memory.language.text import storable
from gieok.memory.records import LEARNED_KINDS, Episode, Kept, Kind
from gieok.memory.store import disclosures, episodes, erasure_log, memories, sessions


@dataclass(frozen=True)
class Page:
    limit: int | None = None
    offset: int = 0

    def __post_init__(self) -> None:
        if (self.limit or 0) < 0 or self.offset < 0:
            raise InputError("Give a limit and an offset that are not negative.")


def list_memories(
    owner: Owner, kind: Kind | None, topic: str | None, session: str | None, history: bool, page: Page
) -> list[Kept]:
    if kind not in (None, "digest", *LEARNED_KINDS):
        raise InputError("Give a kind of fact, experience, rule or digest.")
    kinds = [kind] if kind else LEARNED_KINDS
    topic, session = topic and storable(topic), session and storable(session)
    with owner.read() as tx:
        return memories.listing(tx, kinds, topic=topic, session=session, history=history, **vars(page))


def list_sessions(owner: Owner, page: Page) -> list[sessions.SessionOverview]:
    with owner.read() as tx:
        return sessions.latest(tx, page.limit, page.offset)


def transcript(owner: Owner, session: str) -> list[Episode]:
    with owner.read() as tx:
        if sessions.get(tx, session) is None:
            raise NotFoundError("No session has that id: see `gieok sessions`.")
        return episodes.of_session(tx, session)


def list_disclosures(owner: Owner, page: Page) -> list[disclosures.Disclosure]:
    with owner.read() as tx:
        return disclosures.latest(tx, page.limit, page.offset)


def list_erasures(owner: Owner, page: Page) -> list[erasure_log.Erasure]:
    with owner.read() as tx:
        return erasure_log.latest(tx, page.limit, page.offset)
