"""`langgraph dev`, with the project's own `langgraph.json`, no `.env` and the embedded server."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import httpx
import pytest
from langgraph_sdk import get_sync_client

from gieok import Memory, build_graph
from tests.server.conversations import *  # noqa: F403
from tests.server.processes import Process, environment, eventually
from tests.server.serving import client_of, new_user
from tests.server.talking import Talk, saying
from tests.support.model import ScriptedModel

pytest.importorskip("langgraph_runtime_inmem", reason="needs the `studio` extra")

ROOT = Path(__file__).parents[2]


@pytest.fixture(scope="module")
def server(quick_folder):
    shutil.copy(ROOT / "langgraph.json", quick_folder)
    model, home = ScriptedModel(), quick_folder / "home"
    env = environment(GIEOK_HOME=home, OPENAI_BASE_URL=model.url, GIEOK_MODEL="scripted")
    command = [sys.executable, "-m", "langgraph_cli", "dev", "--no-browser"]
    with Process(command, quick_folder, env) as server, Memory.open(home, model="builtin", background=False) as memory:
        server.model, server.memory, server.checkpointer = model, memory, build_graph(memory).checkpointer
        server.database_url = memory._engine.database.pool.conninfo()
        server.ready("/ok")
        yield server
        server.kill()
    model.close()


@pytest.fixture
def client(server):
    return get_sync_client(url=server.url, api_key=None, headers={"x-auth-scheme": "langsmith"})


@pytest.fixture
def user(server):
    return server.memory.user("me")


def test_the_form_may_name_another_user(server, client):
    talk = Talk(client, context={"user_id": "jun"})
    talk.say("Hello from Jun")
    assert server.memory.user("jun").transcript(talk.thread)[0].text == "Hello from Jun"


def test_a_token_holder_is_kept_to_their_own_threads_and_memory(server):
    mina, jun = new_user(server.memory), new_user(server.memory)
    talk = Talk(client_of(server, mina), context={"user_id": jun.id})
    talk.say("Hello from Mina")
    assert (len(mina.sessions()), len(jun.sessions())) == (1, 0)

    other = client_of(server, jun)
    assert other.threads.search() == []
    for attempt in (
        lambda: other.threads.get(talk.thread),
        lambda: other.threads.get_state(talk.thread),
        lambda: other.threads.get_history(talk.thread),
        lambda: other.threads.delete(talk.thread),
        lambda: other.runs.create(talk.thread, "gieok", input=saying("Hi")),
        lambda: other.store.search_items([]),
        lambda: other.assistants.create("gieok"),
    ):
        with pytest.raises(httpx.HTTPStatusError) as refusal:
            attempt()
        assert refusal.value.response.status_code in (403, 404)


def test_outside_development_the_same_configuration_asks_for_a_token(server):
    auth = json.loads((ROOT / "langgraph.json").read_text())["auth"]
    assert auth["disable_studio_auth"]
    module, name = auth["path"].split(":")
    call = f"import asyncio, {module}; asyncio.run({module}.{name}._authenticate_handler({{}}))"
    result = subprocess.run([sys.executable, "-c", call], env=server.env, capture_output=True, text=True)
    assert "401" in result.stderr.splitlines()[-1]


def test_only_studio_may_call_it_from_a_browser(server):
    def allowed(origin):
        headers = {"Origin": origin, "Access-Control-Request-Method": "POST"}
        return httpx.options(f"{server.url}/threads/search", headers=headers).is_success

    assert allowed("https://smith.langchain.com")
    assert not allowed("https://example.com")


def test_the_example_runs(server):
    command = [sys.executable, ROOT / "examples/studio.py", server.url]
    output = subprocess.run(command, env=server.env, capture_output=True, text=True, check=True).stdout
    assert "recalled: " in output
    assert "peanuts" in output.split("recalled: ", 1)[1]


def test_it_neither_blocks_nor_reloads_when_it_saves_its_own_files(server):
    eventually(lambda: [*server.folder.glob(".langgraph_api/*")])
    assert "BlockingError" not in server.log
    assert "Reloading" not in server.log
    assert server.log.count("Using custom authentication") == 1
