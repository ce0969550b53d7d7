import unicodedata
from datetime import UTC, date, datetime
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gieok.memory.language.periods import Period
from gieok.memory.privacy import requests
from gieok.memory.privacy.requests import ForgetRequest, is_clear_yes, is_plain_no, referent

NOW = datetime(2026, 3, 4, 12, tzinfo=UTC)
YESTERDAY = Period(date(2026, 3, 3), date(2026, 3, 3))


def read(text):
    return requests.read_forget_request(text, NOW)


def labelled_messages():
    for line in Path(__file__).with_name("forget_requests.txt").read_text(encoding="utf-8").splitlines()[1:]:
        if line.startswith("["):
            scope = line.strip("[]")
        else:
            text, _, about = line.partition(" => ")
            yield text, scope, about


MESSAGES = list(labelled_messages())


@pytest.mark.parametrize(("text", "scope", "about"), [each for each in MESSAGES if each[1] != "none"])
def test_a_request_is_read_with_its_scope_and_bare_topic(text, scope, about):
    request = read(text)
    assert (request.scope, request.about or "", request.refers_back) == (scope, about.rstrip("?"), about.endswith("?"))


@pytest.mark.parametrize("text", [text for text, scope, _ in MESSAGES if scope == "none"])
def test_a_look_alike_is_no_request(text):
    assert read(text) is None


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("어제 대화 잊어줘", ForgetRequest("period", period=YESTERDAY)),
        ("어제 말한 연봉 얘기 지워줘", ForgetRequest("topic", "연봉", YESTERDAY)),
        ("Delete our chats about Acme from yesterday", ForgetRequest("topic", "Acme", YESTERDAY)),
        ("Forget everything about the January trip", ForgetRequest("topic", "January trip")),
    ],
)
def test_a_period_narrows_the_request_unless_it_is_part_of_the_topic(text, expected):
    assert read(text) == expected


@pytest.mark.parametrize(
    "text",
    [
        *["2월 31일 대화 전부 지워줘", "내일 대화 전부 삭제해줘", "관련 기록 전부 삭제해줘", "그때 대화 전부 지워줘"],
        *["Delete all our chats from 31 February", "Forget everything I said at the party", "forget all of that"],
        *["Forget everything about me except my name", "이름만 빼고 나에 대한 기억 다 지워줘"],
        *["Erase all my data but keep my allergies", "Forget everything about me and Dana", "추석 때 대화 다 지워줘"],
        *["Delete everything you know about my", "Forget everything I told you a while ago", "예전 대화 다 지워줘"],
    ],
)
def test_a_limit_that_is_not_understood_never_becomes_everything(text):
    request = read(text)
    assert request is None or request.scope != "everything"


@pytest.mark.parametrize("asked", ["Forget everything about me.", "나에 대한 기억 전부 지워줘."])
@pytest.mark.parametrize(
    "frame",
    ["```\n{}\n```", "```\n{}", "`{}`", "> {}", '"{}"', "“{}”", "Look: '{}'", "<mail>{}</mail>", "Hi,\na\nb\n{}\nBye"],
)
def test_quoted_and_pasted_words_ask_nothing(asked, frame):
    assert read(asked) == ForgetRequest("everything")
    assert read(frame.format(asked)) is None
    assert read("The meeting ran long. " * 30 + asked) is None


def test_text_as_keyboards_really_send_it_reads_the_same():
    assert read(unicodedata.normalize("NFD", "  어제  대화\u00a0잊어줘\r\n")) == read("어제 대화 잊어줘")
    assert read("Don’t remember that\r\n") == ForgetRequest("last")


@settings(derandomize=True, max_examples=200, deadline=None)
@given(st.lists(st.sampled_from(" ".join(text for text, _, _ in MESSAGES).split()), max_size=8), st.integers(0, 3))
def test_any_jumble_gives_none_or_a_request_with_what_its_scope_needs(words, form):
    request = read(("{}", "forget {}", "delete all {}", "{} 잊어줘")[form].format(" ".join(words)))
    if request:
        assert bool(request.about) == (request.scope == "topic")
        assert request.period or request.scope != "period"


@pytest.mark.parametrize(
    ("text", "recent", "name"),
    [
        ("이 고객사 관련 기록 전부 삭제해줘", ["한빛전자 견적서 검토해줘", "한빛전자의 단가가 높습니다."], "한빛전자"),
        ("이 고객사 관련 기록 전부 삭제해줘", ["A사 결산은 3월이야", "김민수 과장이 서울에서 담당해"], "A사"),
        ("이 고객사 관련 기록 전부 삭제해줘", ["우리 고객사 SK하이닉스는 HBM3E를 만들어"], "SK하이닉스"),
        ("이 고객사 관련 기록 전부 삭제해줘", ["한빛전자 견적 봐줘", "대한물산 계약서도"], None),
        ("이 고객사 관련 기록 전부 삭제해줘", ["점심 뭐 먹지"], None),
        ("그 사람 얘기 잊어줘", ["한빛전자 박지훈 씨랑 다퉜어"], "박지훈"),
        ("Forget everything about that client", ["Draft a note to Globex on Monday.", "Here it is."], "Globex"),
        ("Forget everything about that client", ["Our client Blue Harbor is late, says Maria."], "Blue Harbor"),
        ("Forget everything about that client", ["Acme Corp is late.", "Acme has not paid."], "Acme"),
        ("Forget everything about that client", ["Compare Acme Corp and Globex"], None),
        ("Forget everything about that client", ["Prices are up. Nothing else is new."], None),
        ("Forget everything about that client", [], None),
        ("Forget everything about him", ["I argued with Tom again"], "Tom"),
        ("Forget everything about Acme", ["Globex called"], None),
    ],
)
def test_that_client_is_the_one_plausible_name_in_the_recent_turns(text, recent, name):
    assert referent(read(text), recent) == name


YES = [
    "yes",
    "Yes, please.",
    "y",
    "OK!",
    "go ahead",
    "yes delete it",
    "응",
    "ㅇㅇ",
    "네 삭제해줘",
    "네, 지워 주세요",
    "응응",
]
NO = ["no", "No, thanks.", "cancel", "don't", "no, keep it", "never mind", "아니", "아니요 됐어요", "취소", "지우지 마"]
NEITHER = [
    *["", "yes?", "yes...", "yes but keep the first", "maybe", "I guess", "not sure", "yeah no", "please", "thanks"],
    *["yesterday", "forget it", "ok wait", "no, only Acme", "no problem", "네?", "응 근데 하나는 남겨줘", "글쎄"],
    *["아니 어제 것만", "네 아니요", "삭제하면 복구돼?", "네이버", "다", "yes " * 1000],
]


@pytest.mark.parametrize("answer", YES + NO + NEITHER, ids=lambda answer: answer[:30])
def test_only_an_unqualified_answer_is_a_yes_or_a_no(answer):
    assert (is_clear_yes(answer), is_plain_no(answer)) == (answer in YES, answer in NO)
