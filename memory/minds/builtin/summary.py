"""An extractive summary: the most telling sentences, one to a line, each marked with its speaker."""

import re
from collections.abc import Iterator, Sequence

from gieok.memory.language.chunks import count_tokens
from gieok.memory.language.pasted import own_words
from gieok.memory.language.sentences import sentences
from gieok.memory.minds.builtin.lexicon import WORDS
from gieok.memory.records import Episode

TOKENS = 300

_LONGEST_LINE = 200
_SENTENCES_AT_EACH_END = 20
_WORD = re.compile(r"[A-Za-z]{4,}|\d[\d,.:]*|[가-힣]{2}(?=[가-힣]*)")
_NAME = re.compile(r"(?<=[a-z,] )[A-Z]\w+")
_NUMBER = re.compile(r"\d[\d,.:]*")
_RECENCY = 0.5  # what the newest line gains over the oldest


def summarise(summary: str, episodes: Sequence[Episode]) -> str:
    earlier = [_shortened(line) for line in summary.splitlines() if line.strip()]
    lines = list(dict.fromkeys([*earlier, *(line for episode in episodes for line in _lines(episode))]))
    merits = [_merit(line) * (1 + _RECENCY * place / len(lines)) for place, line in enumerate(lines)]
    picked: dict[int, set[str]] = {}
    room = TOKENS
    for place in sorted(range(len(lines)), key=lambda place: -merits[place]):
        cost = count_tokens(lines[place]) + 1
        words = _words(lines[place])
        if merits[place] > 0 and cost <= room and not any(words <= other for other in picked.values()):
            picked[place] = words
            room -= cost
    # Small talk alone still gets a line, since an empty digest would read as one never written.
    return "\n".join(lines[place] for place in sorted(picked)) or "".join(lines[-1:])


def _lines(episode: Episode) -> Iterator[str]:
    """Pasted matter is marked as such, so that it is never read as something the user said."""
    text = episode.text
    own = own_words(text) if episode.role == "user" else [(0, len(text))]
    spans = sentences(text)
    if len(spans) > 2 * _SENTENCES_AT_EACH_END:
        del spans[_SENTENCES_AT_EACH_END:-_SENTENCES_AT_EACH_END]
    speaker = (
        f"other ({' '.join(episode.speaker.split())})" if episode.role == "other" and episode.speaker else episode.role
    )
    for start, end in spans:
        is_own = any(first <= start and end <= last for first, last in own)
        yield _shortened(f"{speaker if is_own else 'pasted'}: {' '.join(text[start:end].split())}")


def _shortened(line: str) -> str:
    return line if len(line) <= _LONGEST_LINE else line[: _LONGEST_LINE - 1] + "…"


def _words(line: str) -> set[str]:
    return set(_WORD.findall(line.partition(": ")[2].lower() or line))


def _merit(line: str) -> float:
    said = line.partition(": ")[2] or line
    details = min(len(_NUMBER.findall(said)), 2) + 0.5 * min(len(_NAME.findall(said)), 2)
    cues = 1.5 * WORDS.found("decision", said) + 0.5 * WORDS.found("first_person", said)
    substance = min(len(_words(line)), 6) / 4
    if substance < 0.75 and not (details or cues):
        return 0
    return (details + cues + substance) * (1 if line.startswith("user: ") else 0.4) * (0.6 if "?" in said else 1)
