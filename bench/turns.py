"""What a whole turn costs, and whether that grows in a long session.

python -m bench.turns DATA_FOLDER

LoCoMo's lines are said in turn by the user and by an instant scripted model behind the real ChatOpenAI. The model
proposes a fact on every fifth turn, so that judging and reconciling are part of the run.
"""

from collections.abc import Iterator
from contextlib import ExitStack, closing
from dataclasses import dataclass
from itertools import count, cycle, islice
from pathlib import Path
from statistics import mean, median
from tempfile import TemporaryDirectory
from time import perf_counter, sleep

from langchain_openai import ChatOpenAI

from bench.histories import read_histories, report
from bench.yardstick import peer_searches
from gieok import Memory, build_graph
from gieok.memory.language.chunks import count_tokens
from gieok.memory.store import checkpoints, work
from tests.support.model import ScriptedModel, candidate, keeping
from tests.support.world import Chat

EARLY, LATE = 200, 2000
SAMPLE, BLOCK = 100, 10


@dataclass(frozen=True)
class Measured:
    seconds: float
    prompt_tokens: int
    checkpoint_bytes: int


class Session:
    def __init__(self, closers: ExitStack, lines: Iterator[str]) -> None:
        self._lines = lines
        self._model = closers.enter_context(closing(ScriptedModel()))
        numbers = count()
        self._model.always.update(
            reply=lambda request: next(lines),
            extract=lambda request: keeping(*[candidate(request.data["message"][:80])] * (next(numbers) % 5 == 0)),
            summarise=lambda request: " ".join(request.messages[-1]["content"].split()[-120:]),
        )
        model = ChatOpenAI(model="scripted", base_url=self._model.url, api_key="unused")
        home = closers.enter_context(TemporaryDirectory())
        self._memory = closers.enter_context(Memory.open(home, database_url="", model=model))
        self._chat = Chat(build_graph(self._memory), "me")

    def turn(self) -> Measured:
        self._model.requests.clear()
        started = perf_counter()
        self._chat.say(next(self._lines))
        seconds = perf_counter() - started
        prompt = sum(count_tokens(message["content"]) for message in self._model.sent("reply")[0].messages)
        self._let_background_finish()
        with self._memory._engine.database.read() as tx:
            size = sum(
                tx.value(f"SELECT coalesce(sum(pg_column_size(t)), 0) FROM {t} AS t") for t in checkpoints.TABLES
            )
        return Measured(seconds, prompt, size)

    def _let_background_finish(self) -> None:
        """As it would while the user reads and types: the summary, and the reply's vector."""
        while True:
            with self._memory._engine.owner("me").read() as tx:
                if {due.task for due in work.backlog(tx)} <= {"consolidate"}:
                    return
            sleep(0.01)


def run(data: Path) -> dict[str, float]:
    turns = [turn for history in read_histories(data, "locomo") for said in history.sessions.values() for turn in said]
    # Numbered, so that no line is ever served from the encoder's or the detector's cache.
    lines = (f"{turn.text} ({number})" for number, turn in enumerate(cycle(turns)))
    with ExitStack() as closers:
        short, long = Session(closers, lines), Session(closers, lines)
        for session, length in ((long, LATE), (short, EARLY)):
            for _ in range(length - SAMPLE):
                session.turn()
        # By turns, so that the machine's drift falls on all three alike.
        searches, pairs, searched = closers.enter_context(peer_searches(data)), [], []
        for _ in range(SAMPLE // BLOCK):
            searched += islice(searches, BLOCK)
            pairs += [(short.turn(), long.turn()) for _ in range(BLOCK)]
    early, late = zip(*pairs, strict=True)
    turn_seconds, unit = median(turn.seconds for turn in early), median(searched)
    return {
        "turn_ms": turn_seconds * 1000,
        "yardstick_ms": unit * 1000,
        "turn_in_yardsticks": turn_seconds / unit,
        "late_over_early_time": median(turn.seconds for turn in late) / turn_seconds,
        "late_over_early_prompt": mean(t.prompt_tokens for t in late) / mean(t.prompt_tokens for t in early),
        "late_over_early_checkpoints": mean(t.checkpoint_bytes for t in late) / mean(t.checkpoint_bytes for t in early),
    }


if __name__ == "__main__":
    report(run, __doc__)
