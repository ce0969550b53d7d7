import pytest

from gieok import InputError, Turn
from gieok.memory.language.chunks import count_tokens
from gieok.memory.turn.enquiries import enquiries_in
from tests.support.model import Call, candidate, keeping
from tests.support.world import texts

THINGS = ["kites", "drums", "rugs", "lamps", "oars", "skis", "hats", "pans", "maps", "tents", "saws", "fans"]


def quoted(reply):
    return "\n".join(line for line in reply.splitlines() if line.startswith("- "))


@pytest.fixture
def life(mina, clock, tmp_path):
    (tmp_path / "lease.txt").write_text("The lease runs for a year.")
    mina.add(tmp_path / "lease.txt")
    mina.remember("Always answer in bullet points", "rule")
    for text in ["I live in Leeds", "I work as a paramedic", "My sister Rebecca works as a vet", "I moved to Oslo"]:
        clock.advance(days=1)
        mina.remember(text, pin=False)
    for text in ["Acme is my client", "Globex is my client", "My passport expires on April 9", "The gig is on May 2"]:
        mina.remember(text, pin=False)


@pytest.mark.parametrize(
    ("questions", "holds", "lacks"),
    [
        (["What do you know about me?", "나에 대해 아는 거 말해봐"], ["paramedic", "Oslo", "vet"], ["Leeds"]),
        (["Who is Rebecca?", "Rebecca가 누구야?"], ["sister", "vet"], ["Acme"]),
        (["List all my clients", "내 client 전부 알려줘"], ["Acme", "Globex"], ["Oslo"]),
        (["Which rules and documents do you have?", "어떤 규칙이랑 문서가 있어?"], ["bullet", "lease.txt"], ["Oslo"]),
        (["What changed about my home?", "뭐가 바뀌었어?"], ["Oslo", "Leeds"], ["Acme"]),
        (["What is coming up?", "다가오는 일정 알려줘"], ["passport", "gig"], ["Oslo"]),
        (["What's coming up next month?", "다음 달 일정 뭐 있어?"], ["passport"], ["gig"]),
    ],
)
def test_questions_about_the_memory_are_answered_with_no_model(life, chat, questions, holds, lacks):
    for question in questions:
        reply = quoted(chat(remember=False).ask(question))
        assert [word for word in holds if word not in reply] == [], reply
        assert [word for word in lacks if word in reply] == [], reply


def test_a_model_is_given_the_list_or_can_ask_for_it(model, life, chat):
    model.will("reply", Call("list_memory", {"what": "changes", "about": "home"}), "You moved.")
    chat().say("Which documents do you have?")
    first, second = model.sent("reply")
    assert "lease.txt" in first.messages[0]["content"]
    assert "no longer true" in second.messages[-1]["content"]


def test_what_is_stable_comes_first_and_stays_the_same(model, life, chat, clock):
    model.will("extract", keeping(candidate("I keep bees", importance=3)))
    thread = chat()
    for text in ("I keep bees", "Where does Rebecca work?", "Tell me about the lease"):
        clock.advance(minutes=3)
        thread.say(text)
    prompts = [sent.messages[0]["content"] for sent in model.sent("reply")]
    stable = prompts[0][: prompts[0].index("The gig is on")]
    assert all(word in stable for word in ("bullet points", "paramedic", "passport"))
    assert all(prompt.startswith(stable) for prompt in prompts)
    assert len(set(prompts)) == 3
    assert "I keep bees" in prompts[1]


@pytest.mark.parametrize("tokens", [100, 400])
def test_the_briefing_uses_its_budget_and_keeps_to_it(mina, tokens):
    for number in range(40):
        mina.remember(f"Tried recipe {number} for supper, and it worked", "experience", pin=False)
    assert 0.8 * tokens < count_tokens(mina.context("What is for dinner?", tokens=tokens).text) <= tokens
    with pytest.raises(InputError):
        mina.context("Hello", tokens=0)


def test_no_room_goes_to_filler(mina):
    mina.record("s", [Turn("user", "The kayak is stored in the barn"), Turn("assistant", "Noted.")])
    assert texts(mina.context("Where is the kayak?").entries) == ["The kayak is stored in the barn"]


def test_a_fact_does_not_hide_a_message_that_says_more(tell, mina):
    message = "I bought a kayak, a green secondhand one from the harbour club auction"
    tell(message, "Bought a kayak", quote="I bought a kayak")
    assert {message, "Bought a kayak"} <= set(texts(mina.context("What about my kayak?").entries))


def test_a_private_matter_reaches_a_remote_model_only_with_a_reason(mina):
    asthma = mina.remember("I have asthma", pin=False)

    def is_given(text, **options):
        return "asthma" in mina.context(text, **options).text

    assert not is_given("Convert this CSV file to JSON")
    assert is_given("Convert this CSV file to JSON", include_local_only=True)
    assert is_given("Is running in cold air bad for my lungs?")
    assert is_given("My doctor prescribed ibuprofen")
    mina.pin(asthma.id)
    assert is_given("Convert this CSV file to JSON")


def test_being_in_the_profile_is_no_use_and_a_setting_turns_it_off(mina, open_memory):
    bees = mina.remember("I keep bees", pin=False)
    assert texts(mina.context("Convert this CSV file to JSON", session="s").entries) == ["I keep bees"]
    assert mina.why(bees.id).last_use is None
    without = open_memory(profile=False).user("mina")
    assert without.context("Convert this CSV file to JSON").entries == ()
    assert texts(without.context("Do I keep bees?").entries) == ["I keep bees"]


def test_a_long_thread_keeps_what_mattered_at_its_start_even_with_no_profile(model, chat, clock, open_memory):
    thread = chat()
    said = [("I am deaf in one ear", 0.9), *((f"I own {count} {thing}", 0.3) for count, thing in enumerate(THINGS, 2))]
    for text, importance in said:
        clock.advance(minutes=1)
        model.will("extract", keeping(candidate(text, importance=importance)))
        thread.say(text)
    mina = open_memory(profile=False).user("mina")
    given = mina.context("Convert this CSV file to JSON", session=thread.thread).entries
    assert "I am deaf in one ear" in texts(given)


def test_context_withholds_local_only_text_unless_asked(mina, tmp_path):
    (tmp_path / "bands.txt").write_text("The salary band is codenamed quince.")
    mina.add(tmp_path / "bands.txt", local_only=True)
    for question in ("What is the salary band codenamed?", "Which documents do you have?"):
        assert mina.context(question).entries == ()
        assert "bands.txt" in mina.context(question, include_local_only=True).text


def test_context_masks_restores_and_keeps_the_ledger(mina):
    fact = mina.remember("My accountant's address is ana@example.com")
    notes = mina.context("How do I reach my accountant?")
    assert notes.restore("[EMAIL_1]") == "[EMAIL_1]"
    assert "[EMAIL_1]" in notes.masked
    assert notes.mask("Copy bo@example.com and ana@example.com") == "Copy [EMAIL_2] and [EMAIL_1]"
    assert notes.restore("[EMAIL_1], [EMAIL_2]") == "ana@example.com, bo@example.com"
    assert [entry.items for entry in mina.disclosures()] == [[], [fact.id]]


@pytest.mark.parametrize("relation", ["unsure", "conflict"])
def test_a_private_matter_does_not_follow_the_fact_that_it_disputes(tell, mina, relation):
    tell("I drink espresso every morning")
    tell("I switched to decaf for my blood pressure", bears={"espresso": relation})
    [espresso] = mina.context("Convert this CSV file to JSON").entries
    assert (espresso.text, len(espresso.notes)) == ("I drink espresso every morning", 1)
    assert "decaf" in mina.context("Do I drink espresso?").text


@pytest.fixture
def remote(model, monkeypatch):
    monkeypatch.setenv("GIEOK_MODEL", "scripted-cloud")


def test_a_relation_does_not_give_a_private_matter_away(remote, tell, model, mina):
    tell("Ines Duarte has an office in Hull", subject="Ines Duarte", called=["Ines Duarte", "psychiatrist"])
    tell("Convert this CSV file to JSON")
    for purpose in ("reply", "extract"):
        sent = str(model.sent(purpose)[-1].messages)
        assert ("Hull" in sent, "psychiatrist" in sent) == (True, False)
    assert "psychiatrist" in mina.context("Good morning", include_local_only=True).text


@pytest.mark.parametrize(("profile", "shown"), [(True, ["I keep bees"]), (False, [])])
def test_learning_from_a_recorded_message_is_as_discreet_as_the_briefing(remote, model, open_memory, profile, shown):
    mina = open_memory(profile=profile).user("mina")
    for text in ("I have asthma", "I keep bees"):
        mina.remember(text, pin=False)
    for session, text in enumerate(["The build server runs Debian", "My lungs hurt in cold air"]):
        mina.record(str(session), [Turn("user", text)], learn=True)
        mina.end_session(str(session))
    unrelated, related = ([row[-1] for row in sent.data.get("known", [])] for sent in model.sent("extract"))
    assert unrelated == shown
    assert "I have asthma" in related


@pytest.mark.parametrize(
    "request_",
    [
        "I have a stain on me",
        "Summarise my life insurance policy",
        "What are the best phone plans?",
        "I'm coming up with a name for my shop",
        "Rank the upcoming Marvel films",
        "How do I back up my files",
        "What are the rules of chess, do you know?",
        "여행 계획 짜는 법 알려줘",
        "제주도 3박4일 일정 정리해줘",
        "다가오는 추석에 선물 추천해줘",
        "축구 오프사이드 규칙 알려줘",
        "내 프로필 사진 뭐가 좋을까",
    ],
)
def test_an_ordinary_request_is_no_question_about_the_memory(request_):
    assert enquiries_in(request_) == []


@pytest.mark.parametrize(
    ("enquiry", "questions"),
    [
        ("profile", ["what's in your memory?", "do you know who I am?", "너 뭐 기억하고 있어?", "날 얼마나 알아?"]),
        ("who", ["remind me who Tom is", "what do you have on Priya?", "민수 누구?"]),
        ("list", ["name my clients", "내 고객 명단 보여줘"]),
        ("rules", ["what instructions have I given you?", "show rules", "내가 정한 규칙 뭐였지?"]),
        ("documents", ["which PDFs did I give you?", "list documents", "내가 올린 파일 보여줘"]),
        ("changes", ["has anything changed about my job?", "내 주소 바뀐 적 있어?"]),
        ("upcoming", ["what do I have next week?", "any plans this weekend?", "다음 주에 뭐 있지?", "내일 일정은?"]),
    ],
)
def test_everyday_wordings_are_understood(enquiry, questions):
    assert [question for question in questions if enquiry not in enquiries_in(question)] == []
