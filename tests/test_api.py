"""The calls that the command line and the page share with any other program."""

import subprocess
import sys
from datetime import timedelta

import pytest

from gieok import InputError, Memory, NotFoundError, Turn


def test_importing_gieok_loads_nothing_else_of_it():
    script = "import sys, gieok; assert 'Memory' in dir(gieok); print([m for m in sys.modules if 'gieok.' in m])"
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "[]"


def test_a_transcript_and_the_documents_come_in_pages(mina, tmp_path):
    mina.record("s1", [Turn("user", word) for word in ("one", "two", "three")])
    for name in "abc":
        (tmp_path / f"{name}.txt").write_text(f"All about {name}.")
        mina.add(tmp_path / f"{name}.txt")
    assert [message.text for message in mina.transcript("s1", limit=1, offset=1)] == ["two"]
    assert [document.path[-5:] for document in mina.documents(limit=1, offset=1)] == ["b.txt"]
    with pytest.raises(InputError):
        mina.transcript("s1", offset=-1)


def test_now_is_the_clock_in_the_users_zone(mina, clock):
    mina.set_timezone("Asia/Kathmandu")
    assert mina.now() == clock()
    assert mina.now().utcoffset() == timedelta(hours=5, minutes=45)


def test_a_token_is_its_users_alone_to_list_and_revoke(memory, mina):
    token, _ = mina.create_token("phone")
    assert memory.user("joon").tokens() == []
    with pytest.raises(NotFoundError):
        memory.user("joon").revoke_token(token.id)
    assert mina.tokens() == [token]
    mina.revoke_token(token.id)
    assert mina.tokens() == []


def test_migrate_takes_the_options_of_open(new_database):
    options = {"database_url": new_database("template0"), "auto_migrate": False}
    location = Memory.migrate(**options)
    with Memory.open(**options) as memory:
        assert memory.user("mina").status().location == location
