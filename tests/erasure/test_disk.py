import os
import signal
import subprocess
import sys
import threading
import time

import psycopg
import pytest

from gieok import Memory, Turn, build_graph
from gieok.memory.store.embedded import EmbeddedServer
from tests.support.world import Chat


def files_holding(home, word):
    return [file for file in home.rglob("*") if file.is_file() and word in file.read_bytes().lower()]


def test_after_a_sweep_no_file_in_the_home_holds_the_erased_text(tmp_path):
    home = tmp_path / "home"
    with Memory.open(home, background=False) as memory:
        mina = memory.user("mina")
        mina.record("s1", [Turn("user", f"Zorblax invoice {number} is late. Walrus {number}.") for number in range(50)])
        mina.hide("Zorblax")
        Chat(build_graph(memory), "mina").say("My employer is Zorblax", durability="sync")
        server = EmbeddedServer(home)
        with psycopg.connect(server.attach(), autocommit=True) as older:
            older.execute("ANALYZE")
            older.execute("BEGIN ISOLATION LEVEL REPEATABLE READ")
            older.execute("SELECT 1")
            mina.forget(about="Zorblax")
            assert mina.status().scrubs_due == 1
            assert files_holding(home, b"zorblax")

            sweeps = [threading.Thread(target=memory.sweep) for _ in range(2)]
            for sweep in sweeps:
                sweep.start()
            sweeps[0].join(1)
            assert all(sweep.is_alive() for sweep in sweeps)
            older.execute("COMMIT")
        server.detach()
        for sweep in sweeps:
            sweep.join()

        assert files_holding(home, b"zorblax") == []
        assert files_holding(home, b"walrus")
        assert mina.status().scrubs_due == 0

        assert mina.forget(everything=True, scrub=True).remaining == ()
        assert files_holding(home, b"walrus") == []


# An index that holds up a rewrite of the episodes, after their rows were copied, for as long as lock 1 is taken.
STALL = """
    CREATE FUNCTION stall(text) RETURNS int IMMUTABLE LANGUAGE plpgsql
    AS 'BEGIN PERFORM pg_advisory_xact_lock_shared(1); RETURN 0; END';
    CREATE INDEX ON gieok.episodes (stall(id))
"""
STALLED = "SELECT pid FROM pg_stat_activity WHERE wait_event = 'advisory' AND query LIKE 'VACUUM%'"
SWEEP = "import sys, gieok; gieok.Memory.open(sys.argv[1], background=False).sweep()"


def test_a_scrub_that_is_killed_in_its_middle_is_done_again_and_leaves_no_copy(tmp_path):
    home = tmp_path / "home"
    with Memory.open(home, background=False) as memory:
        mina = memory.user("mina")
        # Enough for the copy to have reached its file.
        mina.record("s1", [Turn("user", f"Zorblax {number}. Walrus. Narwhal.") for number in range(100)])
        mina.forget(about="Zorblax")
        server = EmbeddedServer(home)
        holder = psycopg.connect(server.attach(), autocommit=True)
        holder.execute(STALL)
        holder.execute("SELECT pg_advisory_lock(1)")
        with subprocess.Popen([sys.executable, "-c", SWEEP, home]) as sweep:
            while not (backend := holder.execute(STALLED).fetchone()):
                assert sweep.poll() is None
                time.sleep(0.05)
            sweep.kill()
        os.kill(backend[0], signal.SIGKILL)
        # Postgres ends every connection before it recovers.
        with pytest.raises(psycopg.OperationalError):
            holder.execute("SELECT pg_sleep(60)")
        server.attach()

        assert mina.status().scrubs_due == 1
        mina.forget(about="Walrus")
        assert memory.sweep().done["scrub"] == 2

        assert files_holding(home, b"zorblax") + files_holding(home, b"walrus") == []
        assert {turn.text for turn in mina.transcript("s1")} == {"Narwhal."}
        assert mina.recall("narwhal").hits
        server.detach()
