"""Many users at once, through two workers on one Postgres and Redis: python -m bench.load DATA_FOLDER

It needs the `serve` extra and redis-server, and reads no data.
"""

import asyncio
import threading
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path
from statistics import median, quantiles
from time import perf_counter, sleep
from uuid import uuid4

import httpx
import psutil
from langgraph_sdk import get_client

from bench.cluster import MARK, Cluster, is_whole, reply_to, running_cluster, scripted_reply, sentence
from bench.histories import report
from tests.server.serving import new_user
from tests.server.talking import saying, tokens_in

_USERS, _TURNS = 50, 4
_AT_ONCE, _MODEL_SECONDS = 32, 2
_PAIRS = 10
_TURN_LIMIT_SECONDS = 120

_numbers = count()


@dataclass
class Chatter:
    """One user in one thread. Each turn goes to the other worker."""

    cluster: Cluster
    thread: str = field(default_factory=lambda: str(uuid4()))
    said: list[str] = field(default_factory=list)
    seconds: list[float] = field(default_factory=list)
    errors: int = 0

    def __post_init__(self) -> None:
        self.number, self.user = next(_numbers), new_user(self.cluster.memory)
        self.clients = [get_client(url=worker.url, api_key=self.user.token) for worker in self.cluster.workers]

    async def say(self, graph: str = "gieok", text: str | None = None) -> None:
        self.said.append(text or sentence(self.number, len(self.said)))
        client, started = self.clients[(self.number + len(self.said)) % 2], perf_counter()
        try:
            async with asyncio.timeout(_TURN_LIMIT_SECONDS):
                modes = ["values", "messages-tuple"]
                stream = client.runs.stream(self.thread, graph, input=saying(self.said[-1]), stream_mode=modes)
                parts = [part async for part in stream]
        except (httpx.HTTPError, TimeoutError):
            self.errors += 1
        else:
            streamed_whole = graph == "empty" or "".join(tokens_in(parts)) == reply_to(self.said[-1])
            self.errors += not streamed_whole or any(part.event == "error" for part in parts)
        self.seconds.append(perf_counter() - started)

    async def chat(self, graph: str, turns: int) -> None:
        for _ in range(turns):
            await self.say(graph)


def run(data: Path) -> dict[str, float]:
    with running_cluster() as cluster:
        return asyncio.run(_measure(cluster))


async def _measure(cluster: Cluster) -> dict[str, float]:
    # Either worker may take any run, so it takes a few to have both load their models.
    await _together([Chatter(cluster) for _ in range(12)], "gieok", 2)
    return {**await _crowd(cluster), **await _slow_model(cluster), **await _same_fact(cluster)}


async def _together(chatters: list[Chatter], graph: str, turns: int) -> float:
    started = perf_counter()
    await asyncio.gather(*(chatter.chat(graph, turns) for chatter in chatters))
    return perf_counter() - started


async def _crowd(cluster: Cluster) -> dict[str, float]:
    figures: dict[str, float] = {}
    for graph in ("empty", "gieok"):
        chatters, cpu = [Chatter(cluster) for _ in range(_USERS)], _workers_cpu_seconds(cluster)
        figures[f"{graph}_turns_per_second"] = _USERS * _TURNS / await _together(chatters, graph, _TURNS)
        figures[f"{graph}_worker_cpu_ms_per_turn"] = 1000 * (_workers_cpu_seconds(cluster) - cpu) / (_USERS * _TURNS)
        figures[f"{graph}_p95_seconds"] = quantiles([s for each in chatters for s in each.seconds], n=20)[-1]
        figures[f"{graph}_errors"] = sum(chatter.errors for chatter in chatters)
    mixed_requests = sum(len(set(MARK.findall(request.text))) > 1 for request in cluster.model.requests)
    strangers = sum(kept.text not in each.said for each in chatters for kept in each.user.memories())
    return {
        **figures,
        "threads_with_a_message_lost_or_doubled": sum(not is_whole(c.user, c.thread, c.said) for c in chatters),
        "facts_lost_or_doubled": sum(abs(len(each.user.memories(history=True)) - _TURNS) for each in chatters),
        "crossings_between_users": mixed_requests + strangers,
    }


async def _slow_model(cluster: Cluster) -> dict[str, float]:
    """Only the reply is slow. If extraction were too, the lone turn would take longer and flatter the ratio."""
    cluster.model.always["reply"] = _after(lambda: sleep(_MODEL_SECONDS), scripted_reply)
    alone, chatters = Chatter(cluster), [Chatter(cluster) for _ in range(_AT_ONCE)]
    await alone.chat("gieok", 3)
    together = await _together(chatters, "gieok", 1)
    # Unlike the ratio, this does not depend on the cores: the model answers nobody until all are waiting for it.
    everyone = threading.Barrier(_AT_ONCE, timeout=_TURN_LIMIT_SECONDS / 2)
    cluster.model.always["reply"] = _after(everyone.wait, scripted_reply)
    await _together(chatters, "gieok", 1)
    cluster.model.always["reply"] = scripted_reply
    return {
        "slow_model_32_turns_can_wait_at_once": float(not everyone.broken),
        "slow_model_one_turn_seconds": median(alone.seconds),
        "slow_model_32_turns_to_one": together / median(alone.seconds),
        "slow_model_errors": sum(chatter.errors for chatter in [alone, *chatters]),
    }


async def _same_fact(cluster: Cluster) -> dict[str, float]:
    """The model holds back both extractions until it has both, so that they are reconciled at the same moment."""
    extract, wrong = cluster.model.always["extract"], 0
    for _ in range(_PAIRS):
        one, other = Chatter(cluster), Chatter(cluster)
        other.clients = one.clients
        both = threading.Barrier(2, timeout=30)
        cluster.model.will("extract", *[_after(both.wait, extract)] * 2)
        await asyncio.gather(*(chatter.say(text=sentence(one.number, 0)) for chatter in (one, other)))
        wrong += both.broken or len(one.user.memories(history=True)) != 1
    return {"same_fact_not_one_memory": wrong}


def _workers_cpu_seconds(cluster: Cluster) -> float:
    return sum(sum(psutil.Process(worker.process.pid).cpu_times()[:2]) for worker in cluster.workers)


def _after(wait: Callable[[], object], answer: Callable[..., object]) -> Callable[..., object]:
    def answer_later(request: object) -> object:
        with suppress(threading.BrokenBarrierError):
            wait()
        return answer(request)

    return answer_later


if __name__ == "__main__":
    report(run, __doc__)
