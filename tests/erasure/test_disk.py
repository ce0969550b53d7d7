import threading

import psycopg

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
