"""Whatever befalls an embedded server, nothing waits for ever, and the message names the cause."""

import shutil
import signal
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import psycopg
import pytest

from gieok import InputError, Memory, StoreError, Turn
from gieok.memory.erasure.erase import DISK_SCRUB_DUE
from gieok.memory.store import disk, embedded
from gieok.memory.store.database import Database
from gieok.memory.store.embedded import EmbeddedServer
from gieok.memory.store.embedded.locks import Lock
from gieok.memory.store.embedded.programs import cached_programs
from tests.erasure.test_disk import files_holding
from tests.store.test_embedded import has_ended, in_namespace, postmaster
from tests.support.world import texts


@pytest.fixture(scope="module")
def stopped_home(tmp_path_factory):
    home = tmp_path_factory.mktemp("stopped") / "home"
    with Memory.open(home, database_url="", model="builtin", background=False) as memory:
        memory.user("mina").record("s1", [Turn("user", "Zorblax is late. I keep bees.")])
    return home


@pytest.fixture
def home(stopped_home, tmp_path):
    """So each test also opens a copy of a stopped home."""
    return shutil.copytree(stopped_home, tmp_path / "home", copy_function=shutil.copyfile)


def said_in(home):
    with Memory.open(home, background=False) as memory:
        return texts(memory.user("mina").transcript("s1"))


def test_a_server_that_ignores_its_stop_is_ended_and_loses_nothing(home):
    with Memory.open(home, background=False) as memory:
        memory.user("mina").record("s1", [Turn("user", "And hens.")])
        processes = [server := postmaster(EmbeddedServer(home)), *server.children()]
        # A stop then waits for it for ever, as one does that comes in the middle of recovery.
        processes[1].send_signal(signal.SIGSTOP)
    assert all(map(has_ended, processes))
    assert said_in(home)[-1] == "And hens."


def test_a_lock_that_is_never_let_go_ends_the_wait_with_advice(home, monkeypatch, caplog):
    monkeypatch.setattr(embedded, "_STOP_SECONDS", 0.1)
    server = EmbeddedServer(home)
    with Lock(server.folder / "users.lock"), pytest.raises(StoreError, match=r"users\.lock.*end the process"):
        server.attach()
    server.attach()
    with Lock(server.folder / "turn.lock"):
        server.detach()
    assert "turn.lock" in caplog.text


def test_a_copy_without_its_empty_folders_opens(home):
    empty = [folder for folder in home.rglob("*") if folder.is_dir() and not any(folder.iterdir())]
    assert len(empty) > 10
    for folder in empty:
        folder.rmdir()
    assert len(said_in(home)) == 1


@pytest.mark.parametrize("still_running", [True, False])
def test_a_slow_copy_of_a_home_in_use_is_refused_until_its_owner_insists(home, tmp_path, still_running):
    copy, tables = tmp_path / "copy", Path("postgres/data/base")
    shutil.copytree(home / tables, copy / tables)
    with Memory.open(home, background=False) as memory:
        memory.user("mina").record("s1", [Turn("user", "And hens.")])
        if not still_running:
            memory.close()
        shutil.copytree(home, copy, ignore=shutil.ignore_patterns("base", ".s.PGSQL*"), dirs_exist_ok=True)
    with pytest.raises(StoreError, match=r"copied while it was in use.*seal"):
        Memory.open(copy)
    (copy / "postgres" / "seal").unlink()
    assert said_in(copy)[0].startswith("Zorblax")


def test_a_home_is_restored_only_when_idle_and_its_files_lose_the_erased_text_again(home, tmp_path):
    with Memory.open(home, background=False) as memory:
        made = memory.backup(tmp_path / "backup.zip")
        memory.user("mina").forget(about="Zorblax", scrub=True)
        with pytest.raises(StoreError, match="in use"):
            Memory.restore(made.path, home, replace=True)
    with pytest.raises(InputError, match="already holds"):
        Memory.restore(made.path, home)
    assert Memory.restore(made.path, home, replace=True).erasures == 1
    assert files_holding(home, b"zorblax") == []
    assert said_in(home) == ["I keep bees."]


def test_a_scrub_gives_up_on_an_old_transaction_and_the_receipt_still_comes(home, monkeypatch, caplog):
    monkeypatch.setattr(disk, "_PATIENCE_SECONDS", 0.1)
    with Memory.open(home, background=False) as memory:
        with psycopg.connect(memory._engine.database.pool.conninfo()) as older:
            older.execute("SELECT pg_current_xact_id()")
            assert memory.user("mina").forget(about="Zorblax", scrub=True).remaining == (DISK_SCRUB_DUE,)
            assert "older transaction" in caplog.text
            assert "older transaction" in next(iter(memory.sweep().errors))
        monkeypatch.undo()
        assert memory.scrub_disk() == 1


def test_an_erasure_whose_connection_is_lost_at_the_commit_gives_its_receipt(mina, monkeypatch):
    kept, write = mina.remember("I keep bees"), Database.write

    @contextmanager
    def losing_the_answer(*arguments, **options):
        monkeypatch.setattr(Database, "write", write)
        with write(*arguments, **options) as tx:
            yield tx
        raise StoreError("The database failed.")

    monkeypatch.setattr(Database, "write", losing_the_answer)
    assert mina.forget(id=kept.id).id == mina.erasures()[0].id


ON_A_SMALL_DISK = """
import contextlib, os, pathlib, shutil, sys
from gieok import Memory, StoreError, Turn
home = shutil.copytree(sys.argv[1], pathlib.Path(sys.argv[2], "home"))
filler = home.with_name("filler")
def fill(leaving):
    with filler.open("ab") as file:
        os.posix_fallocate(file.fileno(), file.tell(), shutil.disk_usage(home).free - leaving)
def attempt(action):
    try:
        action()
    except StoreError as error:
        print(error)
with Memory.open(home, background=False) as memory:
    mina = memory.user("mina")
    fill(2**20)
    print(mina.forget(about="Zorblax", scrub=True).remaining)
    attempt(memory.scrub_disk)
    fill(0)
    attempt(lambda: memory.backup(home.parent))
    attempt(lambda: [mina.record("s2", [Turn("user", os.urandom(400).hex())]) for _ in range(99)])
attempt(lambda: Memory.open(home))
filler.unlink()
with Memory.open(home, background=False) as memory:
    print(memory.scrub_disk(), memory.user("mina").transcript("s1")[0].text)
"""


def test_a_full_disk_is_named_and_costs_neither_a_receipt_nor_a_message(stopped_home, tmp_path):
    mounting = ["sh", "-c", 'mount -t tmpfs -o size=200m tmpfs "$0" || exit 77; exec "$@"', tmp_path]
    command = [*in_namespace("--map-root-user", "--mount"), *mounting, sys.executable, "-c", ON_A_SMALL_DISK]
    done = subprocess.run([*command, stopped_home, tmp_path], capture_output=True, text=True, timeout=300)
    if done.returncode == 77:
        pytest.skip("needs to mount a tmpfs")
    assert done.returncode == 0, done.stderr
    receipt, *refusals, afterwards = done.stdout.splitlines()
    assert DISK_SCRUB_DUE in receipt
    assert ["is full: free some space" in refusal for refusal in refusals] == [True] * 4, refusals
    assert afterwards == "1 I keep bees."


def test_programs_deleted_under_a_running_server_are_named(home, tmp_path):
    programs = tmp_path / "cache"
    subprocess.run(["cp", "-a", cached_programs().folder.parent, programs], check=True)
    # The copy still has the original's path written into it.
    (home / "postgres/data/postgresql.auto.conf").write_text(f"dynamic_library_path = '{programs}/lib'")
    with Memory.open(home, postgres_bin=programs / "bin", background=False) as memory:
        # The connections that are open have pgvector loaded already.
        memory._engine.database.pool.drain()
        memory._engine.database.pool.wait()
        shutil.rmtree(programs)
        with pytest.raises(StoreError, match="deleted from the cache"):
            memory.user("mina").remember("I keep hens")
    assert len(said_in(home)) == 1
