"""A failed tool call becomes an experience, so that the agent does not repeat it."""

import re
from collections.abc import Collection

from langchain_core.messages import ToolCall

from gieok.memory.language.text import MAX_CHARACTERS
from gieok.memory.lifecycle.reconcile import Statement, reconcile, secretless
from gieok.memory.owner import Owner
from gieok.memory.proposals import Proposal
from gieok.memory.records import Kept, Source
from gieok.memory.store import episodes, memories
from gieok.memory.store.visibility import ANY_MODEL

# These say nothing about the call itself, which may well work next time. A bare 503 may be a flight or a room.
_TRANSIENT = re.compile(
    r"time[d -]*out|deadline[ _]?exceeded|rate[ _-]?limit|too[ _]?many[ _]?requests|throttl|service[ _]?unavailable"
    r"|(?:http|status|code)\W{0,3}(?:408|429|503|504)\b|시간\s?초과|타임아웃|(?:요청|호출)\s?(?:한도|제한)",
    re.IGNORECASE,
)
_LENGTH = 200
_SHOWN, _COMPARED = 3, 20


def learn_failure(owner: Owner, session: str, ref: str, call: ToolCall) -> None:
    with owner.read() as tx:
        result = episodes.with_refs(tx, session, [ref]).get(ref)
    if result is None or not ANY_MODEL.sees(result) or _TRANSIENT.search(result.text):
        return
    proposal = Proposal(
        kind="experience",
        text=f"{_opening(owner, call)}{_brief(result.text)}",
        start=0,
        end=len(result.text),
        origin="inferred",
        subject=call["name"],
        attribute=_attribute(call["name"]),
        topics=(call["name"],),
        outcome="failure",
    )
    reconcile(owner, [Statement(secretless(owner, proposal), Source.whole(result))], judge=lambda _: [])


def learn_success(owner: Owner, call: ToolCall) -> None:
    """The very call that once failed has worked, so the failure is history."""
    with owner.read() as tx:
        failures = memories.with_attribute(tx, _attribute(call["name"]), ["experience"], _COMPARED)
    opening = _opening(owner, call) if failures else ""
    if mended := [failure.id for failure in failures if failure.text.startswith(opening)]:
        now = owner.now()
        with owner.write() as tx:
            memories.supersede(tx, mended, now, by=None)


def latest_failures(owner: Owner, tools: Collection[str]) -> list[Kept]:
    """They are given unasked, since a request seldom has the words of the call that it leads to."""
    if not tools:
        return []
    with owner.read() as tx:
        return memories.with_any_attribute(tx, [_attribute(tool) for tool in tools], _SHOWN)


def _attribute(tool: str) -> str:
    return f"call of {tool}"[:100]


def _opening(owner: Owner, call: ToolCall) -> str:
    # Not as JSON, whose escapes would hide a name's edge from masking.
    arguments = ", ".join(f"{name}: {value}" for name, value in sorted(call["args"].items()))
    return f"The tool {call['name']} failed with ({_brief(owner.engine.without_secrets(arguments[:MAX_CHARACTERS]))}): "


def _brief(text: str) -> str:
    """Cut between words, since half a number or address would no longer be recognised and masked."""
    line = " ".join(text.split())
    return line if len(line) <= _LENGTH else f"{line[: _LENGTH + 1].rpartition(' ')[0]}…"
