import io
from datetime import date, datetime

import psycopg
import pytest

from gieok import ErasedMeanwhileError, InputError, NotFoundError, StoreError, Turn
from tests.support.world import SEOUL, sweep_after_notice, tables_holding, texts


def test_a_topic_takes_every_sentence_that_names_it_and_no_other(mina, said, database_url):
    said("s1", "Zorblax pays late. Lunch was good. Call ZORBLAX's lawyer.", "I will chase zorblax.")
    for number in range(30):
        said(f"bulk{number}", f"Invoice {number} went to Zorblax")

    receipt = mina.forget(about="Zorblax")

    assert receipt.counts["episode"] == 32
    assert texts(mina.transcript("s1")) == ["Lunch was good."]
    assert texts(mina.recall("lunch").hits) == ["Lunch was good."]
    assert [session.id for session in mina.sessions()] == ["s1"]
    assert tables_holding(database_url, "zorblax") == set()
    assert mina.verify(receipt.id, word="Zorblax").clean


@pytest.mark.parametrize(
    ("about", "goes", "stays"),
    [
        ("art", "Modern arts bore me", "The party starts at nine"),
        ("A사", "A사는 3월 결산이야", "AA사는 6월 결산이야"),
        ("SK하이닉스", "sk 하이닉스의 실적을 봤어", "SK텔레콤 실적을 봤어"),
        ("차", "차를 새로 샀어", "기차표 차이가 커"),
        ("이사", "다음 달에 이사해", "이 사람은 누구야"),
        ("인도", "남인도에 다녀왔어", "예약 확인도 했어"),
        ("나라", "우리나라가 좋아", "내일 일찍 일어나라"),
        ("인도", "정인도 씨를 만났어", "그건 외국인도 알아"),
        ("지은", "김지은 왔어", "휴지 은근 비싸"),
        ("은지", "오늘은지 만났어", "오늘은 지각했어"),
        ("가지", "어제가지볶음 먹었어", "오늘은 들어가지 마"),
        ("당뇨", "당뇨병 약을 먹어", "식당 뇨끼가 맛있어"),
        ("A사", "Ａ사는 3월 결산이야", "ＡＡ사는 6월 결산이야"),
        ("ＫＴ", "kt 요금이 올랐어", "KTX 요금이 올랐어"),
        ("O'Brien", "Lunch with O’Brien", "Lunch with Brien"),
        ("Acme Corp", "See acme-corp.example", "See Acme Corporate Law"),
        ("Jean-Luc", "Jean Luc called", "Jean Lucas called"),
        ("Οδός", "ΟΔΌΣ closed", "Road closed"),
        ("мир", "Мир is a word", "Владимир is a name"),
        ("Tim", "Both Tims came", "Those were good times"),
        ("tax", "My taxes are due", "The taxi is late"),
        ("01012345678", "번호는 010-1234-5678", "번호는 010-1234-5679"),
        ("room 12", "Meet in Room 12", "Meet in room 120"),
        ("100%_off", "Code 100%_off works", "Code 100 percent off works"),
    ],
)
def test_a_topic_is_matched_as_a_word(mina, said, about, goes, stays):
    said("s1", goes)
    said("s2", stays)
    assert texts(mina.forget(about=about, dry_run=True).items) == [goes]


def test_a_preview_serves_only_its_own_user(memory, mina):
    mina.remember("Zorblax pays late")
    bob = memory.user("bob")
    bob.hide("Zorblax")
    with pytest.raises(InputError, match="another user"):
        bob.erase(mina.forget(about="Zorblax", dry_run=True))
    assert bob.words() == {"Zorblax": True}


def test_a_mistyped_id_to_keep_erases_nothing(mina):
    kept = mina.remember("Zorblax pays late")
    with pytest.raises(InputError, match="no id of this preview"):
        mina.erase(mina.forget(about="Zorblax", dry_run=True), keep=[kept.id[:-1]])
    assert mina.memories() == [kept]


def test_a_word_stays_hidden_while_something_said_since_the_preview_names_it(mina, said):
    mina.hide("Zorblax")
    said("s1", "Zorblax pays late")
    preview = mina.forget(about="Zorblax", dry_run=True)
    said("s2", "Zorblax called again")

    mina.erase(preview)

    assert (mina.transcript("s2")[0].text, mina.words()) == ("Zorblax called again", {"Zorblax": True})


def test_a_document_added_again_since_the_preview_is_not_erased(mina, tmp_path):
    file = tmp_path / "notes.txt"
    file.write_text("The first draft.")
    mina.add(file)
    preview = mina.forget(document=file, dry_run=True)
    file.write_text("The second draft, which nobody was shown.")
    mina.add(file)

    with pytest.raises(ErasedMeanwhileError):
        mina.erase(preview)
    assert len(mina.documents()) == 1


def test_a_folder_names_a_document_but_the_home_folder_does_not(mina, tmp_path, monkeypatch):
    file = tmp_path / "mina" / "zorblax" / "notes.txt"
    file.parent.mkdir(parents=True)
    file.write_text("Quarterly figures.")
    mina.add(file)
    monkeypatch.setenv("HOME", str(tmp_path / "mina"))

    assert mina.forget(about="mina", dry_run=True).counts == {}
    assert mina.forget(about="Zorblax", dry_run=True).counts == {"document": 1}


def test_a_dry_run_erases_nothing_and_only_offers_what_is_similar(mina, said):
    said("s1", "Zorblax Corp owes us money")
    said("s2", "Quuxly Corp owes us money too")

    preview = mina.forget(about="Zorblax Corp", dry_run=True)

    assert (preview.id, texts(preview.items)) == (None, ["Zorblax Corp owes us money"])
    assert texts(preview.similar) == ["Quuxly Corp owes us money too"]
    assert len(mina.sessions()) == 2
    assert mina.erasures() == []


def test_erasing_a_preview_takes_exactly_what_it_showed_less_what_is_kept(mina, said):
    said("s1", "Zorblax one")
    [kept] = said("s2", "Zorblax two")
    preview = mina.forget(about="Zorblax", dry_run=True)
    said("s3", "Zorblax three")

    mina.erase(preview, keep=[kept.id])

    assert {session.id for session in mina.sessions()} == {"s2", "s3"}
    with pytest.raises(StoreError, match="ask again"):
        mina.erase(preview)


def test_a_period_is_read_in_the_users_zone(mina, said):
    said("before", "walrus", at=datetime(2026, 3, 8, 23, 59, tzinfo=SEOUL))
    said("inside", "narwhal", at=datetime(2026, 3, 9, 0, 0, tzinfo=SEOUL))
    said("after", "beluga", at=datetime(2026, 3, 10, 0, 0, tzinfo=SEOUL))
    mina.forget(since=date(2026, 3, 9), until=date(2026, 3, 9))
    assert {session.id for session in mina.sessions()} == {"before", "after"}


def test_a_document_goes_by_its_path_and_loses_sentences_to_a_topic(mina, memory, tmp_path, database_url):
    notes = tmp_path / "notes.md"
    notes.write_text("Quarterly walrus census.\nZorblax paid for it.\n" + "Filler about ice floes. " * 400)
    mina.add(notes)

    mina.forget(about="Zorblax")
    assert tables_holding(database_url, "zorblax") == set()
    memory.sweep()
    assert "walrus" in mina.recall("walrus census").hits[0].text

    mina.forget(document=notes)
    assert tables_holding(database_url, "walrus") == set()


def test_a_preview_shows_the_speaker_or_path_that_names_the_topic(mina, tmp_path):
    mina.record("s1", [Turn("other", "Hello", speaker="Bob of Zorblax"), Turn("user", "나는 채식을 해")])
    (tmp_path / "zorblax.md").write_text("Net 30.")
    mina.add("zorblax.md")
    preview = mina.forget(about="Zorblax", dry_run=True)
    assert [item.label for item in preview.items] == [str(tmp_path / "zorblax.md"), "Bob of Zorblax"]
    assert preview.similar == ()


def test_a_table_stays_in_one_piece_when_rows_go(mina, said):
    said("s1", "Clients\n\n| Quux | 1 |\n| Zorblax | 2 |\n| Zorblax | 3 |\n| Frob | 4 |")
    mina.forget(about="Zorblax")
    assert texts(mina.transcript("s1")) == ["Clients\n\n| Quux | 1 |\n| Frob | 4 |"]


def test_the_receipt_says_when_a_session_id_still_names_the_topic(mina, said):
    said("zorblax-call", "Zorblax pays late. The line was bad.")
    assert "--session" in mina.forget(about="Zorblax").remaining[-1]
    assert "sessions" in mina.verify(word="Zorblax").found


@pytest.mark.parametrize("scope", [{"about": "Oslo"}, {"everything": True}])
def test_the_receipt_names_a_host_that_was_sent_a_message_which_has_expired(mina, memory, clock, database_url, scope):
    [episode] = mina.record("s1", [Turn("user", "I live in Oslo.")], learn=True)
    mina.end_session("s1")
    with psycopg.connect(database_url) as connection:
        query = "INSERT INTO gieok.disclosures VALUES ('mina', DEFAULT, now(), 'models.example', '', '', %s, '{}')"
        connection.execute(query, [[episode.id]])
    clock.advance(days=200)
    sweep_after_notice(memory, clock)
    assert mina.forget(**scope).hosts == ("models.example",)


def test_everything_leaves_other_users_whole(memory, mina, said, database_url):
    said("s1", "I keep a walrus")
    mina.remember("Feed the walrus daily", kind="rule")
    mina.hide("walrus")
    memory.user("mina2").record("s1", [Turn("user", "I keep a narwhal")])

    receipt = mina.forget(everything=True)

    assert receipt.counts == {"episode": 1, "rule": 1}
    assert tables_holding(database_url, "walrus") == set()
    assert texts(memory.user("mina2").recall("narwhal").hits) == ["I keep a narwhal"]


def test_another_users_id_erases_nothing(memory, said):
    [episode] = said("s1", "I keep a walrus")
    with pytest.raises(NotFoundError):
        memory.user("eve").forget(id=episode.id)


@pytest.mark.parametrize(
    "scope", [{}, {"about": ""}, {"about": " ."}, {"session": ""}, {"id": []}, {"everything": True, "about": "x"}]
)
def test_an_empty_or_contradictory_scope_is_refused(mina, said, scope):
    said("s1", "I keep a walrus")
    with pytest.raises(InputError):
        mina.forget(**scope)
    assert len(mina.sessions()) == 1


def test_the_log_has_counts_but_no_content_and_cannot_be_changed(mina, said, clock, database_url):
    said("s1", "Zorblax pays late")
    receipt = mina.forget(about="Zorblax")

    [entry] = mina.erasures()
    assert (entry.id, entry.erased_at, entry.scope, entry.counts) == (receipt.id, clock.now, "topic", {"episode": 1})
    assert "operator" in receipt.remaining[0]
    with psycopg.connect(database_url) as connection, pytest.raises(psycopg.Error, match="append-only"):
        connection.execute("DELETE FROM gieok.erasure_log")


def test_verify_finds_a_word_and_an_item_that_are_still_there(mina, said, chat, database_url):
    [episode] = said("s1", "narwhal")
    receipt = mina.forget(id=episode.id)
    chat().say("Zorblax pays late, and this sentence is long enough for its length to be encoded as a letter.")
    with psycopg.connect(database_url) as connection:
        connection.execute("INSERT INTO gieok.recalls VALUES ('mina', %s, '', now(), 1, '')", [episode.id])

    assert {"episodes", "postings", "checkpoint_blobs"} <= mina.verify(word="zorblax").found.keys()
    assert mina.verify(receipt.id).found == {"recalls": 1}


def test_verify_finds_an_imported_item_that_is_still_there(mina, database_url):
    mina.import_file(io.BytesIO(b'[{"id": "m1", "memory": "Keeps a narwhal"}]'))
    [fact] = mina.memories()
    receipt = mina.forget(id=fact.id)
    with psycopg.connect(database_url) as connection:
        connection.execute("INSERT INTO gieok.recalls VALUES ('mina', %s, '', now(), 1, '')", [fact.id])
    assert mina.verify(receipt.id).found == {"recalls": 1}
