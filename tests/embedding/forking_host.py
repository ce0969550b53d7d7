"""A host that uses its memory and then forks. Its argument names the scene, and it fails by its exit code."""

import asyncio
import faulthandler
import os
import signal
import sys
import threading
import time

from langchain_openai import ChatOpenAI
from psycopg_pool import ConnectionPool

from gieok import Memory, SetupError, Turn, build_graph, memory_vector_store
from tests.server.processes import eventually
from tests.support.world import Chat, texts


def fork(work, *arguments):
    """The child ends as a program does, with its exit handlers and finalisers."""
    if child := os.fork():
        return child
    faulthandler.register(signal.SIGALRM, chain=True)
    signal.alarm(120)
    work(*arguments)
    sys.exit()


def succeed(*children):
    assert [os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) for child in children] == [0] * len(children)


def backend(memory):
    with memory._engine.database.read() as tx:
        return tx.value("SELECT pg_backend_pid()")


def everything():
    hosts_model = ChatOpenAI(model="scripted", api_key="unused", timeout=77)
    # Each request says which process sent it, so that the test sees who used which connection.
    client_class = type(hosts_model.root_client)
    headers = client_class.default_headers.fget
    client_class.default_headers = property(lambda client: {**headers(client), "X-Process": str(os.getpid())})
    memory = Memory.open(mode="cloud", pool_size=1)
    graph = build_graph(memory)
    hosts_graph = build_graph(Memory.open(model=hosts_model, background=False))
    stores = {}
    for name in ("parent", "mina", "jun"):
        memory.user(name).remember(f"My boat is called {name}")
        stores[name] = memory_vector_store(memory, name)

    def live(name):
        user, own = memory.user(name), [f"My boat is called {name}"]
        for _ in range(100):
            assert texts(user.memories()) == own
        assert [found.page_content for found in stores[name].similarity_search(f"{name}'s boat")] == own
        user.record("s", [Turn("user", f"{name}의 고양이는 창가에서 잔다")])
        assert f"{name}의 고양이는 창가에서 잔다" in texts(user.recall("고양이").hits)
        chat = Chat(graph, name)
        assert chat.ask(f"I met Rebecca Oakes at pier {len(name)}") == "Noted."
        given = {"messages": [("user", f"김민수 씨가 {len(name)}시에 온대")]}
        assert asyncio.run(graph.ainvoke(given, chat.config, context=chat.context))["messages"][-1].text == "Noted."
        assert Chat(hosts_graph, name).ask("hello") == "Noted."
        assert "gieok-sweep" in [thread.name for thread in threading.enumerate()]

    def child(name):
        hosts_model.invoke("at once, while the parent's idle connection is fresh")
        assert backend(memory) != parents
        live(name)
        if name == "mina":
            memory.close()

    live("parent")
    parents = backend(memory)
    hosts_model.invoke("hello")
    succeed(fork(child, "mina"), fork(child, "jun"), fork(memory.close))
    assert backend(memory) == parents
    live("parent")


def busy():
    """At the fork, one thread is amid a transaction and another waits for the connection, under whatever locks."""
    memory = Memory.open(model="builtin", pool_size=1)
    mina = memory.user("mina")
    mina.remember("I keep bees")
    entered, leave = threading.Event(), threading.Event()

    def occupy():
        with memory._engine.database.read():
            entered.set()
            leave.wait()

    def child():
        assert mina._owner.now()
        assert texts(mina.recall("bees").hits) == ["I keep bees"]

    threading.Thread(target=occupy, daemon=True).start()
    entered.wait()
    threading.Thread(target=mina._owner.now, daemon=True).start()
    eventually(lambda: memory._engine.database.pool.get_stats()["requests_waiting"])
    forked = fork(child)
    leave.set()
    succeed(forked)


def outlived():
    """On the embedded server, which stops with its last user."""
    memory = Memory.open(model="builtin")
    memory.user("mina").set_timezone("Asia/Seoul")
    closed, tell = os.pipe()

    def child():
        os.read(closed, 1)
        assert memory.user("mina").sessions() == []

    succeed(fork(memory.close))
    assert memory.user("mina").sessions() == []
    forked = fork(child)
    memory.close()
    os.write(tell, b".")
    succeed(forked)


def killed():
    """The parent dies with a user's lock, and its child lives."""
    memory = Memory.open(model="builtin")
    entered = threading.Event()

    def occupy():
        with memory.user("mina")._owner.write():
            entered.set()
            time.sleep(120)

    def child():
        memory.user("mina").set_timezone("UTC")
        print("written")

    threading.Thread(target=occupy, daemon=True).start()
    entered.wait()
    fork(child)
    os.kill(os.getpid(), signal.SIGKILL)


def hosts_pool():
    pool = ConnectionPool(os.environ["GIEOK_DATABASE_URL"], min_size=1, max_size=1, open=True)
    memory = Memory.open(pool=pool, model="builtin")

    def child():
        try:
            memory.user("mina").memories()
        except SetupError as error:
            print(error, flush=True)
        memory.close()
        os._exit(0)

    parents = backend(memory)
    succeed(fork(child))
    assert backend(memory) == parents
    memory.close()
    pool.close()


if __name__ == "__main__":
    globals()[sys.argv[1]]()
