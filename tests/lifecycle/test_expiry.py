from datetime import timedelta

from gieok import Turn
from gieok.memory.language.encoder import Encoder
from tests.support.model import Failure, candidate, keeping
from tests.support.world import texts


def kinds(mina):
    return sorted(kept.kind for kept in mina.memories())


def test_each_kind_has_its_lifetime_and_pinned_ones_stay(mina, memory, clock):
    mina.remember("The walrus bit me when I fed it", "experience", pin=False)
    mina.remember("I play the oboe", pin=False)
    mina.remember("Answer in metric units", "rule", pin=False)
    pinned = mina.remember("My blood type is AB")

    clock.advance(days=364)
    assert not memory.sweep().expired
    assert mina.status().expiring == {"experience": 1}
    clock.advance(days=1)
    assert memory.sweep(dry_run=True).expired == {"experience": 1}
    assert len(mina.memories()) == 4
    assert memory.sweep().expired == {"experience": 1}
    clock.advance(days=5000)
    memory.sweep()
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
    assert not open_memory(fact_days=10, expiry=False).sweep().expired
    assert open_memory(fact_days=10).sweep().expired == {"fact": 1}


def test_old_episodes_fold_into_their_months_digest_and_leave_their_facts(model, chat, mina, memory, clock):
    model.will("extract", keeping(candidate("I keep bees")))
    model.will("summarise", "Talked about hives.", "Talked about a walrus.")
    chat().say("I keep bees")
    clock.advance(days=1)
    mina.record("s2", [Turn("user", "I saw a walrus")])
    mina.record("pinned", [Turn("user", "I saw a narwhal")])
    mina.pin("pinned")
    clock.advance(days=183)

    assert memory.sweep().expired == {"episode": 3}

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
    assert memory.sweep().errors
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

    memory.sweep()

    assert "".join(embedded).count("0 walruses") == 1
    assert mina.recall("walruses").hits[0].kind == "digest"


def test_a_fact_that_was_said_again_does_not_expire_for_want_of_mining(model, mina, memory, clock):
    kept = mina.remember("I keep bees", pin=False)
    clock.advance(days=729)
    model.will("extract", keeping(candidate("I keep bees")))
    mina.record("s1", [Turn("user", "I keep bees")], learn=True)
    clock.advance(days=1)
    memory.sweep()
    assert [fact.id for fact in mina.memories()] == [kept.id]
