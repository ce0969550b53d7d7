"""A memory's text, reduced to what can be compared."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from itertools import pairwise

from gieok.memory.language.korean import Morpheme, has_hangul, morphemes
from gieok.memory.language.terms import terms, word_list, words
from gieok.memory.minds.builtin.lexicon import PACKAGE, WORDS, rivalries
from gieok.memory.minds.builtin.subjects import named_group
from gieok.memory.proposals import Proposal
from gieok.memory.records import Kept, Kind, Outcome

_LONGEST = 500
_STRICT = {"vegan", "비건"}
_REASONS = ("고", "어서", "아서", "면서", "으면서", "니까", "으니까", "더니")
_NOUN_TAGS = ("NNG", "NNP", "NR", "XR", "UN")


@dataclass(frozen=True, kw_only=True)
class Claim:
    kind: Kind
    subject: str
    attribute: str | None
    outcome: Outcome | None
    scope: frozenset[str]
    values: frozenset[str]  # its words, less those that only frame it
    things: frozenset[str]  # the values that its main clause names, less verbs and figures
    rejected: frozenset[str]  # "coffee" in "tea rather than coffee"
    slot: frozenset[str]  # "locker" in "my locker is 12"
    figures: frozenset[str]
    negative: bool
    ended: bool
    retracts: bool  # it does nothing but take something back
    changed: bool
    rivalries: frozenset[int]  # the lines of rivals.txt that it names
    replaces: bool
    additive: bool
    lifts: bool  # what was ruled out is allowed again
    names_workplace: bool


def claim_of(memory: Proposal | Kept) -> Claim:
    text = WORDS.pattern("resolved_date").sub("", memory.text[:_LONGEST])
    turned_down = list(WORDS.pattern("rejected").finditer(text))
    rest = WORDS.pattern("rejected").sub(" ", text) if turned_down else text
    rejected = frozenset(value for match in turned_down for value in _values(named_group(match) or ""))
    retracts = isinstance(memory, Proposal) and memory.retraction
    ended = retracts or WORDS.found("ended", rest)
    about = _values(memory.subject) | _person_words() if memory.subject != "user" else frozenset()
    goes_without = any(f"-{word}" in _synonyms() for word in _content(rest))
    values = _values(text) - rejected - about
    return Claim(
        kind=memory.kind,
        subject=memory.subject.casefold(),
        attribute=memory.attribute,
        outcome=memory.outcome,
        scope=_values(memory.scope or ""),
        values=values,
        things=frozenset(word for word in values & _values(_main_clause(text)) if _is_thing(word)),
        rejected=rejected,
        slot=_values(WORDS.pattern("figure").sub(" ", named_group(WORDS.pattern("slot").match(text)) or "")),
        figures=frozenset(WORDS.pattern("figure").findall(rest.lower())),
        negative=(ended or WORDS.found("negative", rest)) != goes_without,
        ended=ended,
        retracts=retracts,
        changed=bool(rejected) or WORDS.found("changed", text) or WORDS.found("replaced", text),
        rivalries=rivalries(rest),
        replaces=WORDS.found("replaced", text),
        additive=WORDS.found("additive", text),
        lifts=WORDS.found("allowed", text) and (ended or WORDS.found("changed", text)),
        names_workplace=memory.attribute == "employer"
        or (memory.attribute in ("job", "team") and WORDS.found("workplace", text)),
    )


def _values(text: str) -> frozenset[str]:
    found = _content(text) - _framing()
    # "Vegan" is about meat, and also says more than "vegetarian" does.
    return frozenset({_synonyms().get(word) or _synonyms().get(f"-{word}") or word for word in found} | found & _STRICT)


def _main_clause(text: str) -> str:
    """A Korean sentence gives its reasons first: "병원 다녀오고 술 끊었어"."""
    parts = morphemes(text) if has_hangul(text) else ()
    links = [link.end for link, following in pairwise(parts) if link.form in _REASONS and following.tag[0] in "NSM"]
    return text[max(links, default=0) :]


def _is_thing(word: str) -> bool:
    return not WORDS.found("figure", word) and not word.endswith("다")


def _content(text: str) -> set[str]:
    found = {word.terms[0] for word in words(text) if not has_hangul(word.form) and word.terms}
    if has_hangul(text):
        parts = morphemes(text)
        found |= _nouns(parts)
        found |= {f"{part.form}다" for part in parts if part.tag in ("VV", "VA")}
    return found


def _nouns(parts: Sequence[Morpheme]) -> set[str]:
    """The analyser now and then cuts a short noun into its syllables, which are joined again."""
    nouns: list[Morpheme] = []
    for part in (part for part in parts if part.tag in _NOUN_TAGS):
        if nouns and nouns[-1].end == part.start and len(nouns[-1].form) == len(part.form) == 1:
            nouns[-1] = nouns[-1]._replace(form=nouns[-1].form + part.form, end=part.end)
        else:
            nouns.append(part)
    return {noun.form for noun in nouns}


@cache
def _synonyms() -> dict[str, str]:
    return {
        "-" * word.startswith("-") + _term(word.lstrip("-")): _term(line[0])
        for line in word_list(PACKAGE, "synonyms.txt")
        for word in line
    }


def _term(word: str) -> str:
    return word if has_hangul(word) else next(iter(terms(word)), word)


@cache
def _framing() -> frozenset[str]:
    listed = [word for line in word_list(PACKAGE, "framing.txt") for word in line]
    return frozenset(map(_term, listed))


@cache
def _person_words() -> frozenset[str]:
    listed = [word for entry in WORDS.entries("people") for word in entry.replace("?", "").split("|")]
    return frozenset(map(_term, listed))
