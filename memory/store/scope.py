"""Which passages a search may see."""

from dataclasses import dataclass
from datetime import datetime

from gieok.memory.records import Kind

# A condition on a row of `memories`, with a scope's fields as its parameters.
MEMORY_SHOWS = """
    (status <> 'superseded' OR %(superseded)s)
    AND (NOT passing OR memories.session = %(asked_in)s::text)
    AND NOT ((kind = 'rule' OR memories.session IS NULL) AND origin = 'inferred' AND status = 'candidate')
    AND (cardinality(%(kinds)s::text[]) = 0 OR kind = ANY(%(kinds)s::text[]))
    AND (%(local_only)s OR NOT EXISTS (
        SELECT FROM sources WHERE sources.user_id = %(user)s AND sources.memory = memories.id AND (
            SELECT local_only FROM episodes WHERE user_id = %(user)s AND id = sources.episode
        ) OFFSET 0
    ))
"""

_SHOWS = f"""
    CASE WHEN episode IS NOT NULL THEN episode NOT IN (
        SELECT id FROM episodes
        WHERE user_id = %(user)s AND (retired OR local_only) AND (retired OR NOT %(local_only)s)
    )
    WHEN memory IS NOT NULL THEN (SELECT {MEMORY_SHOWS} FROM memories WHERE user_id = %(user)s AND id = passages.memory)
    ELSE %(local_only)s OR (SELECT NOT local_only FROM documents WHERE user_id = %(user)s AND id = document) END
"""

_ON_TOPIC = """
    (cardinality(%(topic_terms)s::text[]) > 0 AND terms @> %(topic_terms)s::text[] OR memory IS NOT NULL AND (
        SELECT lower(%(topic)s) IN (SELECT lower(topic) FROM unnest(topics) AS topic)
        FROM memories WHERE user_id = %(user)s AND id = memory
    ))
"""


@dataclass(frozen=True, kw_only=True)
class Scope:
    since: datetime | None = None
    before: datetime | None = None
    kinds: tuple[Kind, ...] = ()
    topic: str | None = None
    topic_terms: tuple[str, ...] = ()
    session: str | None = None
    asked_in: str | None = None
    asked_after: int | None = None
    local_only: bool = True
    superseded: bool = False

    @property
    def parameters(self) -> dict[str, object]:
        return {**vars(self), "kinds": list(self.kinds), "topic_terms": list(self.topic_terms)}

    @property
    def filters(self) -> str:
        """What the asker chose, as a condition on `passages`."""
        chosen = [
            self.since is not None and "said_at >= %(since)s AND said_at < %(before)s",
            self.session is not None and "session = %(session)s",
            self.topic is not None and _ON_TOPIC,
            self.kinds and f"({' OR '.join(sorted({_holder(kind) for kind in self.kinds}))})",
        ]
        return " AND ".join(condition for condition in chosen if isinstance(condition, str)) or "true"

    @property
    def condition(self) -> str:
        """The filters, and all that is withheld from this asker."""
        condition = f"{self.filters} AND {_SHOWS}"
        if self.asked_in is None or self.asked_after is None:
            return condition
        return f"{condition} AND (episode IS NULL OR session <> %(asked_in)s OR position <= %(asked_after)s)"


def _holder(kind: Kind) -> str:
    return f"{kind if kind in ('episode', 'document') else 'memory'} IS NOT NULL"
