"""From a scope to all that it takes: the items it names, their sources, and what repeats or was worded from them."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from datetime import datetime, time
from pathlib import Path

from gieok.memory.erasure.plan import Cut, Draft, Item, Plan, Reason, Scope, Target
from gieok.memory.erasure.topic import Topic
from gieok.memory.errors import NotFoundError
from gieok.memory.language.korean import has_hangul
from gieok.memory.language.sentences import Span, sentences, sentences_touching
from gieok.memory.language.terms import Word, terms, words
from gieok.memory.owner import Owner
from gieok.memory.records import LEARNED_KINDS, Kept
from gieok.memory.store import documents, episodes, memories, users
from gieok.memory.store import erasure_search as search
from gieok.memory.store.erasure_search import Trace
from gieok.memory.store.memories import predecessors
from gieok.memory.store.transaction import Transaction

# "Everything" needs no list to be understood, and a list of 200,000 would help nobody.
_SAMPLE_OF_EVERYTHING = 20

_HALF, _MOST = 0.5, 0.75


@dataclass(frozen=True)
class Erased:
    """The erased sentences, as their terms."""

    by_term: dict[str, list[frozenset[str]]]  # each under the few of its terms of which a repetition must hold one
    unique: Collection[str]  # said nowhere else by the user, their tools or their documents
    telling: Collection[str]  # unique, and a name, a figure or the like: enough to give the sentence away
    probes: Collection[str]  # by which to find the replies worth reading
    literal: bool

    def is_repeated_in(self, sentence: str, *, exposed: bool) -> bool:
        """`exposed` says that whoever wrote the sentence had been shown the erased words."""
        said = set(terms(sentence))
        loose = exposed and not self.literal
        if loose and any(term in self.telling for term in said):
            return True
        for original in {original for term in said for original in self.by_term.get(term, ())}:
            shared = len(said & original)
            # A sentence that says as much of its own is about something else, such as another client.
            if self.literal and shared <= _HALF * len(said):
                continue
            unique = any(term in self.unique for term in said & original)
            if unique and shared >= _HALF * len(original) and (exposed or shared > 1):
                return True
            if loose and shared > 1 and shared >= _MOST * len(original):
                return True
        return False


def make_plan(owner: Owner, tx: Transaction, scope: Scope) -> tuple[Plan, tuple[Item, ...]]:
    erasures = users.profile(tx).erasures
    draft = Draft()
    if scope.kind == "everything":
        for kept in memories.listing(tx, LEARNED_KINDS, limit=_SAMPLE_OF_EVERYTHING):
            draft.take(kept, "everything")
        cuts = tuple(Cut(id=item, kind=kind) for item, kind in search.all_ids(tx))
        return Plan(user=tx.user_id, scope=scope, erasures=erasures, cuts=cuts), draft.items()

    for item in scope.ids:
        _take_by_id(tx, draft, item)
    # A memory that is named takes the sentences that it came from.
    _take_said(tx, draft, search.traces_of(tx, draft.ids()))
    if scope.about:
        _take_topic(tx, draft, scope, Topic(scope.about))
    elif not scope.is_unbounded:
        _take_within(owner, tx, draft, scope)
    _take_derived(tx, draft)
    _take_echoes(tx, draft, literal=scope.kind == "topic")
    _take_derived(tx, draft)
    return Plan(
        user=tx.user_id, scope=scope, erasures=erasures, cuts=tuple(marked.cut() for marked in draft)
    ), draft.items()


def _take_echoes(tx: Transaction, draft: Draft, *, literal: bool) -> None:
    """With `literal`, as for a topic, a sentence that is merely like an erased one stays."""
    marks = list(draft)
    spoken = [
        (marked.is_reply, words(text[start:end]))
        for marked in marks
        if not (literal and marked.is_reply)
        for text in [marked.words]
        for start, end in sentences(text)
    ]
    erased = _erased(tx, draft, spoken, literal=literal)
    if not erased.by_term:
        return
    exposed = {marked.session for marked in marks} | search.sessions_that_recalled(tx, draft.ids())
    since = min(marked.said_at for marked in marks)

    def repeats(text: str, session: str | None) -> list[Span]:
        if literal and session not in exposed:
            return []
        return [
            span for span in sentences(text) if erased.is_repeated_in(text[slice(*span)], exposed=session in exposed)
        ]

    whole = {(marked.id, marked.source) for marked in marks if marked.is_whole}
    # Where the erased words were never shown, only a word that is unique to them counts.
    elsewhere = [] if literal else search.replies_with_terms(tx, erased.unique, since)
    within = search.replies_with_terms(tx, erased.probes, since, [session for session in exposed if session])
    for reply in {reply.id: reply for reply in (*elsewhere, *within)}.values():
        if (reply.id, None) not in whole:
            draft.take(reply, "repeats", repeats(reply.text, reply.session))
    for entry in search.digest_entries(tx):
        if entry.session in exposed and (entry.memory, entry.number) not in whole:
            draft.take(entry, "repeats", repeats(entry.quote, entry.session))


def _take_by_id(tx: Transaction, draft: Draft, item: str) -> None:
    found = memories.get(tx, item) or episodes.get(tx, item) or documents.get(tx, item)
    if found is None:
        raise NotFoundError("Nothing has that id: see `gieok list` or `gieok recall`.")
    draft.take(found, "chosen")
    for earlier in predecessors(tx, item) if isinstance(found, Kept) else ():
        draft.take(earlier, "earlier_version")


def _take_topic(tx: Transaction, draft: Draft, scope: Scope, topic: Topic) -> None:
    def take_sentences(target: Target, text: str) -> None:
        draft.take(target, "names_topic", sentences_touching(text, topic.spans(text)))

    for episode in search.episodes_holding(tx, topic.spelling):
        if scope.covers(episode.session, episode.said_at):
            draft.take(episode, "names_topic", None if topic.is_in(episode.speaker or "") else [])
            take_sentences(episode, episode.text)
    holding = search.memories_holding(tx, topic.spelling)
    named = [kept for kept in holding if kept.kind != "digest" and topic.is_in(_wording(kept))]
    traces = search.traces_of(tx, [kept.id for kept in named])
    _take_said(tx, draft, [trace for trace in traces if scope.covers(trace.session, trace.said_at)])
    for kept in named if scope.is_unbounded else ():
        draft.take(kept, "names_topic")
    for trace in search.traces_holding(tx, topic.spelling):
        if scope.covers(trace.session, trace.said_at) and topic.is_in(trace.quote):
            spans = sentences_touching(trace.quote, topic.spans(trace.quote)) if trace.kind == "digest" else None
            draft.take(trace, "names_topic", spans)
    for document in search.documents_holding(tx, topic.spelling) if scope.is_unbounded else ():
        draft.take(document, "names_topic", None if topic.is_in(_below_home(document.path)) else [])
        take_sentences(document, document.text)


def _below_home(path: str) -> str:
    """Or the topic "home" would take every document."""
    return path.removeprefix(str(Path.home()))


def _wording(kept: Kept) -> str:
    # "user" and an attribute are our labels, in English, and not something that the user named.
    return "\n".join([kept.text, "" if kept.subject == "user" else kept.subject, kept.scope or "", *kept.topics])


def _take_within(owner: Owner, tx: Transaction, draft: Draft, scope: Scope) -> None:
    reason: Reason = "in_period" if scope.session is None else "in_session"
    for episode in search.episodes_in(tx, scope.session, scope.start, scope.end):
        draft.take(episode, reason)
    # A digest's entry holds a whole day of its session, and bears the time of that day's first message.
    start = scope.start and datetime.combine(owner.local(scope.start), time.min, owner.now().tzinfo)
    by_day = replace(scope, start=start)
    for trace in search.traces_in(tx, scope.session, start, scope.end):
        if (by_day if trace.kind == "digest" else scope).covers(trace.session, trace.said_at):
            draft.take(trace, reason)


def _take_said(tx: Transaction, draft: Draft, traces: Sequence[Trace]) -> None:
    said = episodes.with_ids(tx, {trace.episode for trace in traces if trace.episode})
    for trace in traces:
        draft.take(trace, "source")
        if episode := said.get(trace.episode or ""):
            draft.take(episode, "source", sentences_touching(episode.text, [(trace.start, trace.end)]))


def _take_derived(tx: Transaction, draft: Draft) -> None:
    """A memory goes when no source of it is left. An inferred one goes with any, since none of them says it."""
    for trace in search.traces_from(tx, draft.ids("episode")):
        if draft.takes_words_of(trace):
            draft.take(trace, "learned")
    lost = {(marked.id, marked.source) for marked in draft if marked.source is not None and marked.is_whole}
    touched = {memory for memory, _ in lost}
    supported = {trace.memory for trace in search.traces_of(tx, touched) if (trace.memory, trace.number) not in lost}
    for kept in memories.with_ids(tx, touched):
        if kept.id not in supported or kept.origin == "inferred":
            draft.take(kept, "learned")


def _erased(tx: Transaction, draft: Draft, spoken: list[tuple[bool, list[Word]]], *, literal: bool) -> Erased:
    as_terms = {frozenset(term for word in its_words for term in word.terms) for _, its_words in spoken if its_words}
    every = {term for sentence in as_terms for term in sentence}
    unique = every - search.terms_said_elsewhere(tx, every, draft.ids())
    frequency = search.term_frequencies(tx, every)
    by_term, probes = defaultdict(list), set(unique)
    for sentence in as_terms:
        rarest = [] if literal else sorted(sentence, key=lambda term: frequency.get(term, 0))
        probes.update(rarest[:1])
        # Filed under its common terms too, each sentence would be compared with nearly every reply.
        for term in {*rarest[: int((1 - _MOST) * len(sentence)) + 1], *(sentence & unique)}:
            by_term[term].append(sentence)
    own = (word for is_reply, its_words in spoken if not is_reply for word in its_words)
    telling = {word.terms[0] for word in own if _is_telling(word)} & unique
    return Erased(by_term, unique, telling, probes, literal)


def _is_telling(word: Word) -> bool:
    if has_hangul(word.form):
        return not word.verb and len(word.terms[0]) > 1
    return len(word.form) >= (3 if any(map(str.isdigit, word.form)) else 6)
