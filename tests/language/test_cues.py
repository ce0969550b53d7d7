import pytest

from gieok.memory.language.cues import asks_about_past, asks_to_remember, is_question, is_sensitive


@pytest.mark.parametrize(
    "text",
    [
        "Remember that I park on level two.",
        "my desk is 4F-12, please remember",
        "Can you remember that my visa ends in May?",
        "Don’t forget: the vet is on Elm Street",
        "Keep in mind that I work nights",
        "The tap is stiff. Make a note of that.",
        "기억해",
        "내 자리는 4층이야 기억해 줘",
        "비자 만료가 5월인 거 기억해 줄래?",
        "잊지 마, 동물병원은 역 앞이야",
        "이거 메모해둬",
    ],
)
def test_a_request_to_remember_is_heard(text):
    assert asks_to_remember(text)


@pytest.mark.parametrize(
    "text",
    [
        "Do you remember my name?",
        "remember when we talked about Rome",
        "Remember that place in Rome?",
        "I remember that it rained",
        "I can't remember this word",
        "Remember to call the bank",
        "기억해?",
        "내 생일 기억해요?",
        "나도 기억해",
        "기억해 보니까 아니더라",
        "기억이 안 나",
        "",
    ],
)
def test_other_talk_of_remembering_is_no_request(text):
    assert not asks_to_remember(text)


@pytest.mark.parametrize(
    "text",
    [
        "Probably has diabetes",
        "goes to church",
        "votes for the Greens",
        "is gay",
        "우울증이 있는 듯",
        "불교 신자",
        "진보 성향",
    ],
)
def test_health_religion_politics_and_sex_life_are_sensitive(text):
    assert is_sensitive(text)


@pytest.mark.parametrize(
    "text", ["Prefers tables", "lives in Essex", "good at translation", "게이밍 노트북을 쓴다", "암호를 바꿨다"]
)
def test_words_that_merely_contain_a_sensitive_one_are_not(text):
    assert not is_sensitive(text)


@pytest.mark.parametrize(
    "text",
    [
        "It's in Austin, right?",
        "whats the time",
        "Hi. how do i get there",
        "뭐 먹지",
        "이거 되나요",
        "어디가 좋을까",
        "맞아？",
    ],
)
def test_questions_need_no_question_mark(text):
    assert is_question(text)


@pytest.mark.parametrize(
    "text",
    [
        "What a day",
        "When I travel I take the train",
        "Do not use tables",
        "언제나 창가에 앉아",
        "비가 오니까",
        "저는 교사입니다",
        "",
    ],
)
def test_statements_are_not_questions(text):
    assert not is_question(text)


@pytest.mark.parametrize(
    "text",
    [
        "What's my sister's name?",
        "where do I live",
        "What did we decide about the venue?",
        "Remind me what the budget was",
        "내 생일 언제야?",
        "지난번에 말한 식당 어디였지",
        "내가 뭐 좋아한다고 했더라",
    ],
)
def test_some_questions_only_memory_can_answer(text):
    assert asks_about_past(text)


@pytest.mark.parametrize(
    "text",
    [
        "What is the capital of Peru?",
        "How do I reset my router?",
        "I told you I like tea.",
        "페루 수도가 어디야?",
        "내 노트북 어떻게 하면 좋을까?",
    ],
)
def test_general_questions_and_statements_need_no_memory(text):
    assert not asks_about_past(text)
