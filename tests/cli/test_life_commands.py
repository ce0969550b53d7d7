"""Subjects, time and change on the command line and in the chat."""

from datetime import UTC, datetime, timedelta

import pytest

from tests.support.world import tables_holding, texts


def test_the_profile_gives_the_ids_that_split_and_merge_take(gieok, mina):
    vet = mina.remember("My sister Rebecca works as a vet")
    mina.remember("I keep bees")
    shown = gieok("profile").out
    assert shown.startswith("You\n")
    assert f"Rebecca (sister)  {vet.subject_id}\n  {vet.id}  My sister Rebecca works as a vet" in shown
    other = gieok("split", vet.subject_id, "sister", "--json").json
    assert len(gieok("profile", "--json").json["subjects"]) == 3
    assert gieok("merge", vet.subject_id, other["id"]).out == f"Rebecca (sister)  {vet.subject_id}\n"
    assert (gieok("merge", vet.subject_id, other["id"]).code, gieok("split", vet.subject_id, "Tom").code) == (1, 2)
    assert [kept["id"] for kept in gieok("list", "--subject", "Rebecca", "--json").json] == [vet.id]
    assert "bees" not in gieok("recall", "bees", "--subject", "Rebecca").out
    for command in (["list"], ["recall", "vet"], ["show", vet.id], ["why", vet.id]):
        result = gieok(*command)
        assert f"about {vet.subject}" in result.out + result.err


def test_what_is_past_or_was_planned_says_so_and_as_of_looks_back(gieok, mina, clock):
    clock.now = datetime(2024, 3, 10, tzinfo=UTC)
    mina.remember("I lived in Cork as a child", pin=False)
    mina.remember("My flight to Tokyo is on April 20", pin=False)
    bees = mina.remember("I keep bees")
    clock.advance(days=30)
    mina.correct(bees.id, "I keep hens")
    assert "as a child  (past)" in gieok("list").out
    assert "was planned for 2024-04-20" in gieok("recall", "flight to Tokyo").out
    for command in (["list"], ["recall", "what do I keep?"]):
        then = gieok(*command, "--as-of", "2024-03-20").out
        assert ("bees" in then, "hens" in then) == (True, False)
    assert gieok("list", "--as-of", "spring").code == 2
    assert gieok("confirm", bees.id, "--json").json["status"] == "active"


def test_plans_are_listed_and_open_a_chat(gieok, mina, clock, monkeypatch):
    clock.now = datetime.now(UTC)
    days = [mina.now().date() + timedelta(ahead) for ahead in (3, 5, 7, 9, 50)]
    for day, event in zip(days, ("flight", "recital", "exam", "interview", "wedding"), strict=True):
        mina.remember(f"The {event} is on {day}")
    assert [line.split()[1] for line in gieok("upcoming").out.splitlines()] == list(map(str, days[:4]))
    assert len(gieok("upcoming", "--days", 60, "--json").json) == 5
    start = gieok("chat").err
    assert f"Coming up: The flight is on {days[0]} · The recital" in start
    assert "1 more (`gieok upcoming`)" in start
    monkeypatch.setenv("LC_ALL", "ko_KR.UTF-8")
    assert "다가오는 일정: The flight" in gieok("chat").err


@pytest.mark.parametrize(
    ("before", "after", "mark"),
    [
        ("I live in Leeds", "I moved to Oslo", "may have changed"),
        ("나는 부산에 살아", "나 대전으로 이사했어", "바뀌었을 수 있음"),
    ],
)
def test_what_may_have_changed_is_marked_until_it_is_settled(gieok, mina, before, after, mark):
    old = mina.remember(before)
    assert f"{mark}: {before}" in gieok("chat", stdin=f"{after}\n").err
    [new] = mina.why(old.id).may_be_replaced_by
    for command in (["list"], ["profile"], ["recall", before], ["show", old.id], ["why", old.id]):
        result = gieok(*command)
        assert (result.out + result.err).count("may have changed") == 1
    assert [kept["may_have_changed"] for kept in gieok("list", "--json").json] == [False, True]
    assert "Conflicts with" not in gieok("why", new.id).out
    assert " 1 possible change; " in gieok("status").out
    assert f"It replaces {old.id}" in gieok("confirm", new.id).err
    assert texts(mina.memories()) == [new.text]


def test_forgetting_a_subject_lists_its_names_first(gieok, mina, database_url):
    vet = mina.remember("My sister Rebecca works as a vet")
    mina.remember("I keep bees")
    refused = gieok("forget", "--subject", "sister", stdin="no\n")
    assert f"A name of subject {vet.subject_id}: Rebecca" in refused.out
    assert "2 aliases" in refused.out
    assert len(mina.memories()) == 2
    assert gieok("forget", "--subject", vet.subject_id, "--yes").code == 0
    assert (texts(mina.memories()), tables_holding(database_url, "Rebecca")) == (["I keep bees"], set())


def test_never_adds_lists_and_takes_off(gieok, mina):
    assert gieok("never", "Acme", "Corp").out == gieok("never").out == "Acme Corp\n"
    assert mina.nevers() == ["Acme Corp"]
    assert (gieok("never", "--off").code, gieok("never", "poker", "--off").code) == (2, 1)
    assert gieok("never", "Acme Corp", "--off", "--json").json == []
