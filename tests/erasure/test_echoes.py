"""A reply loses words only if its conversation had been shown what is erased."""

import io
import random
from datetime import timedelta

import psycopg
import pytest

from gieok import InputError, Turn
from tests.support.world import Chat, tables_holding, texts

RISOTTO = "Toast the arborio rice, then ladle in warm saffron stock."
CLOSINGS = [
    "Let me know if you need anything else!",
    "I hope this helps, and feel free to ask any further questions.",
    "더 궁금한 점이 있으면 언제든지 말씀해 주세요!",
    "도움이 되셨기를 바랍니다.",
]


def everything_said(user):
    return {turn.id: turn.text for session in user.sessions() for turn in user.transcript(session.id)}


@pytest.mark.parametrize("later", ["another", "recipe"])
def test_a_closing_line_is_no_repetition(mina, said, clock, later):
    day, closings = clock.now.date(), " ".join(CLOSINGS)
    said("recipe", "How do I make risotto?", f"{RISOTTO} {closings}")
    clock.advance(days=4)
    turns = mina.record(later, [Turn("user", "Reverse a list in Python"), Turn("assistant", f"Use [::-1]. {closings}")])

    preview = mina.forget(since=day, until=day, dry_run=True)
    mina.erase(preview)

    assert everything_said(mina) == {turn.id: turn.text for turn in turns}
    assert preview.similar == ()


def test_what_the_assistant_says_everywhere_is_no_repetition(mina, said):
    habit = "As a language model I have no personal opinions."
    for number in range(3):
        said(f"other{number}", "Which is better?", habit)
    _, first, _, _ = said("s1", "Risotto?", f"{habit} {RISOTTO}", "Again?", f"{habit} {RISOTTO}")

    mina.forget(id=first.id)

    assert texts(mina.transcript("s1")) == ["Risotto?", "Again?", habit]


def test_a_reply_that_was_never_shown_it_is_only_offered(mina, said):
    said("s1", "How do I make risotto?", RISOTTO)
    _, reply = said("s2", "Dinner ideas?", f"Soup is quick. {RISOTTO}")

    preview = mina.forget(session="s1", dry_run=True)
    assert {item.reason for item in preview.items} == {"in_session"}
    assert [(item.id, item.text, item.reason) for item in preview.similar] == [(reply.id, RISOTTO, "alike")]

    receipt = mina.forget(session="s1", also=reply.id)
    assert texts(mina.transcript("s2")) == ["Dinner ideas?", "Soup is quick."]
    assert (receipt.counts, receipt.gone, receipt.trimmed) == ({"episode": 3}, {"episode": 2}, {"episode": 1})
    assert mina.erasures()[0].trimmed == {"episode": 1}


def test_only_what_is_offered_can_be_added(mina, said):
    said("s1", "walrus")
    [other] = said("s2", "narwhal")
    with pytest.raises(InputError, match="does not offer"):
        mina.forget(session="s1", also=[other.id])
    assert len(mina.sessions()) == 2


def test_a_reply_cannot_repeat_what_was_said_after_it(mina):
    turns = [
        Turn("assistant", "Do you live in Tromsø?"),
        Turn("user", "I live in Tromsø."),
        Turn("assistant", "Tromsø!"),
    ]
    mina.record("s1", turns, learn=True)
    mina.end_session("s1")

    preview = mina.forget(id=mina.memories()[0].id, dry_run=True)
    mina.erase(preview)

    assert [item.reason for item in preview.items] == ["chosen", "source", "repeats"]
    assert texts(mina.transcript("s1")) == ["Do you live in Tromsø?"]


@pytest.mark.parametrize("imported", [False, True])
def test_every_reply_since_the_first_recall_may_repeat_it(model, memory, chat, mina, said, clock, imported):
    said("s1", "My quokka eats marzipan")
    thread, echo = chat("s2"), "Your quokka eats marzipan."
    model.will("reply", f"One. {echo}", f"Two. {echo}")
    for _ in range(2):
        clock.advance(hours=1)
        thread.say("What does my pet eat?")
    if imported:
        mina.export(file := io.BytesIO())
        mina = memory.user("copy")
        mina.import_file(io.BytesIO(file.getvalue()))

    mina.forget(session="s1")

    assert texts(mina.transcript("s2"))[1::2] == ["One.", "Two."]


def test_a_recalled_repetition_shows_the_words_to_a_third_conversation(model, chat, mina, said, database_url):
    secret, _ = said("s1", "My safe word is marzipan", "The lighthouse is open, and marzipan is your safe word.")
    model.will("reply", "It is open. You chose marzipan.")
    chat("s2").say("Is the lighthouse open?")
    with psycopg.connect(database_url) as connection:
        connection.execute("DELETE FROM gieok.recalls WHERE item = %s", [secret.id])

    mina.forget(id=secret.id)

    assert texts(mina.transcript("s2")) == ["Is the lighthouse open?", "It is open."]
    assert tables_holding(database_url, "marzipan") == set()


# What is erased, a question that recalls it, its repetition, and the word that gives it away.
SECRETS = [
    ("My quokka is called Zorblax.", "What is my quokka called?", "You named that quokka Zorblax.", "Zorblax"),
    ("내 고슴도치 이름은 또롱이야.", "내 고슴도치 이름이 뭐야?", "고슴도치 이름은 또롱이예요.", "또롱"),
]
OTHERS = [
    "Water  the fern weekly.",
    "Stretch\u00a0before yoga.",
    "화분은 창가에 두세요.",
    "`x = [1,  2]` sorts.",
    *CLOSINGS,
]
# What stands before a cut and after it, and what is left of the two.
CUTS = [
    (" ", " ", " "),
    ("  ", " ", "  "),
    (" ", "\n\n", "\n\n"),
    ("\n    ", " ", "\n    "),
    ("\n", "\n", "\n"),
    ("\n\n", "\n\n", "\n\n"),
    ("\n", "\n\n", "\n\n"),
    ("  \r\n", "\r\n\t", "  \r\n\t"),
]


def reply_around(echo, others, chance):
    """With the echo, and as it must be without."""
    head, tail = (chance.choice([" ", "\n", "\n\n  "]).join(chance.sample(others, 2)) for _ in range(2))
    head, tail = chance.choice(["", "  ", "\n"]) + head, tail + chance.choice(["", " ", "\n"])
    before, after, left = chance.choice(CUTS)
    return chance.choice(
        [
            (head + before + echo + after + tail, head + left + tail),
            (f"{head}{before}{echo}\n", f"{head}\n"),
            (f"{echo}\n\n    {tail}", f"    {tail}"),
        ]
    )


@pytest.mark.parametrize("scope", ["session", "period", "id"])
def test_it_goes_wherever_it_was_shown_and_all_else_stays_byte_for_byte(model, memory, graph, clock, scope):
    chance = random.Random(scope)
    for number, (secret, question, echo, word) in enumerate(SECRETS * 2):
        user, expected, reasons = memory.user(f"user{number}"), {}, {}

        def reply(session, reason, asked=None, user=user, echo=echo, expected=expected, reasons=reasons):
            clock.advance(minutes=1)
            # What an erased reply says besides would be repeated too.
            whole, rest = reply_around(echo, CLOSINGS if reason == "in_session" else OTHERS, chance)
            if asked:
                model.will("reply", "Noted.")
                Chat(graph, user.id, session).say(asked)
            [turn] = user.record(session, [Turn("assistant", whole)])
            expected[turn.id] = rest if reason else whole
            reasons.update({turn.id: reason} if reason else {})

        first, shown, unshown = (f"{name}{number}" for name in ("first", "shown", "unshown"))
        reply(first, "in_session" * (scope == "session"))
        clock.advance(days=1)
        day = clock.now.date()
        erased = user.record(first, [Turn("user", secret), Turn("assistant", " ".join(CLOSINGS))])
        clock.now += timedelta(days=1)
        steps = [(first, "in_session" if scope == "session" else "repeats"), (unshown, None), (shown, None)]
        for step in chance.sample(steps, len(steps)):
            reply(*step)
        reply(shown, "repeats_recalled", question)
        reply(shown, "repeats_recalled")
        reply(unshown, None)
        before = everything_said(user)
        scopes = {"session": {"session": first}, "period": {"since": day, "until": day}}

        preview = user.forget(**scopes.get(scope, {"id": [turn.id for turn in erased]}), dry_run=True)
        receipt = user.erase(preview)

        gone = {turn.id for turn in erased} | {item for item, reason in reasons.items() if reason == "in_session"}
        after = everything_said(user)
        assert after == {item: text for item, text in (before | expected).items() if item not in gone}
        assert not any(word in after.get(item, "") for item in reasons)
        assert {item.id for item in preview.items} == gone | reasons.keys()
        assert {item.id: item.reason for item in preview.items}.items() >= reasons.items()
        assert preview.trimmed == receipt.trimmed == {"episode": len(reasons.keys() - gone)}
        assert user.verify(receipt.id).clean


def test_one_ordinary_word_of_a_long_sentence_is_only_offered_but_a_name_goes(mina, said):
    secret = "We walked a long distance along the river with Oyelaran before the storm broke."
    fillers = [text for number in range(5) for text in (f"And {number}?", f"Set the lamp at a distance of {number} m.")]
    first, *_ = said("s1", secret, "Such a distance! Rest now.", "Lamps?", "Yes.", *fillers, "Who?", "Oyelaran. Yes.")

    preview = mina.forget(id=first.id, dry_run=True)

    assert texts(preview.items) == [secret, "Such a distance!", "Oyelaran."]
    assert texts(preview.similar) == fillers[1::2]
