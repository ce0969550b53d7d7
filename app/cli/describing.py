"""How what is stored reads on the screen."""

from collections.abc import Mapping
from datetime import datetime, tzinfo
from textwrap import indent
from typing import TYPE_CHECKING

from gieok.cli.output import one_line, say

if TYPE_CHECKING:
    from gieok import Episode, Hit, Kept

_HIT_CHARACTERS = 300
_PLURALS = {"episode": "messages", "memory": "memories", "summary": "summaries"}


def day(moment: datetime, zone: tzinfo | None) -> str:
    return moment.astimezone(zone).date().isoformat()


def minute(moment: datetime, zone: tzinfo | None) -> str:
    return f"{moment.astimezone(zone):%Y-%m-%d %H:%M}"


def counted(count: int, noun: str) -> str:
    singular = "message" if noun == "episode" else noun
    return f"{count:,} {singular if count == 1 else _PLURALS.get(noun, noun + 's')}"


def tally(counts: Mapping[str, int]) -> str:
    """Such as "2 facts, 1 rule"."""
    return ", ".join(counted(count, noun) for noun, count in counts.items() if count)


def by_name(counts: Mapping[str, int]) -> str:
    """For names that have no plural: "extract 2, digest 1"."""
    return ", ".join(f"{name} {count:,}" for name, count in counts.items() if count)


def marks_of(kept: "Kept") -> list[str]:
    from gieok.internals import awaits_approval

    marks = [
        kept.outcome,
        kept.scope and f"for {kept.scope}",
        kept.origin == "inferred" and "inferred",
        kept.status == "candidate" and ("awaits your approval" if awaits_approval(kept) else "unconfirmed"),
        kept.status == "superseded" and "superseded",
        kept.passing and "for its session only",
        kept.pinned and "pinned",
    ]
    return [mark for mark in marks if isinstance(mark, str) and mark]


def say_memory(kept: "Kept", zone: tzinfo | None) -> None:
    marks = marks_of(kept)
    say(f"{kept.id}  {day(kept.said_at, zone)}  {kept.kind:<10}  ", "dim", end="")
    say(one_line(kept.text), end="")
    say(f"  ({one_line(', '.join(marks))})" if marks else "", "dim")


def say_message(episode: "Episode", zone: tzinfo | None) -> None:
    """Its text is indented, so that no line of it can pass for another message's heading."""
    say(one_line(episode.speaker or episode.role), "bold", end="")
    say(f"  {minute(episode.said_at, zone)}  {episode.id}{'  pinned' if episode.pinned else ''}", "dim")
    say(indent(episode.text, "  "))


def say_hit(rank: int, hit: "Hit", zone: tzinfo | None) -> None:
    text = hit.text if hit.whole else one_line(hit.text, _HIT_CHARACTERS)
    cut = hit.partial or (not hit.whole and text != one_line(hit.text))
    details = [
        hit.id,
        day(hit.said_at, zone),
        "message" if hit.kind == "episode" else hit.kind,
        hit.refs[0] if hit.kind == "document" and hit.refs else hit.speaker or hit.role,
        hit.outcome,
        hit.status == "superseded" and "superseded",
        hit.passing and "for its session only",
        cut and f"in full: gieok show {hit.id}",
    ]
    say(f"{rank:>2}. {indent(text, '    ').lstrip()}")
    say("    " + one_line(" · ".join(detail for detail in details if isinstance(detail, str))), "dim")
    say(f"    why: {hit.why}", "dim")
