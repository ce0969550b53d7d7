"""`verify` names the places that it could not search, and is then not clean."""

from uuid import uuid4

import psycopg
import pytest
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.checkpoint.postgres import PostgresSaver
from psycopg.conninfo import make_conninfo

from gieok import build_graph
from tests.conftest import administer
from tests.page.visitor import Visitor, served
from tests.support.world import Chat


def test_a_hosts_checkpoints_are_named_for_their_user_alone(model, memory, mina):
    Chat(build_graph(memory, checkpointer=InMemorySaver()), "mina", "theirs").say("I work at Zorblax")
    checked = mina.verify(mina.forget(about="Zorblax").id, word="Zorblax")
    assert (checked.clean, checked.found, checked.host_threads) == (False, {}, ("theirs",))
    assert memory.user("jun").verify(word="Zorblax").clean

    page = Visitor(served(memory, {"token": "mina"})).open("/").press("Sign in", token="token")
    assert page.open("/erasures").press("Verify", "1 message").texts("h1") == ["Not everything could be searched"]
    assert "theirs" in page.text


def test_checkpoints_in_another_schema_count_once_they_hold_one_of_the_users_threads(model, mina, chat, database_url):
    with psycopg.connect(database_url, autocommit=True, options="-c search_path=public") as connection:
        PostgresSaver(connection).setup()
    chat().say("hello")
    assert mina.verify(word="Zorblax").clean
    administer(database_url, "INSERT INTO public.checkpoint_blobs TABLE gieok.checkpoint_blobs")
    checked = mina.verify(word="Zorblax")
    assert (checked.clean, checked.unsearched) == (False, ("public.checkpoint_blobs",))


@pytest.mark.parametrize(
    "hiding",
    [
        "REVOKE ALL ON gieok.recalls FROM {}",
        "REVOKE SELECT ON gieok.recalls FROM {}",
        "ALTER TABLE gieok.recalls ENABLE ROW LEVEL SECURITY",
    ],
)
def test_a_table_that_the_role_may_not_read_is_named(open_memory, database_url, hiding):
    role = f"role_{uuid4().hex}"
    grants = f"GRANT USAGE ON SCHEMA gieok TO {role}; GRANT ALL ON ALL TABLES IN SCHEMA gieok TO {role}"
    administer(database_url, f"CREATE ROLE {role} LOGIN; {grants}")
    mina = open_memory(database_url=make_conninfo(database_url, user=role)).user("mina")
    assert mina.verify(word="Zorblax").clean
    administer(database_url, hiding.format(role))
    checked = mina.verify(word="Zorblax")
    assert (checked.clean, checked.unsearched) == (False, ("gieok.recalls",))
    assert "recalls" not in checked.tables
