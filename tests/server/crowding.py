"""One user's stuck runs, under the default limit. These hold with Redis and without."""

from concurrent.futures import ThreadPoolExecutor

import httpx

from tests.server.processes import eventually
from tests.server.talking import Talk, saying
from tests.support.model import Endless


def test_a_user_has_only_so_many_runs_and_a_cancelled_one_hangs_up(server, client):
    endless, most = Endless(), server.memory._engine.settings.max_runs
    server.model.will("reply", *[endless] * most)

    def start(number):
        context = {"remember": number % 4 > 0}
        try:
            return client.runs.create(Talk(client).thread, "gieok", input=saying("Hello"), context=context)
        except httpx.HTTPStatusError as refusal:
            return refusal.response

    with ThreadPoolExecutor(most + 4) as pool:
        answers = list(pool.map(start, range(most + 4)))
    started, refused = ([each for each in answers if isinstance(each, kind)] for kind in (dict, httpx.Response))
    assert (len(started), [each.status_code for each in refused]) == (most, [429] * 4)
    assert "GIEOK_MAX_RUNS" in refused[0].json()["detail"]
    assert int(refused[0].headers["Retry-After"]) > 0
    assert all(endless.begun.acquire(timeout=60) for _ in started)
    assert server.answers("/health")

    for run in started:
        client.runs.cancel(run["thread_id"], run["run_id"])
    assert all(endless.hung_up.acquire(timeout=30) for _ in started)
    again = eventually(lambda: isinstance(run := start(1), dict) and run)
    assert client.runs.join(again["thread_id"], again["run_id"])["messages"][-1]["content"] == "Noted."
