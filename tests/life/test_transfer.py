import io
import json

import psycopg
import pytest

from gieok import Memory
from tests.support.world import tables_holding, texts
from tests.transfer.support import as_file, exported, mem0_item, rewritten


@pytest.fixture
def lived(tell, mina):
    tell("my sister Rebecca is a vet", subject="Rebecca", called=["Rebecca", "sister"])
    tell("becs has surgery on April 9", subject="becs", called=["becs", None], same_as="sister", private="health")
    tell("I grow leeks, chard, kale and beans")
    tell("swapped the kale for peas", "I grow leeks, chard, peas and beans", bears={"leeks": "amend"})
    mina.never("politics")
    return mina


def rows(database_url, user):
    with psycopg.connect(database_url) as connection:
        query = "SELECT to_jsonb(t) - 'user_id' - 'number' AS row FROM gieok.{} AS t WHERE user_id = %s ORDER BY 1"
        tables = ("memories", "sources", "aliases", "nevers", "briefed")
        return {table: connection.execute(query.format(table), [user]).fetchall() for table in tables}


def names(user):
    return sorted(sorted(subject.aliases) for subject in user.profile().subjects if subject.id != "user")


def test_a_life_moves_whole_and_only_once(lived, memory, database_url):
    before = rows(database_url, "mina")
    assert all(before.values())
    for _ in range(2):
        assert memory.user("twin").import_file(exported(lived)).skipped == {}
        assert rows(database_url, "twin") == before


def test_markdown_shows_it_too(lived):
    lived.export(file := io.StringIO(), format="markdown")
    for text in ('Name "becs"', 'Relation "sister"', "from 2026-04-09", "private: health", "amended", "- politics"):
        assert text in file.getvalue()


def test_a_subject_known_on_both_sides_is_one_but_a_namesake_is_not(lived, memory):
    def elsewhere(relation):
        said = {"said_at": "2026-01-05T09:00:00Z"}
        aliases = [{"text": "Rebecca", "is_relation": False, **said}, {"text": relation, "is_relation": True, **said}]
        header = {"type": "header", "format": "gieok", "version": 2, "user": "x", "exported_at": said["said_at"]}
        lines = [header, {"type": "subject", "id": "other", "aliases": aliases}, {"type": "end", "records": 1}]
        user = memory.user(relation)
        for file in (io.BytesIO("\n".join(map(json.dumps, lines)).encode()), exported(lived), exported(lived)):
            user.import_file(file)
        return user

    assert names(same := elsewhere("sister")) == [["Rebecca", "becs", "sister"]]
    assert len(same.memories(subject="other")) == 2
    assert elsewhere("dentist").memories(subject="other") == []


def test_an_older_export_undoes_no_split_or_merge(lived):
    whole = exported(lived)
    first = lived.memories(subject="becs")[0].subject_id
    second = lived.split(first, "becs").id
    apart = exported(lived)
    lived.import_file(whole)
    assert names(lived) == [["Rebecca", "sister"], ["becs"]]
    lived.merge(first, second)
    lived.import_file(apart)
    assert len(lived.memories(subject="becs")) == 2


def test_a_secret_is_no_alias(lived, memory, database_url):
    def plant(record):
        for alias in record.get("aliases", ()):
            alias["text"] = "card 4111 1111 1111 1111"

    twin = memory.user("twin")
    twin.import_file(rewritten(exported(lived), plant))
    assert not tables_holding(database_url, "4111 1111")
    assert not any(kept.subject_id for kept in twin.memories())


def test_another_products_facts_get_their_subjects_from_a_sweep(memory, mina, model):
    mina.import_file(as_file([mem0_item("1", "My sister Vanessa rows")]))
    memory.sweep()
    assert (mina.forget(subject="Vanessa").counts["alias"], mina.memories(), model.requests) == (2, [], [])


@pytest.mark.parametrize(("scope", "left"), [({"subject": "becs"}, []), ({"about": "becs"}, [["Rebecca", "sister"]])])
def test_a_restore_erases_names_again(scope, left, lived, memory, database_url, clock, tmp_path):
    lived.never("becs")
    memory.backup(file := tmp_path / "backup.zip")
    lived.forget(**scope)
    kept = texts(lived.memories())
    Memory.restore(file, database_url=database_url, clock=clock, replace=True)
    assert (names(lived), lived.nevers(), texts(lived.memories())) == (left, ["politics"], kept)
    assert not tables_holding(database_url, "becs")


def test_a_restore_brings_back_no_date_that_only_erased_words_told(tell, mina, memory, database_url, clock, tmp_path):
    tell("I sail to Hull on April 9", "I sail to Hull", tense="planned", start="2026-04-09")
    tell("I sail to Hull", bears={"Hull": "same"}, tense="planned")
    assert mina.memories()[0].holds_from
    memory.backup(file := tmp_path / "backup.zip")
    mina.forget(about="April")
    Memory.restore(file, database_url=database_url, clock=clock, replace=True)
    assert [(kept.text, kept.holds_from) for kept in mina.memories()] == [("I sail to Hull", None)]
