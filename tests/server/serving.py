"""A served memory, its users and their clients."""

import sys
from contextlib import closing, contextmanager
from uuid import uuid4

import httpx
from langgraph_sdk import get_sync_client

from gieok import Memory, build_graph
from tests.server.processes import Process, environment
from tests.support.model import ScriptedModel


def new_user(memory):
    user = memory.user(f"{uuid4().hex[:8]}@example.com")
    user.token = user.create_token()[1]
    return user


def client_of(server, user):
    return get_sync_client(url=server.url, api_key=user.token)


def http_of(server, user):
    return httpx.Client(base_url=server.url, headers={"Authorization": f"Bearer {user.token}"}, timeout=60)


@contextmanager
def serving(folder, **settings):
    """`gieok serve` with a scripted model, and the same memory opened in this process."""
    model, home = ScriptedModel(), folder / "home"
    env = environment(GIEOK_HOME=home, OPENAI_BASE_URL=model.url, GIEOK_MODEL="scripted", **settings)
    options = {"database_url": settings.get("GIEOK_DATABASE_URL"), "model": "builtin", "background": False}
    with (
        closing(model),
        Memory.open(home, **options) as memory,
        Process([sys.executable, "-m", "gieok", "serve"], folder, env) as server,
    ):
        server.model, server.memory, server.checkpointer = model, memory, build_graph(memory).checkpointer
        server.database_url = memory._engine.database.pool.conninfo()
        yield server.ready()
