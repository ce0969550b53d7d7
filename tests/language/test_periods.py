from datetime import UTC, date, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gieok.memory.language.periods import Period, read_period, resolve_dates, without_period

NOW = datetime(2026, 3, 4, 0, 30, tzinfo=ZoneInfo("Asia/Seoul"))  # a Wednesday; still Tuesday in UTC

NAMED = {
    "2026-03-04": ["오늘 무슨 얘기 했지", "what did I say earlier today", "오늘 대화", "today"],
    "2026-03-03": ["어젯밤에 말한 책", "어제뭐했지", "late last night", "하루 전에", "yesterdays chat", "on Tuesday"],
    "2026-03-02": ["그저께", "two days ago", "월요일에 말한 것", "this Monday we spoke", "on the 2nd", "２일 전"],
    "2026-03-01": ["사흘 전", "삼일 전에", "삼일절에 뭐 했지", "the first day of March", "이번 달 1일"],
    "2026-02-26": ["엿새 전 사진 좀 보여줄래", "6일 전에 고른 책 다시 볼까"],
    "2026-02-27": ["last Friday", "지난 금요일", "저번주금욜", "Friday last week", "the last Friday of February"],
    "2026-02-28": ["지난달 말일", "the last day of last month", "2월 마지막 날", "on 2/28", "2/28에 한 말"],
    "2026-02-17": ["보름 전", "fifteen days ago", "지난 17일에 한 말", "February seventeenth", "17 Feb", "20260217"],
    "2026-02-11": ["twenty-one days ago", "2월 둘째 주 수요일", "3주 전 수요일", "Wednesday three weeks ago"],
    "2025-12-24": ["크리스마스 전날", "on Christmas Eve", "the day before Christmas", "크리스마스 하루 전에"],
    "2025-03-04": ["작년 오늘", "a year ago today", "this day last year"],
    "2024-02-29": ["2월 29일에 한 말", "on 29 February"],
    "2023-06-03": [
        *["3 June, 2023", "June 3rd, 2023", "the 3rd of June 2023", "Saturday, June 3, 2023", "2023-06-03T10:00"],
        *["2023. 6. 3.", "2023/6/3", "6/3/2023", "3.6.2023", "23년 6월 3일", "2023년6월3일에", "Jun. 3 2023"],
    ],
    "2023-06-02": ["the Friday before 9 June 2023", "two days after May 31, 2023"],
    "2026-02-23 2026-03-01": ["last week", "지난 주에", "저번주", "last weeks list", "the previous week"],
    "2026-02-16 2026-02-22": ["지지난 주", "two weeks ago", "2주 전에", "the week before last", "the week of Feb 18"],
    "2026-02-28 2026-03-01": ["지난 주말", "over the weekend", "주말에 뭐 했다고 했지", "this past weekend"],
    "2026-02-21 2026-02-22": ["지지난 주말", "the weekend before last", "two weekends ago"],
    "2026-03-02 2026-03-08": ["이번 주에 한 얘기", "what did we cover this week"],
    "2026-02-26 2026-03-04": ["최근 일주일", "지난 7일간", "in the last 7 days", "the past week", "최근 1주일 동안"],
    "2026-02-01 2026-02-28": ["지난달", "한 달 전에", "a month ago", "2월달에", "in Feb", "2026-02", "이월에 한 말"],
    "2026-02-01 2026-02-10": ["지난달 초", "early February", "2월 초순에", "the beginning of last month"],
    "2026-02-11 2026-02-20": ["2월 중순", "mid-February", "the middle of February"],
    "2026-02-21 2026-02-28": ["지난달 말에", "2월말", "late Feb", "at the end of last month"],
    "2026-02-01 2026-02-07": ["2월 첫째 주", "지난달 첫주", "2월 1주차", "the first week of February"],
    "2026-02-22 2026-02-28": ["2월 마지막 주", "the last week of February"],
    "2025-05-01 2025-05-31": ["in May", "last May", "May 2025", "May of last year", "오월에", "작년5월", "지난 5월"],
    "2025-10-01 2025-10-31": ["시월에 한 얘기", "다섯 달 전", "5개월 전", "October's notes", "Oct '25"],
    "2025-10-01 2025-12-31": ["작년 4분기", "지난 분기", "Q4 2025", "the last quarter of 2025", "작년 말", "late 2025"],
    "2025-04-01 2025-06-30": ["my Q2 notes from last year", "the second quarter of last year", "2025 Q2"],
    "2025-07-01 2025-12-31": ["지난해 하반기", "H2 2025", "the second half of last year"],
    "2025-06-01 2025-08-31": ["지난여름", "작년 여름에", "last summer", "in the summer of 2025", "summer 2025"],
    "2024-01-01 2024-12-31": ["재작년", "2년 전에", "in 2024", "2024년도", "the year before last"],
    "2026-02-03 2026-02-05": ["2월 3일부터 5일까지", "2월 3~5일", "Feb 3-5", "3 to 5 February", "between Feb 3 and 5"],
    "2025-11-01 2026-02-28": ["작년 11월부터 2월까지", "from November to February", "November to February 2026"],
    "2023-03-01 2023-05-31": ["March to May 2023", "2023년 3~5월", "between March and May of 2023", "2023년 봄"],
    "2026-03-02 2026-03-03": ["어제랑 그저께", "on Monday or Tuesday", "월요일부터 화요일까지"],
    "2026-01-01 2026-03-04": ["since January", "1월부터 한 얘기", "1월 이후", "올해 초부터 지금까지"],
    "1900-01-01 2025-12-31": ["before 2026", "올해 이전 기록", "작년까지 한 얘기"],
    "2025-06-02 2025-06-08": ["the week before 9 June"],
    "2026-02-23 2026-03-04": ["지난주부터 오늘까지", "since last week"],
}


@pytest.mark.parametrize(("text", "days"), [(text, days) for days, texts in NAMED.items() for text in texts])
def test_a_question_names_its_period(text, days):
    ends = [date.fromisoformat(day) for day in days.split()]
    assert read_period(text, NOW) == Period(ends[0], ends[-1])


@pytest.mark.parametrize(
    "text",
    [
        *["What did May say about it?", "It may rain", "April's recipe", "a long march", "Ask June", "an august body"],
        *["잔액이 이월됐어", "2박 3일 일정", "3일 동안 아팠어", "it took 3 days", "3일에 한 번 먹어", "6월호 기사"],
        *["GTX 1080 or 2060", "Windows 2000", "1995년생", "2020년형 차", "Python 3.11.4", "1/2 cup", "Audi Q3"],
        *["내일 뭐 하지", "next week", "I'm going to Rome in May", "5월에 여행 갈 거야", "오늘 날씨 어때", "in 3 days"],
        *["every Monday", "매주 금요일", "주말마다", "요즘", "recently", "지난 주문 내역", "지난번에 말한 것"],
        *["Who sang Yesterday?", "I wasn't born yesterday", "엊그제 같아", "Spring Boot", "Black Friday deals"],
        *["3일 전에 예약해야 해?", "출발 2일 전까지 취소 가능해?", "3분기 연속 적자", "1984년이라는 소설"],
        *["the last year of college", "the March on Washington", "how many days in February"],
        *["31 February", "2월 31일", "2026-13-45", "99999년", "in 99999", "999999 days ago", "9999년 전", ""],
    ],
)
def test_look_alikes_name_no_period(text):
    assert read_period(text, NOW) is None


def test_the_time_of_the_talk_wins_over_the_time_talked_about():
    assert read_period("the January trip I mentioned yesterday", NOW) == Period(date(2026, 3, 3), date(2026, 3, 3))


def test_last_years_winter_is_never_the_one_under_way():
    assert read_period("작년 겨울에 갔던 곳", NOW.replace(month=1)) == Period(date(2024, 12, 1), date(2025, 2, 28))


def test_bounds_follow_the_clocks_going_forward():
    start, end = Period(date(2026, 3, 8), date(2026, 3, 8)).bounds(ZoneInfo("America/New_York"))
    assert start == datetime(2026, 3, 8, 5, tzinfo=UTC)
    assert end.astimezone(UTC) - start.astimezone(UTC) == timedelta(hours=23)


@pytest.mark.parametrize(
    ("text", "rest"),
    [
        ("지난달에 말한 식단", "말한 식단"),
        ("어제 저녁에 간 식당", "간 식당"),
        ("2월 3일부터 5일까지 한 일", "한 일"),
        ("지난주 은행 얘기", "은행 얘기"),
        ("What did I cook in May 2023?", "What did I cook?"),
        ("last month's budget", "budget"),
        ("my Q2 notes from last year", "my notes"),
        ("What did May say?", "What did May say?"),
    ],
)
def test_the_words_of_the_period_are_taken_out(text, rest):
    assert without_period(text, NOW) == rest


@pytest.mark.parametrize(
    ("text", "resolved"),
    [
        ("다음 주 금요일에 이사해", "다음 주 금요일(2026-03-13)에 이사해"),
        ("I moved last month", "I moved last month (2026-02)"),
        ("작년에 입사했고 내년에 휴직해", "작년(2025)에 입사했고 내년(2027)에 휴직해"),
        ("The exam is next week.", "The exam is next week (2026-03-09~2026-03-15)."),
        ("I fly the day after tomorrow", "I fly the day after tomorrow (2026-03-06)"),
        ("I start in two days", "I start in two days (2026-03-06)"),
        ("사흘 뒤에 출국해", "사흘 뒤(2026-03-07)에 출국해"),
        ("I'll resign on Friday", "I'll resign on Friday (2026-03-06)"),
        ("I resigned on Friday", "I resigned on Friday (2026-02-27)"),
        ("5월에 이사할 거야", "5월(2026-05)에 이사할 거야"),
        ("내일부터 금요일까지 휴가야", "내일부터 금요일(2026-03-05~2026-03-06)까지 휴가야"),
    ],
)
def test_a_kept_memory_gets_absolute_dates_once(text, resolved):
    assert resolve_dates(text, NOW) == resolved
    assert resolve_dates(resolved, NOW + timedelta(days=40)) == resolved


@pytest.mark.parametrize(
    "text",
    [
        *["I swim every Monday", "요즘 바빠", "며칠 전에 다쳤어", "내 생일은 5월 3일이야", "I was born in June"],
        *["A사 결산은 3월", "I joined in May 2020", "I wrote it in two days", "I booked a table for Friday"],
        *["금요일에 만나기로 했어", "I usually ran on Sunday", "보고서는 마감 이틀 전에 보내줘"],
    ],
)
def test_habits_and_doubtful_dates_stay_as_they_are(text):
    assert resolve_dates(text, NOW) == text


WORDS = (
    "last|next|the|of|in|to|and|since|before|after|week|day|May|March|Friday|weekend|early|first|31|3|2023|9999|0"
    "|days ago|years ago|yesterday|did|will|Christmas|Q1|winter|작년|지난|다음|주|3월|31일|0월|부터|까지|전|말|첫째 주"
    "|금요일|어제|이틀 뒤|겨울|했어|-|~|.|,|2026-02-30"
)
PIECES = st.tuples(st.sampled_from(WORDS.split("|")), st.sampled_from([" ", " ", ""])).map("".join)


@settings(derandomize=True, max_examples=500, deadline=None)
@given(st.lists(PIECES, max_size=8).map("".join))
def test_any_jumble_gives_a_begun_period_or_none_and_resolves_once(text):
    period = read_period(text, NOW)
    assert period is None or period.first <= min(period.last, NOW.date())
    assert (without_period(text, NOW) == text) == (period is None)
    resolved = resolve_dates(text, NOW)
    assert resolve_dates(resolved, NOW) == resolved
