"""An invented half year, played through the real graph. The script has only the user's lines: the rest is read back."""

import tomllib
from collections.abc import Mapping
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any

from gieok import Kept, Memory, UserMemory, build_graph
from gieok.cli.output import remark, say
from gieok.internals import Settings, phrase

USER = "demo"

# The reader's own settings, such as a short lifetime, would change the story. Only their Postgres programs serve.
_DEFAULTS = {
    name: field.default
    for name, field in Settings.model_fields.items()
    if name not in ("home", "database_url", "model", "background", "postgres_bin")
}


class Demonstration:
    def __init__(self, language: str) -> None:
        self._script = tomllib.loads((Path(__file__).parent / f"{language}.toml").read_text(encoding="utf-8"))
        self.now: datetime = self._script["sessions"][0]["at"]

    def open(self, home: Path) -> Memory:
        remark(self._script["phrases"]["opening"])
        own = {**_DEFAULTS, "database_url": "", "model": "builtin", "background": False}
        return Memory.open(home, clock=lambda: self.now, **own)

    def play(self, memory: Memory) -> None:
        graph, user = build_graph(memory), memory.user(USER)
        for session in self._script["sessions"]:
            self.now = session["at"]
            say(f"\n{self.now.date()}", "bold")
            for step in [*session["steps"], {"end_session": True}]:
                self.now += timedelta(minutes=1)
                self._take(step, graph, user, f"{session['at']:%Y-%m-%d}")
        say(f"\n{self._script['phrases']['kept_now']}", "bold")
        for kept in reversed(user.memories()):
            say(f"  {kept.said_at.astimezone(self.now.tzinfo).date()}  {kept.text}")

    def close(self) -> None:
        remark(f"\n{self._script['phrases']['closing']}")

    def _take(self, step: Mapping[str, Any], graph: Any, user: UserMemory, session: str) -> None:
        text = step.get("say")
        before = _stored(user, session)
        given = {"messages": [("user", text)]} if text else {"end_session": True}
        output = graph.invoke(given, {"configurable": {"thread_id": session}}, context={"user_id": user.id})
        if text:
            say(f"  > {text}")
        if step.get("show_reply"):
            # That no chat model is set has been said at the start.
            for line in output["messages"][-1].text.removesuffix(phrase("no_model", text or "")).strip().splitlines():
                say(f"    {line}")
        self._tell_changes(before, _stored(user, session), "erased" if text else "dropped")
        if step.get("show_masked"):
            self._tell("masked", text=user.mask(step["say"]).text)
        if word := step.get("verify"):
            checked = user.verify(word=word)
            self._tell("clean" if checked.clean else "found", word=word, tables=len(checked.found or checked.tables))

    def _tell_changes(self, before: Mapping[str, Kept], after: Mapping[str, Kept], going: str) -> None:
        for kept in after.values():
            if kept.id not in before:
                self._tell("passing" if kept.passing else kept.kind, text=kept.text)
        for old in before.values():
            if old.id not in after:
                self._tell(going, text=old.text)
            elif after[old.id].status == "superseded" != old.status:
                self._tell("replaced", text=old.text)

    def _tell(self, name: str, **values: object) -> None:
        say("    · " + self._script["phrases"][name].format(**values), "notice")


def _stored(user: UserMemory, session: str) -> dict[str, Kept]:
    return {kept.id: kept for kept in reversed(user.memories(session=session, history=True))}
