from concurrent.futures import ThreadPoolExecutor
from threading import Barrier

import pytest

from gieok import InputError, Turn
from tests.support.model import Failure, candidate, judging, keeping
from tests.support.world import texts


@pytest.fixture
def tell(model, chat, clock):
    """Says something a day later, which the model proposes to keep and judges as told."""

    def say(text, relation="coexist", thread=None, **fields):
        clock.advance(days=1)
        model.will("extract", keeping(candidate(text, **{"attribute": "it", **fields})))
        model.always["judge"] = judging(relation)
        return (thread or chat()).say(text)

    return say


def test_an_update_supersedes_and_keeps_the_history(tell, mina):
    tell("I live in Lisbon")
    tell("I moved to Oslo", "update")

    [new] = mina.memories()
    account = mina.why(new.id)
    assert (new.text, texts(account.replaced)) == ("I moved to Oslo", ["I live in Lisbon"])
    assert account.replaced[0].superseded_at == new.said_at
    assert mina.why(account.replaced[0].id).replaced_by == new


def test_a_duplicate_confirms_and_adds_a_source(tell, mina, clock):
    tell("I keep a cat")
    tell("There is a cat at mine", "same")

    [kept] = mina.memories()
    assert (kept.confirmed_at, kept.status) == (clock.now, "active")
    assert [source.quote for source in mina.why(kept.id).sources] == ["I keep a cat", "There is a cat at mine"]


def test_a_repetition_word_for_word_needs_no_judge(tell, mina, model):
    tell("I keep a cat")
    tell("i keep a cat.")
    assert len(mina.memories()) == 1
    assert model.sent("judge") == []


def test_the_judge_is_not_called_when_nothing_is_similar(tell, model):
    tell("I keep a cat", attribute="pet")
    tell("Our fiscal year ends in March", attribute="closing")
    assert model.sent("judge") == []


def test_a_retraction_leaves_nothing_current(tell, mina):
    tell("I am vegan")
    tell("Scratch the vegan thing", "retract", retraction=True)
    assert mina.memories() == []
    assert texts(mina.memories(history=True)) == ["I am vegan"]


def test_a_passing_wish_wins_in_its_thread_only_and_goes_with_it(tell, chat, mina, model):
    tell("I usually sit on the aisle")
    today = chat()
    tell("Window seat this once", "update", today, lasting=False)

    today.say("Which seat?")
    assert (
        '"notes":"for this session only","text":"Window seat this once"'
        in model.sent("reply")[-1].messages[0]["content"]
    )
    elsewhere = chat().say("Did I ask for a window seat?")["recalled"]
    assert [(entry["kind"], entry["notes"]) for entry in elsewhere if "Window" in entry["text"]] == [
        ("episode", ("held for that session only",))
    ]

    today.end()
    assert texts(mina.memories(session=today.thread, history=True)) == ["I usually sit on the aisle"]


def test_a_success_and_a_failure_both_stay(tell, mina):
    tell("Paying by card failed", kind="experience", outcome="failure")
    tell("Paying by card worked", "update", kind="experience", outcome="success")
    assert [kept.outcome for kept in mina.memories()] == ["success", "failure"]


def test_an_inferred_memory_never_overrides_a_stated_one(tell, mina):
    tell("I live in Lisbon")
    tell("The fjords outside are lovely", "update", inferred=True)
    assert texts(mina.memories(history=True)) == ["I live in Lisbon"]


def test_an_older_statement_that_arrives_late_becomes_history(tell, model, mina, memory, clock):
    long_ago = clock.now
    tell("I live in Oslo")
    model.will("extract", keeping(candidate("I live in Lisbon")))
    model.always["judge"] = judging("update")

    mina.record("old", [Turn("user", "I live in Lisbon", long_ago)], learn=True)
    memory.sweep()

    [current] = mina.memories()
    assert (current.text, texts(mina.why(current.id).replaced)) == ("I live in Oslo", ["I live in Lisbon"])


def test_a_statement_mined_after_its_retraction_is_still_retracted(model, chat, mina, memory, clock):
    def extract(request):
        said = request.data["message"]
        return keeping(candidate(said, attribute="diet", retraction="Scratch" in said))

    model.always.update(extract=Failure(400), judge=judging("retract"))
    chat().say("I am vegan")
    model.always["extract"] = extract
    clock.advance(seconds=10)
    chat().say("Scratch the vegan thing")

    clock.advance(minutes=5)
    memory.sweep()

    assert [(kept.text, kept.status) for kept in mina.memories(history=True)] == [("I am vegan", "superseded")]


def test_a_conflict_is_shown_as_open_until_the_user_settles_it(tell, chat, mina, model):
    tell("My birthday is in May")
    tell("My birthday is in June", "conflict")
    chat().say("When is my birthday?")
    assert model.sent("reply")[-1].messages[0]["content"].count("in open conflict with") == 2

    mina.confirm(next(kept.id for kept in mina.memories() if "May" in kept.text))

    assert texts(mina.memories()) == ["My birthday is in May"]
    assert mina.status().open_conflicts == 0


def test_saying_one_side_again_settles_a_conflict_at_the_sessions_end(tell, chat, mina):
    tell("My birthday is in May")
    tell("My birthday is in June", "conflict")
    thread = chat()
    tell("My birthday is in May", thread=thread)
    assert thread.end()["consolidated"]["settled"] == 1
    assert texts(mina.memories()) == ["My birthday is in May"]


def test_the_same_fact_in_two_threads_at_once_becomes_one_memory(model, chat, mina):
    both_extracting = Barrier(2)

    def extract(request):
        both_extracting.wait(30)
        return keeping(candidate(request.data["message"]))

    model.always.update(extract=extract, judge=judging("same"))
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda text: chat().say(text), ["I keep bees", "I do keep bees, yes"]))

    [kept] = mina.memories()
    assert len(mina.why(kept.id).sources) == 2


def test_a_correction_replaces_a_memory_and_keeps_its_history(mina):
    old = mina.remember("My dentist is on Elm Street")
    new = mina.correct(old.id, "My dentist is on Oak Street")
    assert mina.memories() == [new]
    assert texts(mina.why(new.id).replaced) == [old.text]
    with pytest.raises(InputError, match="superseded"):
        mina.correct(old.id, "again")
