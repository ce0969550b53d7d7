import io
import json
import os
import re
import stat
import unicodedata
from datetime import date
from pathlib import Path

import psycopg
import pytest

from gieok import InputError, Turn
from gieok.memory.transfer.export_format import TYPES, Called, Quoted, Recalled
from tests.store.test_upgrade import cut_to
from tests.support.model import candidate, judging, keeping
from tests.support.world import tables_holding, texts
from tests.transfer.support import RemoteEmbedder, exported, rewritten

KEPT_TABLES = ("sessions", "episodes", "memories", "rules", "sources", "conflicts", "documents", "recalls", "words")


@pytest.fixture
def elsewhere(open_memory, new_database):
    """The same person in an empty store, under another id."""
    return open_memory(database_url=new_database()).user("mina-2")


@pytest.fixture
def lived(mina, clock, tmp_path):
    mina.set_timezone("America/Lima")
    mina.hide("Zephyrcorp")
    said = [Turn("user", "I live in Oslo. I work for Zephyrcorp.", ref="a"), Turn("assistant", "Noted.", ref="b")]
    mina.record("s1", said, learn=True)
    mina.end_session("s1")
    clock.advance(days=1)
    mina.correct(mina.remember("My bike is red").id, "My bike is green")
    mina.remember("Confirm before paying", kind="rule", scope="shopping")
    mina.remember("The visa form timed out", kind="experience", outcome="failure", pin=False)
    mina.record(
        "s2", [Turn("other", "Lunch\u2028at noon?", speaker="Ari"), Turn("user", "I play the oboe.")], learn=True
    )
    (tmp_path / "plan.md").write_text("The quince is pruned in February.")
    mina.add("plan.md", local_only=True)
    mina.recall("what colour is my bike")
    return mina


def rows(database_url, user):
    """Every column of every kept table, so that one which the format forgets is noticed."""
    with psycopg.connect(database_url) as connection:
        query = "SELECT to_jsonb(t) - 'user_id' - 'number' AS row FROM gieok.{} AS t WHERE user_id = %s ORDER BY 1"
        return {table: connection.execute(query.format(table), [user]).fetchall() for table in (*KEPT_TABLES, "work")}


def accounts(user):
    episodes = [episode for session in user.sessions() for episode in user.transcript(session.id)]
    return [user.why(item.id) for item in (*user.memories(history=True), *episodes)]


def test_an_empty_store_with_another_encoder_gets_the_same_memory(lived, open_memory, new_database, database_url):
    other_url, embedder = new_database(), RemoteEmbedder()
    moved = open_memory(database_url=other_url, embeddings=embedder, mode="cloud").user("someone")

    report = moved.import_file(exported(lived))

    assert (report.format, report.rules, report.skipped) == ("gieok", ["Confirm before paying"], {})
    assert moved.memories() == lived.memories()
    assert accounts(moved) == accounts(lived)
    assert rows(other_url, "someone") == rows(database_url, "mina")
    assert exported(moved).getvalue().replace(b"someone", b"mina") == exported(lived).getvalue()
    assert not re.search("quince|Zephyrcorp", " ".join(embedder.seen))
    assert "My bike is green" in texts(moved.recall("bike").hits)


def test_summaries_conflicts_and_abandoned_branches_move_too(model, memory, mina, chat, database_url):
    thread = chat()
    model.will("extract", keeping(candidate("I like tea")), keeping(candidate("I like green tea less")))
    model.always["judge"] = judging("conflict")
    for text in ("I like tea", "I like green tea less", *(f"Remark {number}" for number in range(8))):
        thread.say(text)
    memory.sweep()
    with psycopg.connect(database_url) as connection:
        connection.execute("UPDATE gieok.episodes SET retired = true WHERE text = 'Remark 7'")
    before, calls = rows(database_url, "mina"), len(model.requests)
    assert before["conflicts"]
    assert before["sessions"][0][0]["summary"]

    memory.user("twin").import_file(exported(mina))

    assert rows(database_url, "twin") == before
    assert len(model.requests) == calls


def test_an_interrupted_import_run_again_ends_the_same(lived, memory, database_url):
    file = exported(lived)

    def stop_at(step):
        def progress(done, _):
            if done >= step:
                raise KeyboardInterrupt

        return progress

    for step in (3, 5, 8, 11):
        with pytest.raises(KeyboardInterrupt):
            memory.user("twin").import_file(file, progress=stop_at(step))
    memory.user("twin").import_file(file)

    again = memory.user("twin").import_file(file)
    assert (again.added, again.erased) == ({}, 0)
    assert again.already_there == sum(lived.export(io.BytesIO()).written.values())
    assert rows(database_url, "twin") == rows(database_url, "mina")


def test_a_later_export_adds_the_rest_and_an_earlier_one_undoes_nothing(mina, elsewhere, clock):
    old = mina.remember("My bike is red")
    mina.record("s", [Turn("user", "First")])
    earlier = exported(mina)
    elsewhere.import_file(earlier)
    clock.advance(days=1)
    mina.correct(old.id, "My bike is green")
    mina.record("s", [Turn("user", "Second")])

    assert elsewhere.import_file(exported(mina)).added == {"episode": 1, "fact": 1}
    assert elsewhere.import_file(earlier).added == {}
    assert accounts(elsewhere) == accounts(mina)


def test_a_session_of_the_same_id_keeps_both_sides(mina, elsewhere):
    mina.record("s", [Turn("user", "I live in Oslo.", ref="1"), Turn("user", "Hers", ref="2")], learn=True)
    mina.end_session("s")
    own = elsewhere.record("s", [Turn("user", "I live in Oslo.", ref="1"), Turn("user", "His", ref="2")])

    for _ in range(2):
        elsewhere.import_file(exported(mina))
    elsewhere.record("s", [Turn("user", "Later")])

    assert texts(elsewhere.transcript("s")) == ["I live in Oslo.", "His", "Hers", "Later"]
    assert [source.episode for source in elsewhere.why(elsewhere.memories()[0].id).sources] == [own[0].id]


def test_a_fact_known_on_both_sides_stays_one_and_is_erased_as_one(mina, elsewhere):
    mina.remember("My bike is red")
    own = elsewhere.remember("My bike is red")
    assert elsewhere.import_file(exported(mina)).already_there == 1
    assert elsewhere.memories() == [own]

    elsewhere.forget(id=own.id)
    assert elsewhere.import_file(exported(mina)).erased == 1
    assert elsewhere.memories() == []


@pytest.mark.parametrize(
    ("scope", "word"),
    [({"about": "Zephyrcorp"}, "Zephyrcorp"), ({"session": "s2"}, "oboe"), ({"document": "plan.md"}, "quince")],
)
def test_an_older_export_brings_back_nothing_erased_here_or_after_a_move(lived, memory, database_url, scope, word):
    older = exported(lived)
    lived.forget(**scope)
    memory.user("moved").import_file(exported(lived))
    memory.user("moved-on").import_file(exported(memory.user("moved")))

    for user in (lived, memory.user("moved-on")):
        report = user.import_file(older)
        assert report.erased
        assert report.added == {}
    assert not tables_holding(database_url, word)


def test_a_fact_mined_elsewhere_from_words_erased_here_stays_out(mina, elsewhere):
    said = [Turn("user", "I live in Oslo. I work for Zephyrcorp.", ref="a")]
    elsewhere.record("s", said)
    elsewhere.forget(about="Zephyrcorp")
    mina.record("s", said, learn=True)
    mina.end_session("s")

    assert elsewhere.import_file(exported(mina)).erased == 1
    [kept] = elsewhere.memories()
    assert "Oslo" in kept.text


def test_lifetimes_run_on_and_the_report_warns_of_them(mina, elsewhere, clock):
    mina.record("s", [Turn("user", "Hello there")])
    file = exported(mina)
    clock.advance(days=200)
    assert elsewhere.import_file(file).expiring == {"episode": 1}


def test_secrets_planted_in_any_text_of_the_file_are_removed(lived, memory, database_url):
    def plant(record):
        for name in {"text", "summary", "speaker", "subject", "attribute", "scope", "path", "quote", "why", "word"}:
            if name in record:
                record[name] = f"{record[name]} card 4111 1111 1111 1111"
        for nested in (*record.get("sources", ()), *record.get("recalls", ())):
            plant(nested)
        record.get("topics", []).append("card 4111 1111 1111 1111")

    report = memory.user("twin").import_file(rewritten(exported(lived), plant))

    assert report.added.keys() == {"episode", "fact", "rule", "experience", "document"}
    assert report.dropped["CARD"] > 20
    assert not tables_holding(database_url, "1111 1111")


def test_a_damaged_file_names_the_line_and_imports_nothing(lived, memory):
    whole = exported(lived).getvalue()
    lines = whole.splitlines(keepends=True)
    damaged = {
        f"closing line is missing after line {len(lines) - 1}": b"".join(lines[:-1]),
        "Line 4 is cut short": b"".join(lines[:3]) + lines[3][:40],
        "Line 3 is not one whole JSON": b"".join([*lines[:2], b"{oops\n", *lines[3:]]),
        f"Line {len(lines) - 1} counts": b"".join([lines[0], *lines[2:]]),
        "Line 3 is out of order": b"".join([*lines[:2], lines[3], lines[2], *lines[4:]]),
        "Line 4 has a bad episode field, role": whole.replace(b'"role": "user"', b'"role": "root"'),
        "bad session field, started_at": whole.replace(b'"started_at": "2026', b'"started_at": "9999'),
        "Line 2 has a type": whole.replace(b'"type": "word"', b'"type": "Word"'),
        "line endings": whole.replace(b"\n", b"\r"),
        "begins a JSON array": b"[" + b",".join(lines) + b"]",
        "after the closing line": whole + whole,
        "format version 3.*upgrade": whole.replace(b'"version": 2', b'"version": 3'),
    }
    twin = memory.user("twin")
    for message, content in damaged.items():
        with pytest.raises(InputError, match=message):
            twin.import_file(io.BytesIO(content))
    assert twin.export(io.BytesIO()).written == {}
    assert twin.words() == {}


def test_a_file_written_at_version_one_stays_readable(mina):
    saved = (Path(__file__).parent / "version_1.jsonl").read_bytes()
    report = mina.import_file(io.BytesIO(b"\xef\xbb\xbf" + saved.replace(b"\n", b"\r\n\r\n")))

    assert report.added == {"episode": 2, "fact": 2, "rule": 1, "document": 1}
    account = mina.why("0fact0000new")
    assert (account.memory.text, texts(account.replaced)) == ("Lives in Porto", ["Lives in Braga"])
    assert (account.sources[0].quote, account.last_use.times) == ("I moved to Porto.", 2)


def test_a_file_written_at_version_two_stays_readable(mina):
    saved = (Path(__file__).parent / "version_2.jsonl").read_bytes()
    report = mina.import_file(io.BytesIO(saved))

    assert (report.added, report.skipped, mina.nevers()) == ({"episode": 2, "fact": 3}, {}, ["politics"])
    [plan] = mina.memories(subject="Nessa")
    assert (plan.tense, plan.holds_from, plan.matter) == ("planned", date(2026, 4, 9), "health")
    assert [source.inherited for source in mina.why(plan.id).sources] == [True, False]
    for written, given in zip(exported(mina).getvalue().splitlines()[1:], saved.splitlines()[1:], strict=True):
        assert cut_to(json.loads(written), json.loads(given)) == json.loads(given)


def test_decomposed_letters_give_the_same_memory(mina, elsewhere):
    mina.record("s", [Turn("user", "나는 부산에 살아. 나는 채식을 해.")], learn=True)
    mina.end_session("s")
    elsewhere.import_file(io.BytesIO(unicodedata.normalize("NFD", exported(mina).getvalue().decode()).encode()))
    assert accounts(elsewhere) == accounts(mina)


def test_the_manual_describes_every_field():
    manual = (Path(__file__).parents[2] / "docs" / "export.md").read_text(encoding="utf-8")
    names = {*TYPES, *(name for model in (*TYPES.values(), Called, Quoted, Recalled) for name in model.model_fields)}
    assert {name for name in names if f"`{name}`" not in manual} == set()


def test_an_export_is_one_snapshot_of_one_user(mina, memory):
    memory.user("other").remember("Not hers")
    mina.record("s", [Turn("user", "Before")])
    file = io.StringIO()
    mina.export(file, progress=lambda done, _: done == 1 and mina.remember("Said meanwhile"))

    assert [json.loads(line)["type"] for line in file.getvalue().splitlines()] == [
        "header",
        "session",
        "episode",
        "end",
    ]
    assert texts(mina.memories()) == ["Said meanwhile"]


def test_the_file_is_private_and_appears_only_when_whole(mina, tmp_path):
    mina.record("s", [Turn("user", "Hello")])
    path = tmp_path / "out" / "memory.jsonl"
    with pytest.raises(InputError, match="No such file"):
        mina.export(path)
    path.parent.mkdir()
    path.write_text("the last backup")

    with pytest.raises(ZeroDivisionError):
        mina.export(path, progress=lambda *_: 1 / 0)
    assert (os.listdir(path.parent), path.read_text()) == (["memory.jsonl"], "the last backup")  # noqa: PTH208

    assert mina.export(path).written == {"episode": 1}
    assert stat.S_IMODE(path.stat().st_mode) == 0o600


def test_markdown_shows_everything_and_runs_nothing(lived):
    lived.record("s3", [Turn("tool", "# Title\n<script>x</script> ![pixel](pixel.png)\n```")])
    lived.export(file := io.StringIO(), format="markdown")
    page = file.getvalue()

    headings = ["Rules", "Facts", "Experiences", "No longer current", "Word lists", "Conversations", "Documents"]
    assert re.findall("^## (.*)", page, re.MULTILINE) == headings
    for text in ("My bike is red", 'From "I live in Oslo', "**Ari**, 2026-03-10 19:00", "> The quince", "> # Title"):
        assert text in page
    assert not re.search(r"<script|!\[", page)
