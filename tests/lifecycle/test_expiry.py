from datetime import timedelta

import pytest

from gieok import Turn
from gieok.internals import entries_of
from gieok.memory.language.encoder import Encoder
from tests.support.model import Failure, candidate, judging, keeping
from tests.support.world import sweep_after_notice, texts
from tests.transfer.support import exported, rewritten


def kinds(mina):
    return sorted(kept.kind for kept in mina.memories())


def test_each_kind_has_its_lifetime_and_pinned_ones_stay(mina, memory, clock):
    mina.remember("The walrus bit me when I fed it", "experience", pin=False)
    mina.remember("I play the oboe", pin=False)
    mina.remember("Answer in metric units", "rule", pin=False)
    pinned = mina.remember("My blood type is AB")

    clock.advance(days=335)
    assert memory.sweep().listed == {"experience": 1}
    clock.advance(days=29)
    assert not memory.sweep().expired
    assert mina.status().expiring == {"experience": 1}
    clock.advance(days=1)
    assert memory.sweep(dry_run=True).expired == {"experience": 1}
    assert len(mina.memories()) == 4
    assert memory.sweep().expired == {"experience": 1}
    clock.advance(days=5000)
    sweep_after_notice(memory, clock)
    assert kinds(mina) == ["fact", "rule"]
    assert mina.why(pinned.id).expires_at is None


def test_use_starts_a_lifetime_again(mina, memory, clock):
    kept = mina.remember("I play the oboe", pin=False)
    clock.advance(days=700)
    mina.recall("oboe")
    account = mina.why(kept.id)
    assert (account.last_use.recalled_at, account.expires_at) == (clock.now, clock.now + timedelta(730))
    assert "oboe" in account.last_use.why
    clock.advance(days=700)
    assert not memory.sweep().expired


def test_a_lifetime_counts_from_storing_and_not_from_saying(mina, memory, clock):
    mina.record("s1", [Turn("user", "I saw a walrus", clock.now - timedelta(3000))])
    assert not memory.sweep().expired


def test_lifetimes_can_be_set_and_expiry_turned_off(open_memory, mina, clock):
    mina.remember("I play the oboe", pin=False)
    clock.advance(days=10)
    assert not sweep_after_notice(open_memory(fact_days=10, expiry=False), clock).expired
    assert sweep_after_notice(open_memory(fact_days=10), clock).expired == {"fact": 1}


def test_old_episodes_fold_into_their_months_digest_and_leave_their_facts(model, chat, mina, memory, clock):
    model.will("extract", keeping(candidate("I keep bees")))
    model.will("summarise", "Talked about hives.", "Talked about a walrus.")
    chat().say("I keep bees")
    clock.advance(days=1)
    mina.record("s2", [Turn("user", "I saw a walrus")])
    mina.record("pinned", [Turn("user", "I saw a narwhal")])
    mina.pin("pinned")
    clock.advance(days=183)

    assert sweep_after_notice(memory, clock).expired == {"episode": 3}

    assert texts(mina.memories(kind="digest")) == [
        "2026-03-10\nTalked about hives.\n2026-03-11\nTalked about a walrus."
    ]
    assert [session.id for session in mina.sessions()] == ["pinned"]
    assert [source.quote for source in mina.why(mina.memories()[0].id).sources] == ["I keep bees"]
    assert mina.recall("walrus").hits[0].kind == "digest"


def test_episodes_never_go_unless_their_digest_was_written(model, mina, memory, clock):
    model.always["summarise"] = Failure(429)
    mina.record("s1", [Turn("user", "I saw a walrus")])
    clock.advance(days=200)
    assert sweep_after_notice(memory, clock).errors
    assert texts(mina.transcript("s1")) == ["I saw a walrus"]
    assert [(due.task, due.failed) for due in mina.status().work] == [("digest", 1)]


def test_a_changeable_fact_long_unconfirmed_needs_confirmation(model, chat, mina, clock):
    def notes():
        return [note for entry in chat().say("Where do I live?")["recalled"] for note in entry["notes"]]

    model.will("extract", keeping(candidate("I live in Lisbon", changeable=True)))
    chat().say("I live in Lisbon")
    clock.advance(days=180)
    assert any("out of date" in note for note in notes())
    mina.confirm(mina.memories()[0].id)
    assert not any("out of date" in note for note in notes())


def test_a_months_digest_is_embedded_once_however_many_sessions_fold_into_it(mina, memory, clock, monkeypatch):
    for number in range(5):
        mina.record(f"s{number}", [Turn("user", f"I counted {number} walruses")])
    clock.advance(days=200)
    embedded, embed = [], Encoder.embed_passages
    monkeypatch.setattr(Encoder, "embed_passages", lambda self, given: embedded.extend(given) or embed(self, given))

    sweep_after_notice(memory, clock)

    assert "".join(embedded).count("0 walruses") == 1
    assert mina.recall("walruses").hits[0].kind == "digest"


def test_a_fact_that_was_said_again_does_not_expire_for_want_of_mining(model, mina, memory, clock):
    kept = mina.remember("I keep bees", pin=False)
    clock.advance(days=700)
    memory.sweep()
    clock.advance(days=29)
    model.will("extract", keeping(candidate("I keep bees")))
    mina.record("s1", [Turn("user", "I keep bees")], learn=True)
    clock.advance(days=1)
    memory.sweep()
    assert [fact.id for fact in mina.memories()] == [kept.id]


@pytest.fixture
def allergy(mina):
    return mina.remember("I am allergic to penicillin", pin=False).id


@pytest.fixture
def goes_in(memory, mina, clock):
    """Checks that all accounts of an item give one date, and that sweeps take it then and not a minute before."""

    def check(item, days, memory=memory):
        user, date = memory.user("mina"), clock.now + timedelta(days)
        while True:
            shown = user.why(item)
            assert shown.expires_at == date
            assert user.status().next_expiry == (date if date - clock.now <= timedelta(30) else None)
            if shown.memory in user.memories():
                assert entries_of(user, [shown.memory])[item].expires_at == date
            expected, done = memory.sweep(dry_run=True), memory.sweep()
            assert (expected.expired, expected.listed) == (done.expired, done.listed)
            assert expected.listed_until == done.listed_until == (date if done.listed else None)
            assert bool(done.expired) == (clock.now == date)
            if done.expired:
                return
            clock.now = next(at for at in (date - timedelta(30), date - timedelta(minutes=1), date) if at > clock.now)

    return check


def test_after_a_long_absence_the_whole_notice_is_given(allergy, clock, goes_in):
    clock.advance(days=3000)
    goes_in(allergy, 30)


def test_a_notice_that_nobody_was_there_for_is_given_again(allergy, memory, clock, goes_in):
    clock.advance(days=700)
    assert memory.sweep().listed
    clock.advance(days=400)
    goes_in(allergy, 30)


@pytest.mark.parametrize("off_by", [[3650], [3650, 3650, 7300], [-100]])
@pytest.mark.parametrize(("age", "left"), [(0, 730), (720, 30), (900, 30)])
def test_sweeps_by_a_wrong_clock_take_nothing_then_or_later(allergy, memory, clock, goes_in, off_by, age, left):
    clock.advance(days=age)
    memory.sweep()
    right = clock.now
    for days in off_by:
        clock.now = right + timedelta(days)
        assert not memory.sweep().expired
    clock.now = right
    goes_in(allergy, left)


def test_a_clock_that_is_set_back_does_not_shorten_a_notice(allergy, memory, clock, goes_in):
    clock.advance(days=900)
    memory.sweep()
    clock.advance(days=-40)
    memory.sweep()
    clock.advance(days=41)
    goes_in(allergy, 29)


def test_a_listing_by_a_wrong_clock_does_not_count_when_its_day_comes(allergy, memory, clock, goes_in):
    for days in (800, -800):
        clock.advance(days=days)
        memory.sweep()
    clock.advance(days=835)
    goes_in(allergy, 30)


def test_a_shortened_lifetime_gives_notice_each_time(allergy, memory, open_memory, clock, goes_in):
    brief = open_memory(fact_days=10)
    clock.advance(days=100)
    brief.sweep()
    clock.advance(days=20)
    memory.sweep()
    goes_in(allergy, 30, brief)


@pytest.mark.parametrize("use", ["recall", "confirm", "pin"])
def test_use_takes_an_item_off_the_list_however_short_its_lifetime(allergy, mina, open_memory, clock, goes_in, use):
    brief = open_memory(fact_days=5)
    assert brief.sweep().listed
    clock.advance(days=20)
    getattr(mina, use)("penicillin" if use == "recall" else allergy)
    mina.pin(allergy, False)
    goes_in(allergy, 30, brief)


@pytest.mark.parametrize(("pinned", "days"), [("memory", 730), ("message", 183), ("session", 183)])
def test_unpinning_starts_a_new_lifetime_once(mina, memory, clock, goes_in, pinned, days):
    if pinned == "memory":
        item = mina.remember("I am allergic to penicillin", pin=False).id
    else:
        item = mina.record("s1", [Turn("user", "I saw a walrus")])[0].id
    held = "s1" if pinned == "session" else item
    clock.advance(days=1000)
    memory.sweep()
    mina.pin(held)
    clock.advance(days=31)
    assert (mina.why(item).expires_at, mina.status().expiring, memory.sweep().expired) == (None, {}, {})
    mina.pin(held, False)
    clock.advance(days=1)
    mina.pin(held, False)
    goes_in(item, days - 1)


def test_unpinning_a_session_renews_its_facts_and_an_export_says_so(mina, memory, clock):
    mina.record("s1", [Turn("user", "I am allergic to penicillin")], learn=True)
    mina.end_session("s1")
    mina.pin("s1")
    clock.advance(days=1000)
    mina.pin("s1", False)
    memory.user("twin").import_file(exported(mina))
    for user in (mina, memory.user("twin")):
        assert user.why(user.memories()[0].id).expires_at == clock.now + timedelta(730)


@pytest.mark.parametrize("known_before", [False, True])
def test_a_fact_learned_from_an_import_lives_as_long_as_the_import(mina, memory, clock, known_before):
    other = memory.user("other")
    other.record("s1", [Turn("user", "I am allergic to penicillin")])
    if known_before:
        mina.remember("I am allergic to penicillin", pin=False)
    mina.import_file(rewritten(exported(other), lambda record: record.update(imported=True)), learn=True)
    memory.sweep()
    [fact] = mina.memories()
    clock.advance(days=5000)
    sweep_after_notice(memory, clock)
    assert mina.why(fact.id).expires_at is None


def say(user, session, text, at=None):
    user.record(session, [Turn("user", text, at)], learn=True)


@pytest.mark.parametrize("how", ["dated", "mined late", "wrong clock"])
def test_a_statement_from_the_future_gives_way_to_a_later_one(mina, clock, how):
    right, future = clock.now, clock.now + timedelta(3650)
    clock.now = future if how == "wrong clock" else right
    say(mina, "ahead", "I live in Leeds", future)
    if how != "mined late":
        mina.end_session("ahead")
    clock.now = right + timedelta(1)
    say(mina, "later", "I live in Oslo")
    mina.end_session("later")
    mina.end_session("ahead")
    assert texts(mina.memories()) == ["I live in Oslo"]
    assert mina.transcript("ahead")[0].said_at == future
    assert mina.recall("what did we talk about?", kind="episode").hits[0].text == "I live in Oslo"


@pytest.mark.parametrize("wrong_clock", [False, True])
def test_a_retraction_from_the_future_does_not_take_back_what_is_said_later(model, mina, memory, clock, wrong_clock):
    right, future = clock.now, clock.now + timedelta(3650)
    model.always["judge"] = judging("retract")
    model.always["extract"] = lambda request: keeping(
        candidate(request.data["message"], attribute="hobby", retraction="no longer" in request.data["message"])
    )
    clock.now = future if wrong_clock else right
    say(mina, "ahead", "I no longer keep bees", future)
    memory.sweep()
    clock.now = right + timedelta(1)
    say(mina, "later", "I keep bees")
    memory.sweep()
    assert texts(mina.memories()) == ["I keep bees"]
