"""The Korean words for dates, and those around one. Spaces between them are optional, as they are in chat."""

from re import Match

from gieok.memory.language.periods import date_terms
from gieok.memory.language.periods.date_terms import Term
from gieok.memory.language.periods.grammar import Grammar, compiled
from gieok.memory.language.periods.numeric import YEAR
from gieok.memory.language.periods.period import Unit

_NATIVE = {"한": 1, "두": 2, "세": 3, "석": 3, "네": 4, "넉": 4, "다섯": 5, "여섯": 6, "일곱": 7, "여덟": 8, "아홉": 9}
_DAY_COUNTS = {"하루": 1, "이틀": 2, "사흘": 3, "나흘": 4, "닷새": 5, "엿새": 6, "이레": 7, "여드레": 8, "아흐레": 9}
_DAY_COUNTS |= {"열흘": 10, "보름": 15, "스무날": 20}
_NTH = {"첫": 1, "둘": 2, "두": 2, "셋": 3, "세": 3, "넷": 4, "네": 4, "다섯": 5, "마지막": -1}
_SEASONS = {"봄": 3, "여름": 6, "가을": 9, "겨울": 12}
_SHIFTS = {"지지난": -2, "저저번": -2, "지난": -1, "저번": -1, "직전": -1, "이번": 0, "요번": 0, "올": 0}
_SHIFTS |= {"다다음": 2, "다음": 1, "담": 1, "오는": 1, "다가오는": 1, "돌아오는": 1}
_UNITS: dict[str, Unit] = {"일": "day", "주일": "week", "주": "week", "개월": "month", "달": "month"}
_UNITS |= {"분기": "quarter", "반기": "half", "년": "year", "해": "year"}
_WORDS: dict[str, tuple[Unit, int]] = {
    "그끄저께|그끄제|그그저께|그그제": ("day", -3),
    "그저께|그제(?!서|야)|엊그제|엊그저께|그젯밤": ("day", -2),
    "어제|어저께|어재|어젯밤|엊저녁|간밤|지난 ?밤|작일": ("day", -1),
    "오늘(?!날|의집)|금일": ("day", 0),
    "내일 ?모레|낼 ?모레|모레": ("day", 2),
    "내일(?!배움)|명일": ("day", 1),
    "글피": ("day", 3),
    "전전 ?주": ("week", -2),
    "금주(?=에| 중| 초)": ("week", 0),
    "차주(?=에| )": ("week", 1),
    "전전 ?달": ("month", -2),
    "전월(?!세| ?대비)": ("month", -1),
    "이달|이 달|금월": ("month", 0),
    "내달(?![리려렸])": ("month", 1),
    "재재작년": ("year", -3),
    "재작년도?": ("year", -2),
    "작년도?|전년도": ("year", -1),
    "올해|금년도?|올 ?한 ?해|올(?= ?(?:초|\\d|[상하]반기))": ("year", 0),
    "내후년": ("year", 2),
    "내년도?": ("year", 1),
}
_HOLIDAYS = {
    "(?:크리스마스|성탄절?) ?이브": (12, 24),
    "크리스마스|성탄절": (12, 25),
    "신정|새해 ?첫 ?날": (1, 1),
    "[발밸]렌타인 ?데이": (2, 14),
    r"삼일절|3[.·]1절": (3, 1),
    "화이트 ?데이": (3, 14),
    "만우절": (4, 1),
    "식목일": (4, 5),
    "근로자의 ?날|노동절": (5, 1),
    "어린이 ?날": (5, 5),
    "어버이 ?날": (5, 8),
    "스승의 ?날": (5, 15),
    "현충일": (6, 6),
    "제헌절": (7, 17),
    "광복절": (8, 15),
    "개천절": (10, 3),
    "한글 ?날": (10, 9),
    "[할핼]러윈|할로윈": (10, 31),
    "빼빼로 ?데이": (11, 11),
}

_FIGURES = r"(?<![\d.,])"
_WORD = r"(?<![가-힣])"
# Where a word of one syllable ends: 주에 but not 주문, 달에 but not 달력.
_ENDS = (
    r"(?=[^가-힣]|$|[에엔의은는이가을를도만과와랑나쯤경중초말날때]|부터|까지|동안|하고|보다|내내|무렵|즈음|대화|얘기"
    r"|기록|[거건것꺼])"
)
_SINO = "(?:[이삼사오육칠팔구]?십[일이삼사오육칠팔구]?|[일이삼사오육칠팔구])"
_SHIFT = rf"(?:({'|'.join(_SHIFTS)}) ?)"
_AMOUNT = (
    rf"(?:(?P<count>{_FIGURES}\d{{1,4}}|{_WORD}{_SINO}(?= ?(?:주|개월|년)|일)|일(?=주일)|열?(?:{'|'.join(_NATIVE)})"
    rf"(?= ?[주달해])"
    rf"|열(?= ?달)) ?(?P<unit>{'|'.join(_UNITS)})(?P<half> ?반)?|(?P<days>{'|'.join(_DAY_COUNTS)})|반 ?년)"
)
_AGO = r" ?(?:쯤|정도|가량)? ?전(?!체|부|화|략|망|자|쟁|문|용|국|세|시|공)"


def _ending_in(final: int, but: str = "") -> str:
    """A character class of the syllables with that final consonant."""
    return "[" + "".join(s for code in range(0xAC00 + final, 0xD7A4, 28) if (s := chr(code)) not in but) + "]"


_PAST_SYLLABLE = _ending_in(20, but="있겠")
_WILL_SYLLABLE = _ending_in(8)

KOREAN = Grammar(
    script="[가-힣]",
    joins=r"[의에]? ?",
    through=r" ?(?:부터|에서|에서부터) ?",
    also=r"(?:이?랑|[과와]|하고|이?나|,| 및| 또는| 아니면| 그리고) ?",
    before_date=r"(?P<habit>매년|매해|해마다|매달|매월|매주|격주|평소|보통|주로|항상) ?$",
    after_date=(
        r"(?: ?(?:아침|점심|저녁|밤|새벽|오전|오후|낮)(?![가-힣])| ?(?:아침|점심|저녁|밤|새벽|오전|오후|낮)(?=에))?"
        r"(?: ?(?P<since>(?:부터|이후|이래)(?:로|부터)?(?: ?(?:지금|현재|여태|이제)까지)?)|(?P<until>까지)"
        r"| ?(?P<before>이전|보다 ?전|전(?=에|까지|의| ))(?:까지)?|(?P<habit>마다|이?면(?![가-힣]))"
        r"| ?(?:쯤|경|즈음|무렵|동안|사이|중|때|내내|날)(?=[에의은는 ]|$))?"
        r"(?:(?:에서|에는|에도|에|엔|의|은|는|이랑|이|가|을|를|도|만)(?![가-힣]))?"
    ),
    past=(
        rf"{_PAST_SYLLABLE}|던|더라|(?:[가-힣]한|[어해려]준|(?<![가-힣])[준한본쓴간온산짠뺀]|[먹받적찍읽잡들찾]은"
        r"|나눈|물어본|보낸|만든|시킨|고친|세운|다녀온|만난|올린|고른|배운|빌린)(?= |거|것|게)"
    ),
    future=(
        rf"(?![줄실]){_WILL_SYLLABLE} ?(?:거[야예다니든라]|것|까(?!지)|게(?=요|[^가-힣]|$)|래(?=요|[^가-힣]|$)|예정"
        rf"|계획|생각)"
        rf"|예정|[가-힣]야 ?(?:해|돼|하|합|지|겠|함|할)"
        r"|려고|기로|예약[해했]|잡아 ?줘|잡[았혔]|미[뤄뤘]|연기|[간온한난는]다고|계획|가능|하자|가자|싶|겠"
    ),
    present=(
        r"어때|뭐야|뭐지|며칠|무슨 요일|날씨|추천해|좋아|좋다|좋네|이야|이에요|예요|입니다|있어|있나|하네|하다|피곤"
        r"|먹지|하지|먹을"
    ),
    talk="대화|기록|얘기|이야기|메모|기억|상담|회의록|내용|요약|다시",
    wording=(
        "영어로|악보|이?라는 (?:시|노래|소설|영화|책|단어|말)|뜻이|무슨 뜻|표현|맞춤법|띄어쓰기|속담|가사|유래|번역해"
    ),
    timeless="매[년달월주일]|마다|항상|보통|주로|태어|생일|생신|기념일|결혼했|어릴|어렸|곤 했",
    idioms=(
        "어제 ?오늘의? ?(?:일|문제|얘기|이야기)[이은가는도]? ?아[니닌닙냐]|오늘 ?내일 ?[하한해]|엊그제 ?같|어제 ?"
        "(?:일 ?)?(?:같|처럼)"
        "|(?:올해|내년|작년) ?초[1-6](?![0-9월일])"
        "|어제의 (?:적|동지)|내일의 (?:해|태양)|내일은 내일의|오늘의 (?:집|운세)|[오5]월의 (?:신부|종|청춘)"
        "|[8팔]월의 크리스마스"
        r"|\d{1,4}(?:년|월|일)이라는|(?:어제|오늘)이?라는|\d분기 ?(?:연속|째|만에)|\d{1,2}월의 어느"
        "|13월의|봄날|불타는 금요일|13일의 금요일|[저이]번 ?주문|지난 ?주문"
    ),
)

rule = KOREAN.rule


def _number(word: str) -> int:
    if word.isdigit():
        return int(word)
    if word.startswith("열") or word in _NATIVE:
        return 10 * word.startswith("열") + _NATIVE.get(word.removeprefix("열"), 0)
    tens, ten, ones = word.rpartition("십")
    digits = {digit: n for n, digit in enumerate("일이삼사오육칠팔구", 1)}
    return (10 * digits.get(tens, 1) if ten else 0) + digits.get(ones, 0)


def _amount(match: Match[str]) -> tuple[int, Unit]:
    if match["days"]:
        return _DAY_COUNTS[match["days"]], "day"
    if not match["count"]:
        return 6, "month"
    count, unit = _number(match["count"]), _UNITS[match["unit"]]
    if match["half"] and unit in ("year", "month"):
        return (count * 12 + 6, "month") if unit == "year" else (count * 30 + 15, "day")
    return count, unit


def _precedes(match: Match[str], pattern: str) -> bool:
    return compiled(pattern).match(match.string, match.end()) is not None


@rule("|".join(f"({words})" for words in _WORDS))
def _word(match: Match[str]) -> Term:
    return date_terms.relative(*list(_WORDS.values())[(match.lastindex or 1) - 1])


@rule(
    rf"(?!올){_SHIFT}(주(?!말|문|제|식|소|택|차|가 |의 ?사항)|달(?!력|러|리|걀)|분기|반기|해"
    rf"(?:{_ENDS}|(?=[봄여가겨상하])))"
)
def _named_unit(match: Match[str]) -> Term:
    return date_terms.relative(_UNITS[match[2]], _SHIFTS[match[1]])


@rule(r"(작년|지난 ?해|지난 ?달|지난 ?주|1년 ?전|일 ?년 ?전) ?(?:(이맘 ?때)|오늘)")
def _same_day(match: Match[str]) -> Term:
    unit: Unit = "month" if "달" in match[1] else "week" if "주" in match[1] else "year"
    return date_terms.relative("month", -12) if match[2] and unit == "year" else date_terms.same_day(unit, -1)


@rule(rf"{_AMOUNT}(?:(?P<ago>{_AGO})| ?(?:쯤|정도)? ?(?:뒤|후(?![기보반원]))|(?P<wait> 있다가))")
def _ago(match: Match[str]) -> Term:
    count, unit = _amount(match)
    if unit == "year" and count > 1900:
        return date_terms.year(count)
    if match["ago"]:
        return date_terms.distance(-count, unit)
    return date_terms.only_in_future(date_terms.distance(count, unit))


@rule(rf"(?:며칠|몇 ?(주|달|개월|년)){_AGO}")
def _some_ago(match: Match[str]) -> Term:
    return date_terms.between_ago(2, 6, _UNITS[match[1] or "일"])


@rule(rf"{_FIGURES}(\d\d?) ?[~,-] ?(\d\d?) ?(일|주일?|달|개월|년){_AGO}")
@rule(rf"(?:(한)(두)|(두)(세)) ?(주|달|해){_AGO}")
def _either_ago(match: Match[str]) -> Term:
    least, most, unit = filter(None, match.groups())
    return date_terms.between_ago(_number(least), _number(most), _UNITS[unit])


@rule(rf"(?:최근|지난|요|근|과거) ?{_AMOUNT}(?!{_AGO})(?: ?(?:간|동안|사이|새|치))?")
def _trailing(match: Match[str]) -> Term:
    count, unit = _amount(match)
    if unit == "year" and count > 1900:
        return date_terms.year(count)
    if (
        match[0].startswith("지난")
        and match[0].endswith("일")
        and match["unit"] == "일"
        and _precedes(match, "에|날| |$")
    ):
        return date_terms.shifted(date_terms.day_of_month(count), -1)  # 지난 15일에 is a date, 지난 15일간 a stretch
    return date_terms.trailing(count, unit)


@rule(r"(?:최근|지난|요) ?(?:며칠|몇 ?(주|달|개월|년))(?: ?(?:간|동안|사이|새))?")
def _trailing_some(match: Match[str]) -> Term:
    return date_terms.vague(date_terms.trailing(5, _UNITS[match[1] or "일"]))


@rule(r"(?:최근|지난) ?(\d{1,3}) ?시간")
def _trailing_hours(match: Match[str]) -> Term:
    return date_terms.trailing((int(match[1]) + 23) // 24 + 1, "day")


@rule(rf"(?:그 ?)?(?:(전)|다음) ?(날|주|달){_ENDS}")
def _offset(match: Match[str]) -> Term:
    return date_terms.offset(-1 if match[1] else 1, _UNITS.get(match[2], "day"))


@rule(
    rf"{_FIGURES}({YEAR}|[12]\d(?=년 ?(?:\d\d? ?(?:월|분기)|[상하]반기|도|초|말|봄|여름|가을|겨울|에 )))년도?"
    rf"(?!생|형|식|대[^화]|산| ?(?:동안|간|째))"
)
@rule(rf"{_FIGURES}({YEAR})(?= ?[~-] ?{YEAR}년)")
def _year(match: Match[str]) -> Term:
    return date_terms.year(int(match[1]) + (2000 if len(match[1]) == 2 else 0))


@rule(rf"{_SHIFT}?{_FIGURES}(\d\d?)(?: ?월(?!급|세|드|호|요)(?: ?한? ?달)?|(?= ?[~,-] ?\d\d?월))")
@rule(rf"{_SHIFT}?{_WORD}(십[일이]|[일이삼사오칠팔구]|유|시)월(?: ?달)?{_ENDS}")
def _month(match: Match[str]) -> Term:
    number = {"유": 6, "시": 10}.get(match[2]) or _number(match[2])
    # 이월 is more often "carried over" than February.
    doubtful = match[2] in ("이", "일") and not (match[1] or _precedes(match, "에|부터"))
    return date_terms.weak(date_terms.shifted(date_terms.month(number), _SHIFTS.get(match[1])), doubtful)


@rule(
    rf"{_FIGURES}(\d\d?)(?: ?일(?! ?(?:동안|간|째|차|치|만에|정도|이내|내에|안에|연속|분|권|걸|\d+[식회])|요일)자?|"
    rf"(?= ?[~-] ?\d\d?일))"
)
@rule(rf"(?<=월 )({_SINO}) ?일")
def _day(match: Match[str]) -> Term:
    after_nights = match.string[max(0, match.start() - 2) : match.start()].strip().endswith("박")
    cued = not after_nights and _precedes(match, r"에(?! ?(?:한|두|\d+) ?[번회])| ?날|부터")
    return date_terms.weak(date_terms.day_of_month(_number(match[1])), not cued)


@rule(r"(첫 ?날)|말일|마지막 ?날")
def _edge_of_month(match: Match[str]) -> Term:
    return date_terms.weak(date_terms.day_of_month(1 if match[1] else -1))


@rule(rf"{_SHIFT}?(?:([월화수목금토일])(?:요일|욜)|(주말)(?!농장|부부| ?드라마)|주중|평일)")
def _weekday(match: Match[str]) -> Term:
    if match[2]:
        return date_terms.shifted(date_terms.weekday("월화수목금토일".index(match[2])), _SHIFTS.get(match[1]))
    term = date_terms.shifted(date_terms.weekday(5, 2) if match[3] else date_terms.weekday(0, 5), _SHIFTS.get(match[1]))
    return date_terms.weak(term, not (match[1] or match[3]))


@rule(
    rf"(?:({'|'.join(_NTH)}) ?(?:번? ?째)?|{_FIGURES}([1-5]) ?(?:번?째|(?=주 ?[차째]))) ?"
    rf"(?:주(?!말)(?: ?[차째])?|(?=주말|[월화수목금토일]요일))"
)
def _nth_week(match: Match[str]) -> Term:
    return date_terms.weak(date_terms.nth_week(_NTH[match[1]] if match[1] else int(match[2])))


@rule(rf"{_SHIFT}?(?:{_FIGURES}([1-4]) ?(?:/4 ?|사)?분기|([상하])반기)")
def _quarter_or_half(match: Match[str]) -> Term:
    term = date_terms.season(int(match[2]) * 3 - 2) if match[2] else date_terms.season(1 if match[3] == "상" else 7, 6)
    return date_terms.shifted(term, _SHIFTS.get(match[1]))


@rule(rf"{_SHIFT}?([초늦한])?({'|'.join(_SEASONS)})철?(?:{_ENDS}|(?=방학|휴가))")
def _season(match: Match[str]) -> tuple[Term, ...]:
    term = date_terms.shifted(date_terms.season(_SEASONS[match[3]]), _SHIFTS.get(match[1]))
    term = date_terms.weak(term, not (match[1] or _precedes(match, "에|엔|쯤|부터| ?동안| ?때")))
    return (term, date_terms.part("초한늦".index(match[2]))) if match[2] else (term,)


@rule(rf"(?:(초순|초반|상순|초)|(중순|중반)|하순|후반|말){_ENDS}(?!을|도 안|이 ?[야돼])")
def _part(match: Match[str]) -> Term:
    return date_terms.part(0 if match[1] else 1 if match[2] else 2)


@rule(rf"{_SHIFT}?([연월])(?:(초)|말){_ENDS}(?! ?정산)")
def _edge(match: Match[str]) -> Term:
    return date_terms.shifted(
        date_terms.edge_of("year" if match[2] == "연" else "month", bool(match[3])), _SHIFTS.get(match[1])
    )


@rule(rf"{_SHIFT}?(?:{'|'.join(f'({name})' for name in _HOLIDAYS)})")
def _holiday(match: Match[str]) -> Term:
    month, day = next(when for group, when in enumerate(_HOLIDAYS.values(), 2) if match[group])
    cued = match[1] or _precedes(match, " ?(?:에|엔|때|날|쯤|부터|까지|당일|이후|이전|무렵|즈음)")
    return date_terms.weak(date_terms.shifted(date_terms.holiday(month, day), _SHIFTS.get(match[1])), not cued)
