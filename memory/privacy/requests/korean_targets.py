"""The object of a Korean command. A topic is a run of nouns that the words after it lean on."""

import re
from datetime import datetime

from gieok.memory.language.korean import Morpheme, has_hangul, morphemes
from gieok.memory.language.periods import read_period, without_period
from gieok.memory.privacy.requests.request import MARKS, Target
from gieok.memory.privacy.requests.words import KOREAN

_KNOWN = "(?:(?:" + "|".join(f"<{name}>" for name in (*MARKS, "filler")) + ")<particle>{0,2})"
_WHOLE_WORDS = rf"(?<!\S)(?!<personal>|<not_compounds>){_KNOWN}{{1,5}}(?!\S)"
# Written without spaces, a topic runs straight into the words after it.
_WORD_ENDINGS = rf"(?:<link>|<talk>|<said>|기억)<particle>?{_KNOWN}{{0,4}}(?!\S)"
_ELSEWHERE = r"부분에서|<thing>(?:(?<=에서)|\S{0,3}(?:에서|에 있는| 안에| 속| 중에))"
_NOUN_TAGS = ("NNG", "NNP", "NR", "SL", "SN", "SH", "XPN", "W_")
_BLANK = "\0"


def read_target(clause: str, now: datetime) -> Target:
    # The added noun makes "오늘" a time of talk, whatever the tense of the clause.
    dated = f"{clause.strip()} 대화"
    period, words = read_period(dated, now), without_period(dated, now).removesuffix("대화").strip()
    known = KOREAN.pattern(f"{_WHOLE_WORDS}|{_WORD_ENDINGS}")
    known_words = " ".join(known.findall(words))
    marks = frozenset(name for name in MARKS if KOREAN.has(name, known_words))
    elsewhere = "memory" not in marks and KOREAN.pattern(_ELSEWHERE).search(words) is not None
    rest = known.sub(lambda found: _BLANK * len(found[0]), words)
    stretches = list(re.finditer(r"['\"]?[A-Za-z0-9가-힣](?:[^\0]*[A-Za-z0-9가-힣])?['\"]?", rest))
    stray = " ".join(stretch[0] for stretch in stretches)
    has_scope = bool(period or marks & {"session", "self", "last"})
    for stretch in sorted(stretches, key=lambda each: not _is_linked(words, each)):
        linked = _is_linked(words, stretch)
        if not linked and _trails(words, stretch):
            continue
        if topic := _topic(stretch[0], linked, has_scope):
            marks |= {"said"} if stretch[0].endswith(("다는", "라는", "단")) and "내가" in known_words else set()
            pointed = KOREAN.pattern(r"(?:^| )<determiner> $").search(words[: stretch.start()])
            refers_back = bool(pointed or stretch[0].startswith("해당") or KOREAN.pattern("<pronoun>").fullmatch(topic))
            return Target(marks, period, topic, linked, refers_back, stray.replace(topic, ""), elsewhere)
    return Target(marks, period, stray=stray, elsewhere=elsewhere)


def _is_linked(words: str, stretch: re.Match[str]) -> bool:
    return KOREAN.pattern(" ?<link>").match(words, stretch.end()) is not None


def _trails(words: str, stretch: re.Match[str]) -> bool:
    """A topic comes before the noun for talk; what only follows it ("대화 일괄 삭제") is none."""
    talk_before = KOREAN.pattern("<talk>(?!에서| ?중)").search(words[: stretch.start()])
    return bool(talk_before) and not KOREAN.pattern("<talk>|<record>|<said>").search(words, stretch.end())


def _topic(stretch: str, linked: bool, has_scope: bool) -> str:
    if quoted := re.search(r"['\"]([^'\"]+)['\"]", stretch):
        return quoted[1]
    stretch = KOREAN.pattern(r"^해당 ?|(?<=\S\S) ?<title>$").sub("", stretch)
    if not has_hangul(stretch):
        return stretch
    parts = morphemes(stretch)
    # A name before 관련 is taken whole, in case the analyser misreads it.
    if linked and (" " not in stretch or not any(part.tag[0] == "E" for part in parts)):
        return stretch
    # In "어제 술 먹고 한 말" the drink is a circumstance; in "어제 이직한다고 한 말" the move is what was said.
    if has_scope and not linked and parts[-1].tag in ("EC", "EF") and not stretch.endswith(("다고", "라고")):
        return ""
    return _first_nouns(stretch, parts)


def _first_nouns(stretch: str, parts: tuple[Morpheme, ...]) -> str:
    run: list[Morpheme] = []
    for part in parts:
        is_noun = part.tag.startswith(_NOUN_TAGS) and not KOREAN.pattern("<not_topics>").fullmatch(part.form)
        if is_noun or part.tag == "MM" or (run and part.tag in ("XSN", "NNB", "JKG", "SO", "SW")):
            run.append(part)
        elif run:
            break
    while run and run[-1].tag in ("MM", "JKG", "SO", "SW"):
        run.pop()
    return stretch[run[0].start : run[-1].end] if run else ""
