"""Where a user's memory stands."""

from dataclasses import dataclass
from datetime import timedelta

from gieok.memory.engine import Owner
from gieok.memory.lifecycle.consolidate import awaits_approval
from gieok.memory.lifecycle.expire import expiring
from gieok.memory.store import counts, disclosures, erasure_log, memories, work

NOTICE = timedelta(days=30)


@dataclass(frozen=True, kw_only=True)
class Status:
    user: str
    zone: str
    location: str  # the home folder, or the database's address without its password
    mode: str
    model: str | None  # None for the built-in mind
    model_host: str | None
    embedder: str
    stored: dict[str, int]  # by kind
    work: list[work.Backlog]
    expiring: dict[str, int]  # by kind, within 30 days
    scrubs_due: int  # erasures whose bytes are still in the embedded server's files
    open_conflicts: int
    suggested_rules: int
    disclosures: list[disclosures.Recipient]


def status_of(owner: Owner) -> Status:
    now, chat = owner.now(), owner.engine.chat
    soon = expiring(owner, now + NOTICE)
    with owner.read() as tx:
        return Status(
            user=owner.user_id,
            zone=str(now.tzinfo),
            location=owner.engine.database.location,
            mode=owner.settings.mode,
            model=chat.destination.model if chat else None,
            model_host=chat.destination.host if chat else None,
            embedder=owner.engine.embedder_name,
            stored=counts.by_kind(tx),
            work=work.backlog(tx),
            expiring=soon,
            scrubs_due=erasure_log.scrubs_due(tx),
            open_conflicts=len(memories.conflicts(tx)),
            suggested_rules=sum(map(awaits_approval, memories.rules(tx))),
            disclosures=disclosures.recipients(tx),
        )
