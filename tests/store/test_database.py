import os
import signal
import socket
from concurrent.futures import ThreadPoolExecutor, wait
from datetime import UTC, datetime

import psycopg
import pytest

from gieok import InputError, Memory, SetupError, StoreError, Turn, build_graph
from gieok.memory.store import database, locks
from gieok.memory.store.migrate import MIGRATIONS
from tests.support.world import SEOUL, texts


def run(url, statement):
    with psycopg.connect(url, autocommit=True) as connection:
        cursor = connection.execute(statement)
        return cursor.fetchall() if cursor.description else None


def test_several_first_starts_at_once_migrate_once(new_database):
    url = new_database("template0")

    def start(_):
        with Memory.open(database_url=url) as memory:
            build_graph(memory)

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(start, range(4)))
    assert run(url, "SELECT number FROM gieok.migrations ORDER BY 1") == [(n + 1,) for n in range(len(MIGRATIONS))]
    assert run(url, "SELECT tablename FROM pg_tables WHERE schemaname = 'public'") == []


def test_a_database_from_a_newer_release_is_refused_untouched(database_url):
    run(database_url, "INSERT INTO gieok.migrations VALUES (99); DROP TABLE gieok.words")
    with pytest.raises(SetupError, match="newer Gieok"):
        Memory.open(database_url=database_url)
    assert run(database_url, "SELECT to_regclass('gieok.words')") == [(None,)]


def test_pgvector_may_live_in_a_schema_of_its_own(new_database, open_memory):
    url = new_database("template0")
    run(url, 'CREATE SCHEMA "Our Extensions"; CREATE EXTENSION vector SCHEMA "Our Extensions"')
    mina = open_memory(database_url=url).user("mina")
    mina.record("s1", [Turn("user", "I keep bees")])
    assert texts(mina.recall("bees").hits) == ["I keep bees"]


def test_an_unreachable_database_gives_one_line_without_its_password():
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        with pytest.raises(StoreError, match="GIEOK_DATABASE_URL") as raised:
            Memory.open(database_url=f"postgresql://mina:hunter2@127.0.0.1:{unused.getsockname()[1]}/db")
    assert "hunter2" not in str(raised.value)
    assert "\n" not in str(raised.value)


def test_a_malformed_url_is_not_quoted_back():
    with pytest.raises(SetupError, match="should look like") as raised:
        Memory.open(database_url="mina:hunter2 at somewhere")
    assert "hunter2" not in str(raised.value)


def test_closed_connections_are_replaced(mina, database_url):
    mina.remember("I keep bees")
    run(
        database_url,
        "SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity "
        "WHERE datname = current_database() AND pid <> pg_backend_pid()",
    )
    assert texts(mina.memories()) == ["I keep bees"]


@pytest.mark.parametrize(
    ("name", "value"), [("GIEOK_MODE", "secretive"), ("GIEOK_TIMEZONE", "Seoul"), ("GIEOK_WINDOW", "0")]
)
def test_a_wrong_setting_is_named(monkeypatch, open_memory, name, value):
    monkeypatch.setenv(name, value)
    with pytest.raises(SetupError, match=name):
        open_memory()


def test_a_dot_env_as_windows_saves_it_is_read(tmp_path, open_memory):
    (tmp_path / ".env").write_bytes("\ufeffGIEOK_MODE=Cloud\r\nOPENAI_API_KEY=sk-test\r\nOTHER=1\r\n".encode())
    status = open_memory().user("mina").status()
    assert (status.mode, status.model_host) == ("cloud", "api.openai.com")


def test_a_naive_time_is_the_users_own(mina):
    naive = datetime.fromisoformat("2026-01-05T08:00")
    assert mina.record("s1", [Turn("user", "one", naive)])[0].said_at == naive.replace(tzinfo=SEOUL)
    mina.set_timezone("UTC")
    assert mina.record("s1", [Turn("user", "two", naive)])[0].said_at == naive.replace(tzinfo=UTC)


def test_recording_again_adds_only_what_is_new(mina):
    turns = [Turn("user", "one", ref="1"), Turn("user", " "), Turn("assistant", "two", ref="2")]
    mina.record("s1", turns[:1])
    assert texts(mina.record("s1", turns)) == ["two"]


@pytest.mark.parametrize(
    "bad",
    [Turn("robot", "x"), Turn("user", "x" * 100_001), Turn("user", "other", ref="1"), Turn("user", "x", "today"), "x"],
)
def test_one_bad_turn_stores_none(mina, bad):
    with pytest.raises(InputError):
        mina.record("s1", [Turn("user", "fine", ref="1"), bad])
    assert mina.sessions() == []


@pytest.mark.parametrize("user_id", [None, "", " ", "a\0b", "x" * 201])
def test_a_user_id_is_never_mended(memory, user_id):
    with pytest.raises(InputError, match="user_id"):
        memory.user(user_id)


@pytest.mark.parametrize("lock", ["hashtextextended('gieok migrate', 0)", "hashtextextended('gieok scrub', 0)"])
def test_a_lock_of_the_whole_database_is_not_waited_for_without_end(new_database, open_memory, monkeypatch, lock):
    monkeypatch.setattr(locks, "PATIENCE_SECONDS", 0.3)
    url = new_database("template0" if "migrate" in lock else "template")
    with psycopg.connect(url, autocommit=True) as other:
        other.execute(f"SELECT pg_advisory_lock({lock})")
        with pytest.raises(StoreError, match=r"Another process has not finished.*pg_locks"):
            open_memory(database_url=url).scrub_disk()


def test_nor_is_a_locked_table(database_url, open_memory, monkeypatch):
    monkeypatch.setattr(locks, "PATIENCE_SECONDS", 0.3)
    mina = open_memory().user("mina")
    with psycopg.connect(database_url) as other:
        other.execute("LOCK gieok.memories")
        with pytest.raises(StoreError, match="Gave up waiting"):
            mina.memories()


def test_writes_that_wait_for_one_user_leave_connections_for_the_others(open_memory, database_url):
    memory = open_memory(pool_size=3)
    with ThreadPoolExecutor(6) as threads, psycopg.connect(database_url) as other:
        other.execute("SELECT pg_advisory_xact_lock(hashtext('gieok'), hashtext('mina'))")
        writes = [threads.submit(memory.user("mina").set_timezone, "UTC") for _ in range(6)]
        assert not wait(writes, timeout=0.5).done
        memory.user("준호").remember("I keep bees")
        assert texts(memory.user("준호").memories()) == ["I keep bees"]
    assert [write.exception() for write in writes] == [None] * 6


def test_a_frozen_server_is_not_waited_for_without_end(open_memory, monkeypatch):
    mina = open_memory(pool_size=1).user("mina")
    with mina._owner.read() as tx:
        backend = tx.value("SELECT pg_backend_pid()")
    os.kill(backend, signal.SIGSTOP)
    try:
        with monkeypatch.context() as patch:
            patch.setattr(database, "_ANSWER_SECONDS", 0.3)
            with pytest.raises(StoreError, match="did not answer"):
                mina.memories()
    finally:
        os.kill(backend, signal.SIGCONT)
    assert mina.memories() == []


def test_a_full_disk_is_named(mina, database_url):
    run(
        database_url,
        "CREATE FUNCTION fail() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN RAISE disk_full; END $$; "
        "CREATE TRIGGER fail BEFORE INSERT ON gieok.memories EXECUTE FUNCTION fail()",
    )
    with pytest.raises(StoreError, match="is full: free some space"):
        mina.remember("I keep bees")
