"""Finding the replies and digest lines that repeat erased words."""

from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass

from gieok.memory.erasure.plan import Draft
from gieok.memory.language.korean import has_hangul
from gieok.memory.language.sentences import Span, sentences
from gieok.memory.language.terms import Word, terms, words
from gieok.memory.store import erasure_search as search
from gieok.memory.store.transaction import Transaction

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


def take_echoes(tx: Transaction, draft: Draft, *, literal: bool) -> None:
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
            draft.take(reply, repeats(reply.text, reply.session))
    for entry in search.digest_entries(tx):
        if entry.session in exposed and (entry.memory, entry.number) not in whole:
            draft.take(entry, repeats(entry.quote, entry.session))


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
