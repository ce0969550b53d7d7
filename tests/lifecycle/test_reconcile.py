from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from threading import Barrier

import pytest
from langchain_core.messages import HumanMessage, RemoveMessage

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


def test_two_statements_of_one_message_are_judged_against_each_other(model, chat, mina):
    model.will("extract", keeping(candidate("I live in Lisbon"), candidate("I live in Oslo now")))
    model.always["judge"] = judging("update")
    chat().say("I live in Lisbon. No, sorry: I live in Oslo now")

    [kept] = mina.memories()
    assert (kept.text, texts(mina.why(kept.id).replaced)) == ("I live in Oslo now", ["I live in Lisbon"])


def test_a_bare_request_to_remember_pins_what_the_last_message_taught(model, chat, mina):
    model.always["extract"] = keeping(candidate("I keep bees"))
    thread = chat()
    thread.say("I keep bees")
    thread.say("Remember that")

    [kept] = mina.memories()
    assert (kept.pinned, [source.quote for source in mina.why(kept.id).sources]) == (True, ["I keep bees"])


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
    prompt = model.sent("reply")[-1].messages[0]["content"]
    assert '"Window seat this once" 2026-03-12, "for this session only"' in prompt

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


def test_ending_a_session_retracts_a_statement_that_it_mines_late(model, chat, mina):
    def extraction(request):
        said = request.data["message"]
        return keeping(candidate(said, attribute="diet", retraction="Scratch" in said))

    model.always.update(extract=extraction, judge=judging("retract"))
    model.will("extract", Failure(401))
    thread = chat()
    thread.say("I am vegan")
    thread.say("Scratch the vegan thing")
    thread.end()
    assert [(kept.text, kept.status) for kept in mina.memories(history=True)] == [("I am vegan", "superseded")]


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
    assert model.sent("reply")[-1].messages[0]["content"].count("in open conflict") == 2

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


def test_a_passing_wish_never_outdates_a_lasting_fact_that_is_mined_late(model, tell, chat, mina, memory, clock):
    thread = chat()
    model.will("extract", "nonsense")
    thread.say("I usually sit on the aisle")
    tell("Window seat this once", thread=thread, lasting=False)
    model.will("extract", keeping(candidate("I usually sit on the aisle", attribute="it")))
    model.always["judge"] = judging("update")

    memory.sweep()

    assert texts(mina.memories()) == ["I usually sit on the aisle"]
    assert len(mina.memories(session=thread.thread)) == 2


def test_pinning_one_side_of_a_passing_conflict_does_not_show_the_other_elsewhere(tell, chat, mina):
    thread = chat()
    tell("The budget is 900", thread=thread, lasting=False)
    tell("The budget is 700", "conflict", thread, lasting=False)
    mina.pin(mina.memories(session=thread.thread)[0].id)
    recalled = chat().say("What is the budget?")["recalled"]
    assert [entry["text"] for entry in recalled if entry["kind"] == "fact"] == ["The budget is 700"]


def test_reading_a_retraction_again_keeps_nothing_else_of_its_message_twice(model, tell, mina, memory, clock):
    long_ago = clock.now
    both = keeping(candidate("Scratch that", retraction=True), candidate("I live in Lisbon", attribute="it"))
    model.will("extract", both)
    mina.record("s1", [Turn("user", "Scratch that. I live in Lisbon", long_ago + timedelta(hours=1))], learn=True)
    clock.advance(hours=2)
    memory.sweep()
    tell("I moved to Oslo", "update")

    model.will("extract", keeping(candidate("Quokkas delight me")), both)
    model.always["judge"] = lambda request: judging("update" if "Lisbon" in request.text else "coexist")(request)
    mina.record("old", [Turn("user", "Quokkas delight me", long_ago)], learn=True)
    memory.sweep()

    assert len(model.sent("extract")) == 4
    assert texts(mina.memories(history=True)).count("I live in Lisbon") == 1


def test_an_inferred_rule_never_replaces_one_that_the_user_approved(tell, mina):
    tell("Keep answers brief", kind="rule", inferred=True)
    approved = mina.confirm(mina.memories()[0].id)
    tell("Give long answers", "update", kind="rule", inferred=True)
    assert mina.memories() == [approved]


def test_one_wording_for_two_scopes_is_two_rules(model, tell, mina):
    mina.remember("Answer with a table", "rule", scope="Zorblax reports")
    mina.remember("Answer with a table", "rule", scope="Quuxly invoices")
    assert {rule.scope for rule in mina.memories()} == {"Zorblax reports", "Quuxly invoices"}
    tell("Answer with a table", kind="rule", scope="recipes")
    assert len(mina.memories()) == 3
    assert "recipes" in model.sent("judge")[0].data[0]["new"]


def test_a_corrected_rule_keeps_a_scope_that_was_given_apart_from_its_words(mina):
    old = mina.remember("Answer with a table", "rule", scope="Zorblax reports")
    assert mina.correct(old.id, "Answer with a chart").scope == "Zorblax reports"


def test_editing_a_message_does_not_revive_what_another_session_also_replaced(tell, chat, mina):
    tell("I live in Lisbon")
    thread = chat()
    tell("I moved to Oslo", "update", thread)
    tell("I moved to Oslo")

    said, reply = thread.messages
    thread.send({"messages": [HumanMessage("hello", id=said.id), RemoveMessage(reply.id)]})

    assert texts(mina.transcript(thread.thread))[0] == "hello"
    assert texts(mina.memories()) == ["I moved to Oslo"]
