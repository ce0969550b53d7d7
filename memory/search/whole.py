"""Answering "show me that again" with the whole message or document, and not with fragments of it."""

import re
from dataclasses import replace

from gieok.memory.language.chunks import count_tokens
from gieok.memory.owner import Owner
from gieok.memory.search.results import Hit, Query, Recall
from gieok.memory.store import documents, episodes
from gieok.memory.store.transaction import Transaction

MAX_WHOLE_TOKENS = 16_000

_LEADING_HITS = 3
_WORTH_SHOWING_TOKENS = 150
_ASKS_FOR_WHOLE = re.compile(
    r"(?:다시|전체|전부|통째|그대로|원문|전문)[^.?!\n]{0,12}"
    r"(?:보여|보자|볼\s?[래수]|보고\s?싶|꺼내|불러|가져|띄워|읽어|출력|보내|줘|주세요)"
    r"|(?:꺼내|불러|띄워)\s?(?:줘|주|와|봐)"
    r"|\b(?:show|see|give|send|print|read|paste|display|get)\b[^.?!\n]{0,80}"
    r"\b(?:again|in full|whole|entire|full|verbatim)\b"
    r"|\b(?:(?:pull|bring) (?:up|back)|repeat|resend|show me)\b",
    re.IGNORECASE,
)


def with_whole(owner: Owner, query: Query, found: Recall) -> Recall:
    if not found.hits or not _ASKS_FOR_WHOLE.search(query.text):
        return found
    with owner.read() as tx:
        for hit in found.hits[:_LEADING_HITS]:
            whole = _whole(tx, hit)
            if whole and owner.asker.sees(whole):
                rest = [other for other in found.hits if other.id != whole.id]
                return replace(found, hits=(replace(whole, score=found.hits[0].score), *rest)[: query.k])
    return found


def _whole(tx: Transaction, hit: Hit) -> Hit | None:
    if hit.kind == "document" and hit.partial and (document := documents.get(tx, hit.id)):
        whole = replace(hit, text=document.text)
    elif hit.kind == "episode" and (episode := episodes.get(tx, hit.id)):
        # The words of the question often match the request for a report better than the report.
        if episode.role == "user" and not hit.partial:
            following = episodes.of_session(tx, episode.session, after=episode.position, limit=1)
            episode = next((reply for reply in following if reply.role == "assistant"), episode)
        whole = replace(
            hit,
            id=episode.id,
            text=episode.text,
            refs=(episode.ref,) if episode.ref else (),
            said_at=episode.said_at,
            role=episode.role,
            speaker=episode.speaker,
            local_only=episode.local_only,
            why=hit.why if episode.id == hit.id else replace(hit.why, neighbour=hit.id),
        )
    else:
        return None
    fits = _WORTH_SHOWING_TOKENS <= count_tokens(whole.text) <= MAX_WHOLE_TOKENS
    return replace(whole, partial=False, whole=True) if fits else None
