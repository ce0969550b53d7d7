"""What a message at the length limit costs when it is not prose, over what prose of that length costs.

python -m bench.awkward DATA_FOLDER [--length CHARACTERS] [--ways WAY ...] [--kinds KIND ...]

Each kind is recorded, sent through a whole turn with no chat model, and through one with an instant scripted model.
The measure is this process's CPU time, which a busy machine hardly changes. Postgres's own time is not in it.
Hangul is set against Korean prose, and all else against English prose.
"""

import argparse
import base64
import json
from collections.abc import Callable, Collection, Iterator
from contextlib import ExitStack, closing
from itertools import count
from pathlib import Path
from random import Random
from string import ascii_lowercase, digits, punctuation
from tempfile import TemporaryDirectory
from time import process_time

from langchain_openai import ChatOpenAI

from bench.histories import read_histories
from gieok import Memory, Turn, build_graph
from gieok.memory.language.text import MAX_CHARACTERS
from tests.support.model import ScriptedModel
from tests.support.world import Chat

Make = Callable[[Random], str]  # a piece of a message

_CUES = ("password", "card", "account", "my name is", "forget", "remember", "always", "yesterday", "token", "call")
_KOREAN_CUES = ("비밀번호", "카드", "계좌", "주민번호", "잊어줘", "기억해", "앞으로", "어제", "김", "님", "전화")


def _between(first: str, last: str) -> Make:
    return lambda random: chr(random.randint(ord(first), ord(last)))


def _word(random: Random) -> str:
    return "".join(random.choices(ascii_lowercase, k=random.randint(3, 8)))


KINDS: dict[str, Make] = {
    "digits": lambda random: random.choice(digits),
    "numbers": lambda random: f"{random.randrange(10 ** random.randint(1, 13))}{random.choice(' ,-.')}",
    "emoji": _between("😀", "🙏"),
    "base64": lambda random: base64.b64encode(random.randbytes(57)).decode(),
    "punctuation": lambda random: random.choice(punctuation),
    "one_word": lambda random: random.choice(ascii_lowercase),
    "one_letter": lambda random: "a",
    "cjk": _between("一", "龥"),
    "whitespace": lambda random: random.choice(" \t\n") * random.randrange(2000) + "a",
    "short_lines": lambda random: f"{_word(random)[:3]}\n",
    "short_sentences": lambda random: f"I {_word(random)}. ",
    "cue_words": lambda random: f"{random.choice(_CUES)} ",
    "capitalised": lambda random: f"{_word(random).title()} ",
    "contacts": lambda random: f"{_word(random)}@example.com 010-{random.randint(1000, 9999)}-1234 ",
    "passwords": lambda random: f"password: {_word(random)}7! ",
    "accents": lambda random: random.choice(ascii_lowercase) + "".join(random.choices("\u0300\u0301\u0323", k=3)),
    "ligatures": lambda random: random.choice("ﷺ㍿㈜ﬃ㎯"),
    "json": lambda random: f'{{"{random.choice(_CUES)}": [{random.randrange(10**10)}, "{_word(random)}"]}}, ',
    "hangul_syllables": _between("가", "힣"),
    "hangul_lines": lambda random: f"{random.choice(_KOREAN_CUES)}{_between('가', '힣')(random)}요\n",
    "hangul_repeated": lambda random: "이",
    "hangul_letters": _between("ㄱ", "ㅣ"),
    "hangul_cue_words": lambda random: f"{random.choice(_KOREAN_CUES)} ",
}


def made(make: Make, seed: int) -> str:
    random, pieces, length = Random(seed), [], 0
    while length < MAX_CHARACTERS:
        pieces.append(make(random))
        length += len(pieces[-1])
    return "".join(pieces)[:MAX_CHARACTERS]


def messages(data: Path, seed: int) -> Iterator[tuple[str, str]]:
    """Another seed gives other texts, so that nothing is served from a cache."""
    english = " ".join(
        turn.text for history in read_histories(data, "locomo") for said in history.sessions.values() for turn in said
    )
    yield "english_prose", english[seed * MAX_CHARACTERS :][:MAX_CHARACTERS]
    korean = " ".join(_korean_paragraphs(data))[seed * MAX_CHARACTERS :]
    yield "korean_prose", korean[:MAX_CHARACTERS]
    yield "hangul_unspaced", "".join(filter(str.isalpha, korean))[:MAX_CHARACTERS]
    yield from ((kind, made(make, seed)) for kind, make in KINDS.items())


def _korean_paragraphs(data: Path) -> Iterator[str]:
    articles = json.loads((data / "documents" / "KorQuAD_v1.0_dev.json").read_bytes())["data"]
    return (paragraph["context"] for article in articles for paragraph in article["paragraphs"])


def ways(closers: ExitStack) -> dict[str, Callable[[str], object]]:
    """Each message comes from a new user."""
    scripted = closers.enter_context(closing(ScriptedModel()))
    home, users = closers.enter_context(TemporaryDirectory()), map(str, count())
    alone, with_model = (
        closers.enter_context(Memory.open(home, database_url="", model=model, background=False))
        for model in ("builtin", ChatOpenAI(model="scripted", base_url=scripted.url, api_key="unused"))
    )
    quoting, chatting = build_graph(alone), build_graph(with_model)
    return {
        "record": lambda text: alone.user(next(users)).record("session", [Turn("user", text)]),
        "turn": lambda text: Chat(quoting, next(users)).say(text),
        "turn_with_model": lambda text: Chat(chatting, next(users)).say(text),
    }


def run(data: Path, length: int, chosen_ways: Collection[str], kinds: Collection[str]) -> dict[str, float]:
    figures = {}
    with ExitStack() as closers:
        for seed, (way, send) in enumerate(ways(closers).items()):
            if chosen_ways and way not in chosen_ways:
                continue
            send("I told Priya Natarajan that my password is Wren!4lantern. 저는 김민수랑 부산에 살아요.")
            for kind, text in messages(data, seed):
                if kind.endswith("_prose"):
                    figures[f"{way}.{kind}_seconds"] = _seconds(send, text[:length])
                elif not kinds or kind in kinds:
                    prose = figures[f"{way}.{'korean' if kind.startswith('hangul') else 'english'}_prose_seconds"]
                    figures[f"{way}.{kind}"] = _seconds(send, text[:length]) / prose
    return figures


def _seconds(send: Callable[[str], object], text: str) -> float:
    started = process_time()
    send(text)
    return process_time() - started


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--length", type=int, default=MAX_CHARACTERS)
    parser.add_argument("--ways", nargs="+", default=(), choices=["record", "turn", "turn_with_model"])
    parser.add_argument("--kinds", nargs="+", default=(), choices=["hangul_unspaced", *KINDS])
    given = parser.parse_args()
    figures = run(given.data, given.length, given.ways, given.kinds)
    print(json.dumps({name: round(value, 2) for name, value in figures.items()}, indent=2))


if __name__ == "__main__":
    main()
