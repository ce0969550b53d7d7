"""A message as words or morphemes, each with the kind of word that the lists beside this file say it is."""

import re
import tomllib
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from importlib.resources import files

from gieok.memory.language.korean import Morpheme, has_hangul, morphemes
from gieok.memory.language.periods.mentions import find_mentions

_PLAIN = str.maketrans("‘’“”\u00a0\u3000\t？！，：", "''\"\"   ?!,:")

# The word lists that are kinds. A word in several is of the first.
VERBS = ("pretend", "forget", "delete", "keep", "gone", "drop", "forgot")
_OBJECTS = ("session", "last", "self", "memory", "said", "link", "talk", "not_memories", "thing", "all", "record")
_CONTEXT = ("please", "negation", "regret", "fresh_start", "compose", "question", "others", "personal", "moving_on")

_ENGLISH_WORD = re.compile(r"(?i:(?:dr|mrs?|ms)\.)|\w+(?:['&]\w+)*|[.!?,;:\n—–]|(?<= )-")
# Kiwi's tags for particles, endings, auxiliaries and the copula, which mean nothing but themselves.
_GRAMMAR_TAGS = ("J", "E", "VX", "VCP", "XSV", "XSA", "SF", "SP")
_CLOSED_TAGS = ("grammar", "NP", "VCN")

_LONG_WORD = re.compile("[A-Za-z]{4,}")


@dataclass(frozen=True)
class Words:
    """The word lists of one TOML file beside this one."""

    name: str
    spaced: bool  # whether words are always set apart by spaces

    def pattern(self, template: str) -> re.Pattern[str]:
        """The template, with each <name> standing for any entry of that list."""
        return _compile(self, template)

    @property
    def lists(self) -> dict[str, list[str]]:
        return _lists(self.name)

    def whole(self, name: str) -> re.Pattern[str]:
        return self.pattern(rf"(?<!\w)<{name}>(?!\w)" if self.spaced else f"<{name}>")

    def has(self, name: str, text: str) -> bool:
        return self.whole(name).search(text) is not None


ENGLISH = Words("english", spaced=True)
KOREAN = Words("korean", spaced=False)
NAMES = Words("names", spaced=True)


@dataclass(frozen=True)
class Token:
    form: str
    kind: str  # a word list, "time", a part of speech, or the form itself of a grammatical word
    tag: str  # the part of speech; English has only "word", "name", "grammar" and "SF" for punctuation
    start: int
    end: int


@dataclass(frozen=True)
class Message:
    text: str
    words: Words
    tokens: tuple[Token, ...]
    kinds: frozenset[str]  # also those that an earlier kind hides in `tokens`


def plain(text: str) -> str:
    """With composed Hangul, straight quotes and single spaces."""
    return re.sub(" +", " ", unicodedata.normalize("NFC", text).translate(_PLAIN)).strip()


def tokenised(text: str) -> Message:
    text = text.rstrip(" .!~")  # a habit of the writer, which says nothing of the request
    is_korean = has_hangul(text) and (KOREAN.has("gate", text) or not ENGLISH.has("please", text))
    words, parts = (KOREAN, morphemes(text)) if is_korean else (ENGLISH, tuple(_english_words(text)))
    stretches = list(_stretches(text, words, parts))
    tokens = tuple(Token(part.form, _kind(part, stretches, words), part.tag, part.start, part.end) for part in parts)
    return Message(text, words, tokens, frozenset(kind for kind, _, _ in stretches))


def respelt(text: str) -> str:
    """Without slips of the finger in the English words that a request turns on."""
    meant = _meant_words()
    return _LONG_WORD.sub(lambda word: meant.get(word[0].lower(), word[0]), text)


@cache
def _lists(name: str) -> dict[str, list[str]]:
    return tomllib.loads(files(__package__).joinpath(f"{name}.toml").read_text(encoding="utf-8"))


@cache
def _compile(words: Words, template: str) -> re.Pattern[str]:
    def alternatives(slot: re.Match[str]) -> str:
        entries = "|".join(sorted(_lists(words.name)[slot[1]], key=len, reverse=True))
        return f"(?:{entries if words.spaced else entries.replace(' ', ' ?')})"

    return re.compile(re.sub(r"(?<!\?P)<(\w+)>", alternatives, template), re.IGNORECASE)


def _english_words(text: str) -> Iterator[Morpheme]:
    for found in _ENGLISH_WORD.finditer(text):
        if not found[0][0].isalnum():
            tag = "SF"
        elif ENGLISH.pattern("<grammar>").fullmatch(found[0]):
            tag = "grammar"
        else:
            tag = "name" if found[0][0].isupper() and text[: found.start()].rstrip()[-1:].isalnum() else "word"
        yield Morpheme(found[0].lower().replace("'", ""), tag, *found.span())


def _stretches(text: str, words: Words, parts: tuple[Morpheme, ...]) -> Iterator[tuple[str, int, int]]:
    """A listed word counts only if it is whole: the 다 of 했다 and the 표 of 목표 do not."""
    starts = {part.start for part in parts if not part.tag.startswith(("E", "XS"))}
    ends = {part.end for part in parts}
    for kind in (*VERBS, "time", *_OBJECTS, *_CONTEXT):
        if kind == "time":
            yield from ((kind, mention.start, mention.end) for mention in find_mentions(text))
        if kind in words.lists:
            for found in words.whole(kind).finditer(text):
                start = found.end() - len(found[0].lstrip())
                if start in starts and (found.end() in ends or kind in VERBS):
                    yield kind, start, found.end()


def _kind(part: Morpheme, stretches: list[tuple[str, int, int]], words: Words) -> str:
    listed = next((kind for kind, start, end in stretches if start <= part.start < end), None)
    is_grammar = part.tag.startswith(_GRAMMAR_TAGS)
    if listed and (not is_grammar or listed in ("said", "time", "link", "pretend")):
        return listed
    if is_grammar or part.tag in _CLOSED_TAGS or words.pattern("<grammar>").fullmatch(part.form):
        return part.form
    return "word" if part.tag.startswith(("NNG", "NNP", "SL", "SN", "XPN", "XR")) else part.tag


@cache
def _meant_words() -> dict[str, str]:
    words = ENGLISH.lists["spelling"]
    real = {*words, *ENGLISH.lists["not_typos"]}
    return {slip: word for word in words for slip in _slips(word) - real}


def _slips(word: str) -> set[str]:
    cuts = [(word[:index], word[index:]) for index in range(1, len(word))]
    missing = {left + right[1:] for left, right in cuts}
    doubled = {left + right[0] + right for left, right in cuts}
    swapped = {left + right[1::-1] + right[2:] for left, right in cuts}
    return missing | doubled | swapped
