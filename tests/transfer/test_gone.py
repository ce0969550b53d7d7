"""What an older export may bring back, after expiry and erasure."""

import pytest

from gieok import Turn
from tests.support.world import sweep_after_notice, tables_holding, texts
from tests.transfer.support import exported, rewritten

OSLO = "I live in Oslo. I work for Zephyrcorp."


@pytest.fixture
def wait(memory, clock):
    def let_pass(days):
        clock.advance(days=days)
        sweep_after_notice(memory, clock)

    return let_pass


def moved(user, memory):
    twin = memory.user(f"{user.id}-moved")
    twin.import_file(exported(user))
    return twin


def mined(user, memory):
    """An export of a copy of the user, in which their messages have been mined."""
    twin = memory.user("miner")
    twin.import_file(rewritten(exported(user), lambda record: record.update(imported=True)), learn=True)
    memory.sweep()
    assert twin.memories()
    return exported(twin)


@pytest.mark.parametrize("days", [200, 800])
@pytest.mark.parametrize("ref", [None, "a"])
def test_what_expired_and_was_then_erased_stays_out(mina, memory, wait, database_url, ref, days):
    mina.record("s", [Turn("user", OSLO, ref=ref)], learn=True)
    mina.remember("Zephyrcorp pays on Fridays", pin=False)
    mina.end_session("s")
    older = exported(mina)
    wait(days)
    mina.forget(about="Zephyrcorp")

    for user in (mina, moved(mina, memory)):
        assert user.import_file(older).added == {}
    assert not tables_holding(database_url, "Zephyrcorp")


@pytest.mark.parametrize("erase_first", [True, False])
def test_a_fact_mined_elsewhere_stays_out_when_its_source_expired_and_was_erased(mina, memory, wait, erase_first):
    mina.record("s", [Turn("user", OSLO)])
    file = mined(mina, memory)
    if erase_first:
        mina.forget(about="Zephyrcorp")
    wait(200)
    if not erase_first:
        mina.forget(about="Zephyrcorp")

    mina.import_file(file)
    assert mina.verify(word="Zephyrcorp").clean


def test_a_partly_erased_message_does_not_come_back_whole_once_it_has_expired(mina, wait):
    mina.record("s", [Turn("user", OSLO)])
    older = exported(mina)
    mina.forget(about="Zephyrcorp")
    wait(200)
    assert mina.import_file(older).erased == 1
    assert mina.verify(word="Zephyrcorp").clean


@pytest.mark.parametrize("ref", [None, "a"])
def test_an_expired_message_is_not_called_erased_and_its_facts_come_in(mina, memory, wait, ref):
    mina.record("s", [Turn("user", "I live in Oslo.", ref=ref)])
    file = mined(mina, memory)
    wait(200)

    report = mina.import_file(file)

    assert (report.added, report.erased, report.expired, report.notices) == ({"fact": 1}, 0, 1, [])
    assert mina.sessions() == []


def test_an_expired_fact_can_be_had_back_while_nothing_was_erased(mina, wait):
    mina.remember("My bike is red", pin=False)
    older = exported(mina)
    wait(800)
    assert mina.memories() == []
    mina.import_file(older)
    assert texts(mina.memories()) == ["My bike is red"]


def test_an_erased_word_that_was_only_listed_stays_out(mina):
    mina.hide("Zephyrcorp")
    older = exported(mina)
    mina.forget(about="Zephyrcorp")
    mina.import_file(older)
    assert mina.words() == {}


def test_after_erasing_everything_the_report_says_how_to_restore_an_export(mina, memory):
    mina.record("s", [Turn("user", OSLO)])
    older = exported(mina)
    mina.forget(everything=True)

    report = mina.import_file(older)

    assert (report.added, report.erased) == ({}, 1)
    assert "another user id" in report.notices[0]
    assert memory.user("mina-again").import_file(older).added == {"episode": 1}
