"""The limits for each user, set low."""

import signal
from contextlib import ExitStack

import httpx
import pytest

from gieok import Turn
from gieok.graph import aegra
from tests.server.processes import eventually
from tests.server.serving import client_of, http_of, new_user, serving
from tests.server.talking import Talk, reply_in, saying
from tests.support.model import Endless

pytestmark = pytest.mark.skipif(not aegra.is_installed(), reason="needs Python 3.12 and the `serve` extra")

RUNS, OPEN, PER_MINUTE, CHARACTERS = 2, 3, 20, 2000
RUN = {"assistant_id": "gieok", "input": saying("Hello")}


@pytest.fixture(scope="module")
def server(quick_folder):
    limits = {"RUNS": RUNS, "OPEN_REQUESTS": OPEN, "REQUESTS_PER_MINUTE": PER_MINUTE, "NEW_CHARACTERS": CHARACTERS}
    with serving(quick_folder, **{f"GIEOK_MAX_{name}": value for name, value in limits.items()}) as server:
        yield server


@pytest.fixture
def user(server):
    return new_user(server.memory)


@pytest.fixture
def http(server, user):
    with http_of(server, user) as http:
        yield http


def history(count):
    return [
        {"role": "assistant" if number % 2 else "user", "content": f"Line {number}. " + "Bees like clover. " * 8}
        for number in range(count)
    ]


def stuck(server, count):
    server.model.will("reply", *[endless := Endless()] * count)
    return endless


@pytest.mark.parametrize("path", ["/threads", "/memories", "/ui/"])
def test_the_graph_the_routes_and_the_page_share_one_rate(server, user, http, path):
    http.post("/ui/login", data={"token": user.token})
    answers = [http.get(path) for _ in range(2 * PER_MINUTE)]
    assert {answer.status_code for answer in answers[: PER_MINUTE - 1]} == {200}
    refused = next(answer for answer in answers if answer.status_code == 429)
    assert 0 < int(refused.headers["Retry-After"]) <= 60 / PER_MINUTE
    assert ("Too many requests" if path == "/ui/" else "GIEOK_MAX_REQUESTS_PER_MINUTE") in refused.text
    assert 429 in {http.get("/erasures").status_code for _ in range(3)}
    with http_of(server, new_user(server.memory)) as other:
        assert other.get("/memories").status_code == http.get("/health").status_code == 200


def test_a_refused_user_is_let_in_again(http):
    eventually(lambda: http.get("/erasures").status_code == 429, every=0)
    eventually(lambda: http.get("/erasures").status_code == 200, every=0.25)


def test_open_requests_are_limited_and_closing_them_makes_room(server, http):
    endless, thread = stuck(server, 1), http.post("/threads", json={}).json()["thread_id"]
    with ExitStack() as closing:
        first = closing.enter_context(http.stream("POST", f"/threads/{thread}/runs/stream", json=RUN))
        for _ in range(OPEN - 1):
            closing.enter_context(http.stream("GET", first.headers["Location"]))
        assert "GIEOK_MAX_OPEN_REQUESTS" in http.get("/memories").json()["detail"]
        assert endless.begun.acquire(timeout=60)
    assert endless.hung_up.acquire(timeout=30)
    eventually(lambda: http.get("/memories").status_code == 200)


def test_too_much_new_text_is_refused_wherever_it_stands(user, http):
    thread, given = http.post("/threads", json={}).json()["thread_id"], {"messages": history(21)}
    for path, body in (
        ("runs", {**RUN, "input": given}),
        ("runs", {**RUN, "input": {"messages": ["a"] * 21}}),
        ("runs", {**RUN, "input": saying([{"type": "text", "text": "가나다 " * 501}]), "context": {"remember": False}}),
        ("runs/wait", {"assistant_id": "gieok", "command": {"update": [["messages", history(21)]]}}),
        ("commands", {"id": 1, "method": "run.start", "params": {**RUN, "input": given}}),
        ("state", {"values": given}),
    ):
        refused = http.post(f"/threads/{thread}/{path}", json=body)
        assert (refused.status_code, "GIEOK_MAX_NEW_CHARACTERS" in refused.text) == (413, True), path
    assert (user.sessions(), http.get(f"/threads/{thread}/runs").json()) == ([], [])


def test_a_long_history_that_is_sent_again_is_not_new(server, user):
    talk, messages = Talk(client_of(server, user)), history(41)
    assert reply_in(Talk(talk.client).send({"messages": messages}, context={"remember": False})) == "Noted."
    user.record(talk.thread, [Turn(message["role"], message["content"]) for message in messages[:-1]])
    assert reply_in(talk.send({"messages": messages})) == "Noted."
    assert reply_in(talk.client.runs.wait(None, "gieok", input={"messages": messages})) == "Noted."
    with pytest.raises(httpx.HTTPStatusError) as refusal:
        Talk(client_of(server, new_user(server.memory))).send({"messages": messages})
    assert refusal.value.response.status_code == 413


def test_stuck_runs_hold_up_neither_others_nor_the_servers_end(server, http):
    """It stops the server, so it comes last."""
    endless = stuck(server, RUNS)
    assert [http.post("/runs", json=RUN).status_code for _ in range(RUNS)] == [200] * RUNS
    assert all(endless.begun.acquire(timeout=60) for _ in range(RUNS))
    command = {"id": 1, "method": "run.start", "params": RUN}
    for path in ("/runs", "/runs/wait", "/runs/stream", "/threads/t/runs", "/threads/t/commands"):
        assert http.post(path, json=command if "commands" in path else RUN).status_code == 429
    assert reply_in(Talk(client_of(server, new_user(server.memory))).say("Hello")) == "Noted."
    assert server.answers("/health")
    server.process.terminate()
    assert server.process.wait(60) in (0, -signal.SIGTERM)
    assert "Traceback" not in server.log
