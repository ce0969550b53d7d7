"""A failed tool call becomes an experience, so that the agent does not repeat it."""

import json
import re

from langchain_core.messages import ToolCall

from gieok.memory.engine import Owner
from gieok.memory.lifecycle.extract import scrubbed
from gieok.memory.lifecycle.reconcile import Statement, reconcile
from gieok.memory.minds.protocol import Proposal
from gieok.memory.records import Source
from gieok.memory.store import episodes

# These say nothing about the call itself, which may well work next time.
_TRANSIENT = re.compile(
    r"time[d ]*out|rate[ _-]?limit|too many requests|\b(?:429|503|504)\b|시간\s?초과", re.IGNORECASE
)
_LENGTH = 200


def learn_failure(owner: Owner, session: str, ref: str, call: ToolCall) -> None:
    with owner.read() as tx:
        result = episodes.with_refs(tx, session, [ref]).get(ref)
    if result is None or result.local_only or _TRANSIENT.search(result.text):
        return
    arguments = owner.engine.scrub(json.dumps(call["args"], ensure_ascii=False)).text
    proposal = Proposal(
        kind="experience",
        text=f"The tool {call['name']} failed with {arguments[:_LENGTH]}: {result.text[:_LENGTH]}",
        start=0,
        end=len(result.text),
        origin="inferred",
        subject=call["name"],
        topics=(call["name"],),
        outcome="failure",
    )
    reconcile(owner, [Statement(scrubbed(owner, proposal), Source.whole(result))], judge=lambda _: [])
