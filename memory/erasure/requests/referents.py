"""The name that "that client" or "그 사람" stands for."""

import re
from collections.abc import Iterator, Sequence

from gieok.memory.erasure.requests import ForgetRequest
from gieok.memory.erasure.requests.request_words import NAMES, plain
from gieok.memory.language.korean import has_hangul, morphemes

_TURNS = 10
_CHARACTERS = 2_000
_CAPITALISED = re.compile(r"(?<![\w'])[A-Z][A-Za-z0-9&-]*(?: [A-Z][A-Za-z0-9&-]*){0,3}(?![A-Za-z0-9]|'t)")
_NOMINAL = ("NNG", "NNP", "SL", "SN", "XSN", "NNB")


def referent(request: ForgetRequest, recent: Sequence[str]) -> str | None:
    """None unless exactly one name in the recent turns (oldest first) is plausible."""
    if not request.refers_back or not request.about:
        return None
    noun = request.about
    turns = [plain(turn[:_CHARACTERS]) for turn in recent[-_TURNS:]]
    text = "\n".join(turns)
    names = _distinct([name for turn in turns for name in _names(turn, text) if name.lower() != noun.lower()])
    companies = [name for name in names if NAMES.pattern("<organisation_endings>$").search(name)]
    people = [name for name in names if name not in companies and _has_title(name, text)]
    if NAMES.pattern("<person_nouns>").fullmatch(noun):
        names, likely = [name for name in names if name not in companies], people
    elif NAMES.pattern("<organisation_nouns>").fullmatch(noun):
        names, likely = [name for name in names if name not in people], companies
    else:
        likely = []
    called_so = [name for name in names if _is_called(name, noun, text)]
    plausible = list(dict.fromkeys(called_so + likely)) or names
    listed = len(plausible) == 1 and any(_are_listed(plausible[0], other, text) for other in names)
    return plausible[0] if len(plausible) == 1 and not listed else None


def _names(turn: str, text: str) -> Iterator[str]:
    found = _korean_names(turn) if has_hangul(turn) else _english_names(turn, text)
    return (name for name in found if len(name) > 1 and not NAMES.pattern("<not_names>").fullmatch(name))


def _english_names(turn: str, text: str) -> Iterator[str]:
    for found in _CAPITALISED.finditer(turn):
        opens = not turn[: found.start()].rstrip(" \"'*-")[-1:].isalnum() and turn[: found.start()][-2:] != ", "
        words = found[0].split()
        if opens and NAMES.pattern("<openers>").fullmatch(words[0]):
            words = words[1:]
        elif opens and len(words) == 1 and text.count(words[0]) == 1 and not turn.startswith("'s", found.end()):
            continue  # any word has a capital here
        yield " ".join(word for word in words if not NAMES.pattern("<not_names>").fullmatch(word))


def _korean_names(turn: str) -> Iterator[str]:
    """Unspaced runs of nouns that hold a proper noun or end as a company's name does."""
    runs: list[tuple[int, int, bool]] = []
    for part in morphemes(turn):
        if part.tag not in _NOMINAL or NAMES.pattern("<person_titles>").fullmatch(part.form):
            continue
        proper = part.tag == "NNP" or (part.tag == "SL" and part.form[0].isupper())
        if runs and runs[-1][1] == part.start:
            runs[-1] = (runs[-1][0], part.end, runs[-1][2] or proper)
        else:
            runs.append((part.start, part.end, proper))
    for start, end, proper in runs:
        if proper or NAMES.pattern(r"\w\w<organisation_endings>$").search(turn[start:end]):
            yield turn[start:end]


def _distinct(names: list[str]) -> list[str]:
    """Of "Acme" and "Acme Corp", the shorter finds both."""
    unique = list(dict.fromkeys(names))
    return [name for name in unique if not any(name.startswith(f"{other} ") for other in unique)]


def _has_title(name: str, text: str) -> bool:
    titles = NAMES.pattern("<person_titles>").pattern
    return re.search(rf"{re.escape(name)} ?{titles}|\b(?:Mrs?|Ms|Dr)\.? {re.escape(name)}", text) is not None


def _is_called(name: str, noun: str, text: str) -> bool:
    name, noun = re.escape(name), re.escape(noun)
    noun_first = rf"{noun}(?:[은는이가인]|,|:| is| called| named)? {name}"
    name_first = rf"{name}(?:이?라는|[은는이가]|,| is)? (?:(?:our|my|an?|the|new|우리|새|신규) ){{0,2}}{noun}"
    return re.search(f"{noun_first}|{name_first}", text, re.IGNORECASE) is not None


def _are_listed(name: str, other: str, text: str) -> bool:
    link = r"(?: [A-Z]\w+)?(?:,| and| or|이?랑|[과와]|하고) "
    return any(re.search(re.escape(a) + link + re.escape(b), text) for a, b in ((name, other), (other, name)))
