"""Kill a worker and Postgres under running turns, twenty times: python -m bench.faults DATA_FOLDER

In each round one run is held, in turn at the model's reply or inside consolidation's transaction, while three others
are wherever a random delay leaves them. The held run's worker and then Postgres get SIGKILL. A message counts as
acknowledged once the server has accepted its run, and no client sends anything twice.
It needs the `serve` extra and redis-server, and reads no data.
"""

import os
import random
import signal
import sys
import threading
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from datetime import UTC, datetime, timedelta
from pathlib import Path
from statistics import median
from time import perf_counter, sleep
from typing import Any
from uuid import uuid4

import httpx
import psycopg
from langchain_openai import ChatOpenAI

from bench.cluster import Cluster, Worker, is_whole, running_cluster, scripted_reply, sentence
from bench.histories import report
from gieok import Memory
from tests.server.processes import eventually
from tests.server.serving import client_of, new_user
from tests.server.talking import saying

_ROUNDS, _USERS = 20, 4
_PATIENCE_SECONDS = 90
# Aegra's defaults would have each round wait 45 s for the dead worker's lease.
_QUICK_RECOVERY = {
    "LEASE_DURATION_SECONDS": 5,
    "HEARTBEAT_INTERVAL_SECONDS": 1,
    "REAPER_INTERVAL_SECONDS": 1,
    "STUCK_PENDING_THRESHOLD_SECONDS": 5,
}
_END = {"end_session": True}


class Session:
    def __init__(self, cluster: Cluster, number: int) -> None:
        self.user, self.thread, self.said = new_user(cluster.memory), str(uuid4()), sentence(number, 0)
        self.client = client_of(cluster.workers[number % 2], self.user)
        self.run = ""

    def send(self, given: dict[str, Any]) -> None:
        self.run = self.client.runs.create(self.thread, "gieok", input=given)["run_id"]

    def outcome(self) -> str:
        def ended() -> str | None:
            with suppress(httpx.HTTPError):
                status = self.client.runs.get(self.thread, self.run)["status"]
                return None if status in ("pending", "running") else status
            return None

        with suppress(TimeoutError):
            return str(eventually(ended, _PATIENCE_SECONDS, every=0.25))
        return "stuck"


def run(data: Path) -> dict[str, float]:
    chance, outcomes, sessions, recoveries = random.Random(0), Counter[str](), list[Session](), list[float]()
    with running_cluster(**_QUICK_RECOVERY) as cluster:
        for number in range(_ROUNDS):
            batch = [Session(cluster, number * _USERS + place) for place in range(_USERS)]
            struck_at = (_strike_mid_consolidation if number % 2 else _strike_mid_turn)(cluster, batch, chance)
            outcomes.update(session.outcome() for session in batch)
            cluster.wait_until_healthy()
            recoveries.append(perf_counter() - struck_at)
            sessions += batch
            print(f"round {number + 1}: back in {recoveries[-1]:.0f} s, {dict(outcomes)}", file=sys.stderr)
        return {
            "rounds": _ROUNDS,
            "acknowledged_messages": len(sessions),
            "messages_lost_or_doubled": sum(not is_whole(s.user, s.thread, [s.said]) for s in sessions),
            "runs_failed": outcomes.total() - outcomes["success"] - outcomes["stuck"],
            "runs_stuck": outcomes["stuck"],
            "median_recovery_seconds": median(recoveries),
            **_finish_due_work(cluster, sessions),
        }


def _strike_mid_turn(cluster: Cluster, batch: list[Session], chance: random.Random) -> float:
    reached, released = threading.Event(), threading.Event()

    def hold(request: Any) -> str:
        reached.set()
        released.wait(_PATIENCE_SECONDS)
        return scripted_reply(request)

    cluster.model.will("reply", hold)
    batch[0].send(saying(batch[0].said))
    eventually(reached.is_set, _PATIENCE_SECONDS)
    struck_at = _strike(cluster, batch, chance, lambda session: saying(session.said))
    released.set()
    return struck_at


def _strike_mid_consolidation(cluster: Cluster, batch: list[Session], chance: random.Random) -> float:
    for session in batch:
        session.send(saying(session.said))
    for session in batch:
        session.outcome()
    # Consolidation marks the session as ended last, so it stops here with its other writes not yet committed.
    with _connected(cluster) as holder, _connected(cluster) as watcher:
        holder.execute("BEGIN")
        holder.execute("SELECT FROM gieok.sessions WHERE id = %s FOR NO KEY UPDATE", [batch[0].thread])
        batch[0].send(_END)
        blocked = (
            "SELECT 1 FROM pg_stat_activity WHERE %s = ANY(pg_blocking_pids(pid)) AND query LIKE '%%ended_through%%'"
        )
        eventually(lambda: watcher.execute(blocked, [holder.info.backend_pid]).fetchone(), _PATIENCE_SECONDS)
        return _strike(cluster, batch, chance, lambda _: _END)


def _strike(
    cluster: Cluster, batch: list[Session], chance: random.Random, input_of: Callable[[Session], dict[str, Any]]
) -> float:
    victim = _worker_with(cluster, batch[0].run)
    for session in batch[1:]:
        session.send(input_of(session))
        sleep(chance.uniform(0, 0.1))
    victim.kill()
    os.kill(int((cluster.postgres.folder / "data/postmaster.pid").read_text().split()[0]), signal.SIGKILL)
    struck_at = perf_counter()
    sleep(chance.uniform(0.2, 1.5))
    cluster.postgres.attach()
    victim.start()
    return struck_at


def _worker_with(cluster: Cluster, run_id: str) -> Worker:
    with _connected(cluster) as connection:
        [(claim,)] = connection.execute("SELECT claimed_by FROM gieok.runs WHERE run_id = %s", [run_id]).fetchall()
    return next(worker for worker in cluster.workers if f"-{worker.process.pid}-" in claim)


def _finish_due_work(cluster: Cluster, sessions: list[Session]) -> dict[str, float]:
    """One sweep, an hour on: by then the open sessions are idle, and the dead workers' claims have run out."""
    ended = [session for index, session in enumerate(sessions) if index // _USERS % 2]
    unconsolidated = sum(kept.status != "active" for session in ended for kept in session.user.memories())
    later = datetime.now(UTC) + timedelta(hours=1)
    model = ChatOpenAI(model="scripted", base_url=cluster.model.url, api_key="none")
    with Memory.open(
        database_url=cluster.postgres.attach(), model=model, clock=lambda: later, background=False
    ) as memory:
        memory.sweep()
    with _connected(cluster) as connection:
        [(due,)] = connection.execute("SELECT count(*) FROM gieok.work").fetchall()
    learned = [[(kept.text, kept.status) for kept in s.user.memories(history=True)] for s in sessions]
    return {
        "ended_sessions_not_consolidated": unconsolidated,
        "jobs_left_after_a_sweep": due,
        "facts_lost_or_doubled": sum(facts != [(s.said, "active")] for s, facts in zip(sessions, learned, strict=True)),
    }


@contextmanager
def _connected(cluster: Cluster) -> Iterator[psycopg.Connection[Any]]:
    with closing(psycopg.connect(cluster.postgres.attach(), autocommit=True)) as connection:
        yield connection


if __name__ == "__main__":
    report(run, __doc__)
