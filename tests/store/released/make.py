"""Makes `database.sql`, a lived-in store of release 0.1.0, and `seen.json`, what that release showed of it.

Run it in an empty folder, with the Python of a checkout of commit e1131ea and with that checkout on the path:

    PYTHONPATH=CHECKOUT CHECKOUT/.venv/bin/python make.py FOLDER_FOR_THE_TWO_FILES
"""

import dataclasses
import io
import json
import os
import re
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from gieok import Memory, Turn, build_graph
from tests.support.model import Call, ScriptedModel, candidate, judging, keeping
from tests.support.world import Chat, Clock

USERS = ("mina", "준호")


def seen(user):
    """All that the public API shows of a user, as JSON data. Looking changes nothing."""
    sessions, memories = user.sessions(), user.memories(history=True)
    messages = [message for session in sessions for message in user.transcript(session.id)]
    user.export(file := io.BytesIO())
    shown = {
        "sessions": sessions,
        "accounts": {item.id: user.why(item.id) for item in (*memories, *messages)},
        "documents": [user.show(document.id) for document in user.documents()],
        "topics": user.topics(),
        "attention": user.attention(),
        "words": user.words(),
        "masked": user.mask("Bluefinch: 010-9876-5432, 010-2345-6789, mina@example.com").text,
        "disclosures": user.disclosures(),
        "erasures": user.erasures(),
        "export": [json.loads(line) for line in file.getvalue().splitlines()[1:]],
    }
    return json.loads(json.dumps(shown, default=_plain))


def _plain(value):
    if dataclasses.is_dataclass(value):
        return vars(value)
    return value.timestamp() if hasattr(value, "timestamp") else str(value)


def live(memory, model, clock, notes):
    graph, (mina, junho) = build_graph(memory), map(memory.user, USERS)

    def tell(thread, text, attribute, relation="coexist"):
        clock.advance(hours=1)
        model.will("extract", keeping(candidate(text, attribute=attribute, topics=[attribute])))
        model.always["judge"] = judging(relation)
        thread.say(text)

    mina.record("gone", [Turn("user", "Quillfeather owes me money. The tea was good.")])
    mina.forget(about="Quillfeather")
    mina.hide("Bluefinch")
    mina.allow("Lisbon")
    rule = mina.remember("Answer briefly", "rule")
    talk = Chat(graph, "mina", "talk")
    tell(talk, "I live in Lisbon", "home")
    tell(talk, "I moved to Oslo", "home", "update")
    tell(talk, "My birthday is in May", "birthday")
    tell(talk, "My birthday is in June", "birthday", "conflict")
    talk.say("For Bluefinch, ring 010-2345-6789 or 010-9876-5432, or write to mina@example.com")
    model.will("reply", Call("read_memory", {"id": rule.id}))
    Chat(graph, "mina", "reading").say("What did I ask of you?")
    mina.record("pets", [Turn("assistant", "What is your parrot called?"), Turn("user", "Captain Biscuit.")])
    mina.record("work", [Turn("user", "Zorblax pays late. Invoices go out on Friday.")])

    junho.set_timezone("Asia/Seoul")
    junho.remember("존댓말로 답해 줘", "rule")
    korean = Chat(graph, "준호", "대화")
    tell(korean, "나는 땅콩 알레르기가 있어", "allergy")
    junho.record("회사", [Turn("user", "하이닉스 면접은 금요일이야"), Turn("user", "Zorblax 주식도 샀어")])

    clock.advance(days=1)
    Chat(graph, "mina", "asking").say("Do I live in Lisbon?")
    Chat(graph, "mina", "forgetting").say("Forget everything about Zorblax")
    junho.record("취미", [Turn("user", "나는 첼로를 배우고 있어")], learn=True)
    (notes / "garden.md").write_text("Prune the quince in February.\n\n모과나무는 2월에 가지를 친다.", encoding="utf-8")
    mina.add(notes / "garden.md")
    for user, question, k in (
        (mina, "", 1),
        (mina, "What did I say yesterday about invoices?", 1),
        (mina, "What is my parrot called?", 2),
        (mina, "When do I prune the quince?", 1),
        (junho, "하이닉스 면접 언제야?", 1),
        (junho, "땅콩 알레르기", 1),
    ):
        clock.advance(minutes=1)
        user.recall(question, k, kind=() if question else "fact")


def main(into):
    from gieok.memory.store.embedded import EmbeddedServer
    from gieok.memory.store.embedded.programs import cached_programs

    model, clock = ScriptedModel(), Clock()
    os.environ["OPENAI_BASE_URL"] = model.url
    with TemporaryDirectory() as home, TemporaryDirectory() as notes:
        server = EmbeddedServer(Path(home), None)
        url = server.attach()
        try:
            with Memory.open(database_url=url, model="scripted", mode="cloud", clock=clock, background=False) as memory:
                live(memory, model, clock, Path(notes))
                shown = {"now": clock.now.isoformat(), "users": {name: seen(memory.user(name)) for name in USERS}}
            command = [sys.executable, "-m", "gieok", "token", "create", "--user", "mina"]
            printed = subprocess.check_output(command, env={**os.environ, "GIEOK_DATABASE_URL": url}, text=True)
            shown["token"] = re.search(r"gieok_\S+", printed)[0]
            command = [cached_programs().folder / "pg_dump", "--no-owner", "--no-acl", "--rows-per-insert=500", url]
            dump = subprocess.check_output(command, encoding="utf-8")
        finally:
            server.detach()
    # Only psql knows the lines that start with a backslash.
    dump = "".join(line for line in dump.splitlines(keepends=True) if not line.startswith(("--", "\\")))
    for name, text in ("database.sql", dump), ("seen.json", json.dumps(shown, ensure_ascii=False) + "\n"):
        assert notes.encode().hex() not in text
        (into / name).write_text(text.replace(notes, "/notes").replace("\n\n\n", "\n"), encoding="utf-8")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
