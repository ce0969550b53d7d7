"""Changing memories by hand: remember, correct, confirm and pin."""

from typing import TYPE_CHECKING, Annotated, cast

import typer
from typer import Option

from gieok.cli.describing import say_memory
from gieok.cli.opening import open_user, zone_of
from gieok.cli.options import Home, Id, Json, User, Words, text_of
from gieok.cli.output import one_line, remark, say, say_json

if TYPE_CHECKING:
    from gieok import Kept, Kind, Outcome, UserMemory

commands = typer.Typer()


@commands.command()
def remember(
    words: Words,
    kind: Annotated[str, Option("--kind", metavar="KIND", help="fact, experience or rule.")] = "fact",
    outcome: Annotated[
        str | None, Option("--outcome", metavar="OUTCOME", help="Of an experience: success or failure.")
    ] = None,
    scope: Annotated[str | None, Option(metavar="TEXT", help="Of a rule: where it applies.")] = None,
    pin: Annotated[bool, Option(help="Keep it from expiring.")] = True,
    home: Home = None,
    user: User = None,
    json: Json = False,
) -> None:
    """Keep a fact, experience or rule in your own words."""
    text = text_of(words)
    with open_user(home, user) as owner:
        kept = owner.remember(text, cast("Kind", kind), outcome=cast("Outcome | None", outcome), scope=scope, pin=pin)
        _report(owner, kept, text, json=json)


@commands.command()
def correct(id: Id, words: Words, home: Home = None, user: User = None, json: Json = False) -> None:
    """Replace a memory. The old one stays in its history."""
    text = text_of(words)
    with open_user(home, user) as owner:
        _report(owner, owner.correct(id, text), text, json=json)


@commands.command()
def confirm(id: Id, home: Home = None, user: User = None, json: Json = False) -> None:
    """Say that a memory holds, or approve a suggested rule.

    It also settles the memory's open conflicts in its favour.
    """
    with open_user(home, user) as owner:
        _report(owner, owner.confirm(id), "", json=json)


@commands.command()
def pin(
    id: Id,
    off: Annotated[bool, Option("--off", help="Let it expire again.")] = False,
    home: Home = None,
    user: User = None,
    json: Json = False,
) -> None:
    """Keep a memory, message or session from expiring."""
    with open_user(home, user) as owner:
        owner.pin(id, not off)
    say_json({"id": id, "pinned": not off}) if json else say(f"{'Unpinned' if off else 'Pinned'} {id}.")


def _report(owner: "UserMemory", kept: "Kept", given: str, *, json: bool) -> None:
    from gieok.internals import phrase, secrets_in

    say_json(kept) if json else say_memory(kept, zone_of(owner))
    for old in owner.why(kept.id).replaced:
        if old.superseded_by == kept.id:
            remark(f"It replaces {old.id}: {one_line(old.text)}")
    if dropped := secrets_in(owner, given):
        remark(phrase("secret_dropped", given, types=", ".join(dropped)), "notice")
