"""The model's wording and verdicts are not taken on trust."""

import json

import pytest

from tests.support.model import candidate
from tests.support.world import texts


@pytest.mark.parametrize(
    ("message", "quote", "worded", "kept"),
    [
        ("Thanks, that helps.", "Thanks", "Teaches piano", None),
        ("I keep bees.", "I keep bees", "Is a dentist in Perth", "I keep bees"),
        ("My rent is 950 euros.", "My rent is 950 euros", "Rent is 590 euros", "My rent is 950 euros"),
        ("I have two cats", "I have two cats", "Has three cats", "I have two cats"),
        ("I don't eat pork.", "eat pork", "Eats pork", "I don't eat pork"),
        ("I don't eat pork.", "I don't eat pork", "Eats pork", "I don't eat pork"),
        ("I eat pork.", "I eat pork", "Does not eat pork", "I eat pork"),
        ("나 돼지고기 안 먹어", "나 돼지고기 안 먹어", "돼지고기를 먹음", "나 돼지고기 안 먹어"),
        ("I keep bees.", "I keep bees", "ミツバチを飼っている", "I keep bees"),
        ("I keep bees.", "I keep bees", "Cría abejas", "I keep bees"),
        ("我在阳台上养蜜蜂", "我在阳台上养蜜蜂", "Keeps bees on the balcony", "我在阳台上养蜜蜂"),
        (
            "나는 대전에서 꿀벌을 키워",
            "나는 대전에서 꿀벌을 키워",
            "User keeps bees in 대전",
            "나는 대전에서 꿀벌을 키워",
        ),
        ("Do I have diabetes?", "I have diabetes", "Has diabetes", None),
        ("Do I have diabetes?", "Do I have diabetes", "Has diabetes", None),
        ("What if I moved to Oslo?", "I moved to Oslo", "Moved to Oslo", None),
        ("나 당뇨야?", "나 당뇨야", "당뇨가 있음", None),
    ],
)
def test_a_wording_that_departs_from_its_quote_gives_way_to_the_users(tell, mina, message, quote, worded, kept):
    tell(message, worded, quote=quote)
    assert texts(mina.memories()) == ([kept] if kept else [])


@pytest.mark.parametrize(
    ("message", "quote", "worded"),
    [
        ("What's a safe painkiller given that I'm on warfarin?", "I'm on warfarin", "Is on warfarin"),
        ("What's safe given that I'm on warfarin?", "What's safe given that I'm on warfarin", "Is on warfarin"),
        ("Can you suggest a dessert for my son who hates nuts?", "my son who hates nuts", "Son hates nuts"),
        ("what should i cook tonight, im vegan?", "im vegan", "Is vegan"),
        ("ive gotten into horror lately?? any recs", "ive gotten into horror lately", "Is into horror"),
        ("나 당뇨 있잖아? 그래서 간식 추천 좀", "나 당뇨 있잖아", "당뇨가 있음"),
        ("I don't eat pork", "I don't eat pork", "Avoids eating pork"),
        ("I have two cats", "I have two cats", "Has 2 cats"),
        ("is tea ok after my pill? im on 75mcg", "pill? im on 75mcg", "Is on 75mcg of a pill"),
        ("딸이 주말에 온다네", "딸이 주말에 온다네", "딸이 온다고 함"),
        ("My rent is 1,250", "My rent is 1,250", "Rent is 1250"),
    ],
)
def test_a_right_proposal_is_kept_as_worded(tell, mina, message, quote, worded):
    tell(message, worded, quote=quote)
    assert texts(mina.memories()) == [worded]


def test_a_verdict_does_not_cross_subjects(tell, mina):
    tell("I work at Norvik", attribute="job")
    tell("My wife works at Tessel", subject="wife", attribute="job", bears={"work": "update"})
    assert (len(mina.memories()), mina.attention().may_have_changed) == (2, [])


def test_a_statement_about_another_thing_retires_nothing(tell, mina):
    tell("I work at Norvik", attribute="job")
    tell("I like the curry at the canteen", attribute="food", bears={"work": "update"})
    assert len(mina.memories()) == 2


@pytest.mark.parametrize(
    ("old", "new"), [("My rent is 900", "My rent is 950"), ("고양이 두 마리 키워", "고양이 세 마리 키워")]
)
def test_two_figures_are_not_the_same(tell, mina, old, new):
    tell(old)
    tell(new, bears={old: "same"})
    assert [texts(pair) for pair in mina.attention().conflicts] == [[new, old]]


def test_the_new_value_does_not_go_with_the_old(tell, mina):
    tell("I live in Leeds")
    tell("I left Leeds, I moved to Oslo", "Moved to Oslo", retraction=True, bears={"Leeds": "update"})
    assert texts(mina.memories()) == ["Moved to Oslo"]


BEES = json.dumps(candidate("I keep bees"))


@pytest.mark.parametrize(
    "answer",
    [
        f'{{"memories": [{BEES}, {{"quote": "I sail", "text": "I sail", "kind": "preference"}}]}}',
        f'{{"memories": [{BEES}, "I sail", null], "subjects": [3]}}',
        f'{{"memories": [{BEES[:-1]}, "importance": 0.8, "topics": "bees", "tense": "now", "start": "spring"}}]}}',
        f"[{BEES}]",
        f'{{"memories": [{BEES}, {{"quote": "I sail", "text": "I sa',
    ],
)
def test_one_bad_item_does_not_discard_its_neighbours(model, chat, mina, answer):
    model.will("extract", answer)
    chat().say("I keep bees. I sail.")
    assert texts(mina.memories()) == ["I keep bees"]


@pytest.mark.parametrize("question", ["Where do I live?", "나 어디 살아? Where do I live?"])
def test_our_own_reply_pasted_back_teaches_nothing(chat, mina, clock, question):
    chat().say("I live in Leeds.")
    reply = chat().ask(question)
    assert "Leeds" in reply
    clock.advance(days=1)
    chat().say("I moved to Oslo.")
    chat().say(reply)
    assert texts(mina.memories()) == ["I moved to Oslo"]


def test_a_models_reply_pasted_back_teaches_nothing(model, chat):
    reply = "Here is a bio: I am a marine biologist who lives in Bergen and keeps three llamas."
    model.will("reply", reply)
    thread = chat()
    thread.say("Invent a bio")
    thread.say(reply.partition(": ")[2])
    assert len(model.sent("extract")) == 1
