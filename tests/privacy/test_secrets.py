import hashlib
import random
import re
import subprocess
import sys
import uuid

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from presidio_analyzer import PatternRecognizer

from gieok.memory.privacy.detector import Detector, remove_secrets
from gieok.memory.privacy.spans import MARKERS

DETECTOR = Detector()
# Keys are assembled here so that no scanner takes this file for a leak.
RANDOM = "q7Lm2Xv9Rt4Bn8Kd1Zs6Wp3Hc5Jf0GyA"

SECRETS = {
    "CARD": [
        "카드는 «4111-1111-1111-1111»이야",
        "«4111 1111 1111 1111» 12/27",
        "«４１１１１１１１１１１１１１１１»로 결제해",
        "use «378282246310005» or «3782 822463 10005»",
        "카드번호 «1234-5678-9012-3456»",
        "«5500 0000 0000 0004» is my card",
        '{"card_number": "«4111111111111111»"}',
        "my visa ends soon: «4111\u200b1111\u200b1111\u200b1111»",
    ],
    "RRN": [
        "«900315-1234568»입니다",
        "주민번호는 «210315-3234567»이야",
        "주민등록번호: «9003151234560»",
        "민번 «900315 - 1234560»",
        "주민번호 뒷자리는 «1234560»",
        "임차인 김민수(«900315-1234560»)",
        "본인인증 하려는데 «920415-2345678»",
        "실명 확인용으로 «9204152345678» 보낼게",
        "«920415-2345678»로 본인 확인이 안 돼",
        "for the identity check use «920415-2345678»",
        "my RRN is «900315 1234560»",
    ],
    "FRN": ["외국인등록번호 «900315-5234560»"],
    "ACCOUNT": [
        "계좌번호는 «110-234-567890»이야",
        "국민 «123456-04-123456»으로 보내줘",
        "카뱅 «3333012345678»",
        "«110-234-567890» 신한은행",
        "KB국민은행 «12345604123456» 입금",
        "우리은행 «1002 345 678901»",
        "my account number is «12345678», routing «021000021»",
        "bank account: «000123456789»",
    ],
    "IBAN": [
        "send it to «DE89 3704 0044 0532 0130 00» by then",
        "«GB82WEST12345698765432»로",
        "iban «de89370400440532013001»",
    ],
    "SSN": [
        "my ssn is «512-44-1234»",
        "my SSN's «512 44 1234»",
        "Social Security number: «512441234»",
        "내SSN은 «512-44-1234»야",
    ],
    "PASSPORT": ["여권번호 «M12345678»이야", "여권은 «M123A4567»", "passport no. «123456789»"],
    "LICENCE": [
        "운전면허 «11-22-123456-78»",
        "면허번호는 «서울 22-123456-78»",
        "driver's license number is «D1234567»",
    ],
    "PASSWORD": [
        "私のパスワードは«Sakura2024!»です",
        "Wi-Fiのパスワード：«ｔａｎｕｋｉ７７»",
        "パスワードは「«hanamizuki»」だよ",
        "暗証番号は«4821»です",
        "我的密码是«Lantern#88»，别告诉别人",
        "wifi密碼«abc12345»",
        "密码改成了«Tiger_2026x»",
        "密码是«sunflower»。",
        "mi contraseña es «Niño2024!»",
        "La contraseña del correo es «girasol77».",
        "mi clave es «t0rtuga#»",
        "Mein Passwort ist «Grün3Wiese!»",
        "das WLAN-Kennwort lautet «Sonnenblume».",
        "Passwort für den Router: «fritz4711»",
        '{"dbPassword": "«correct horse»", "user": {"비밀번호": ["«하늘바다»"]}}',
        "kwargs {'name': 'password', 'value': '«plain words»'}",
        "my password is «hunter2».",
        "my password is «sunshine»",
        "the wifi password for the office is «Tr0ub4dor&3», thanks",
        "I changed my password to «n3w-Pass!»",
        "«hunter22» is my password",
        'password = "«correct horse»"',
        "my passphrase is «correct horse battery staple»",
        "DB_PASSWORD=«s3cr3t_x»",
        "**Password:** «abc123!»",
        "비밀번호는 «qwer1234!»야",
        "비번 «0428»",
        "현관 비번은 «1234*»이고",
        "비밀번호를 «사랑해1004»로 바꿨어",
        "id: mina pw: «mina!234»",
        "my pin is «4821», cvv «123»",
        "postgres://app:«p4ss»@db.example.com/app",
    ],
    "API_KEY": [
        f"키는 «sk-proj-{RANDOM}»야",
        f"OPENAI_API_KEY=«sk-{RANDOM}»",
        f"«ghp_{RANDOM}abcd» and «AKIA{RANDOM[:16].upper()}».",
        f"Authorization: Bearer «eyJ{RANDOM}.eyJ{RANDOM}.{RANDOM}»",
        f"my openai key is «{RANDOM}»",
        "aws_secret_access_key = «kRwpqzXUtnFEMI/K7MDENG/bPxRfiCYzzQwpRTkk»",
        f"my api key is «{RANDOM}».",
        f"API 키는 «{RANDOM}»이야",
        f"«-----BEGIN RSA PRIVATE {'KEY'}-----\n{RANDOM}\n\n{RANDOM}==\n-----END RSA PRIVATE KEY-----» is it",
    ],
}
NO_SECRETS = [
    '{"auth": "https://example.com/oauth2/start", "credentials": "/etc/app/key1.json", "jwt": "^10.12.1"}',
    "パスワードは8文字以上にしてください。パスワードをresetしたい。パスワードは1Passwordで管理",
    "密码是8-16位，密码是2023年设置的，密码学是AES256的基础，密码是什么",
    "La contraseña es incorrecta. La clave es 2024. Mi clave es practicar. Contraseña: obligatoria",
    "Mein Passwort ist abgelaufen. Das Passwort ist 12-stellig. Das Passwort war 2023 noch gültig.",
    "본인인증 문자가 01012345678로 안 와. 본인인증 주문번호 920415-2345678",
    '{"max_tokens": 500, "nextPageToken": "CiAKGjBpNDd2Nmp2", "orderId": 4111111111111111, "token": "ETH"}',
    '{"password": {"type": "string"}, "pwd": "/home/app", "pin": 13, "secret_name": "billing"}',
    "계좌 잔액은 1234567890원이고 어제 입금 1500000000",
    "계좌로 2026-03-15에 350,000원 이체했어",
    "신한은행 12000 13500 14200, 국민은행 2023 2024 2025",
    "입금 문의는 010-2345-6789 또는 은행 02-3456-7890",
    "카드 매출 4120 4380 4655 4910",
    "| 카드 | 4500 | 3200 | 2800 | 1900 |",
    "카드 결제 주문번호 2026031512345678",
    "법인등록번호 110111-1234569, 바코드 8801011234564",
    "임대인 한빛상사(110111-1234567)",
    "외국인 순매수 1234567890123원",
    "여권 만료일은 20310315, 운전면허 2015-2025",
    "AWS account 123456789012 has 12345678 objects",
    "my savings 1500000 and checking 250000",
    "order number 4111111111111111",
    "I forgot my password again. The password is wrong. My password is too short.",
    "Use a **password manager**: the password must be 12 characters. Password: required",
    "비밀번호는 8자리 이상, 비밀번호를 90일마다 바꿔. 암호화폐 1234 비번이야",
    "비밀번호는 bcrypt로 해시하고 암호는 AES-256으로",
    'password = os.environ["DB_PASSWORD"]; login(user, password=password)',
    "password: str = Field(min_length=8)\nAdminPassword: !Ref Admin\nPASSWORD=${DB_PASSWORD}",
    "pwd: /home/mina/src, pin 13 to ground, pin numpy to 2.4",
    "api_key=YOUR_API_KEY_HERE, sk-learn-is-a-fine-library, hf_hub_download_to_cache",
    "my cache key is 8f14e45fceea167a5a36, secret: db-creds-2026",
    "next_page_token=CiAKGjBpNDd2Nmp2Zml2 token = tokenizer.encode2",
    "https://example.com:8080/a@b and postgres://user:password@localhost/db",
]


def unmarked(marked):
    return re.sub("[«»]", "", marked)


@pytest.mark.parametrize(("kind", "marked"), [(kind, case) for kind, cases in SECRETS.items() for case in cases])
def test_a_secret_becomes_its_marker(kind, marked):
    scrubbed = remove_secrets(unmarked(marked), DETECTOR)
    assert scrubbed.text == re.sub("«[^»]*»", MARKERS[kind], marked)
    assert scrubbed.dropped == (kind,) * marked.count("«")


@pytest.mark.parametrize("text", NO_SECRETS)
def test_what_only_resembles_a_secret_survives(text):
    assert remove_secrets(text, DETECTOR).text == text


def test_ids_hashes_and_timestamps_survive_even_beside_a_context_word():
    chance = random.Random(0)
    for _ in range(1500):
        identity = uuid.UUID(int=chance.getrandbits(128))
        stamp = chance.randrange(1_500_000_000_000, 1_900_000_000_000)
        digest = hashlib.sha256(identity.bytes).hexdigest()
        text = f"card run-{identity} {identity.hex} {digest} at {stamp} {stamp}123 {chance.random()} call_{digest[:24]}"
        assert remove_secrets(text, DETECTOR).text == text


def test_a_secret_deep_in_a_long_document_is_removed():
    filler = "Sales rose 4% to 1,250,000 on 2026-03-14. " * 20_000
    assert remove_secrets(f"{filler}ssn 512-44-1234 {filler}", DETECTOR).text == f"{filler}ssn [SSN removed] {filler}"


def test_ordinary_text_loads_nothing_heavy():
    program = """
import sys
from gieok.memory.privacy.detector import Detector, remove_secrets
text = "Call 010-2345-6789 at 10:30 about my password manager. 550e8400-e29b-41d4-a716-446655440000"
assert remove_secrets(text, Detector()).dropped == ()
assert remove_secrets("카드로 2026-03-14에 1,250,000원, 계좌에서 350000원", Detector()).dropped == ()
print(*{"presidio_analyzer", "spacy", "kiwipiepy", "ctranslate2"} & set(sys.modules))
"""
    assert subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=True).stdout == "\n"


CASES = [unmarked(case) for cases in SECRETS.values() for case in cases] + NO_SECRETS
WORDS = sorted({word for case in CASES for word in case.split(" ")} | set(MARKERS.values()))
MIXTURES = st.lists(
    st.tuples(st.sampled_from(CASES) | st.sampled_from(WORDS), st.sampled_from(["", " ", "\n"])), max_size=6
).map(lambda pairs: "".join(map("".join, pairs)))
# A recogniser of secrets that the sieve does not know turns the sieve off.
UNSIEVED = Detector([PatternRecognizer("SECRET", deny_list=["never-in-these-texts"])])


@settings(derandomize=True, max_examples=200, deadline=None)
@given(MIXTURES)
def test_the_sieve_lets_through_all_that_the_recognisers_find(text):
    assert DETECTOR.secrets(text) == UNSIEVED.secrets(text)


@settings(derandomize=True, max_examples=150, deadline=None)
@given(MIXTURES)
def test_removing_twice_changes_nothing_and_leaves_markers_whole(text):
    once = remove_secrets(text, DETECTOR)
    assert remove_secrets(once.text, DETECTOR).dropped == ()
    assert once.text.count(" removed]") == text.count(" removed]") + len(once.dropped)
