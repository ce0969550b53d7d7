"""Reading what is stored: list, sessions and show."""

from datetime import tzinfo
from typing import TYPE_CHECKING, Annotated, cast

import typer
from typer import Option

from gieok import NotFoundError
from gieok.cli.describing import counted, day, minute, say_memory, say_message
from gieok.cli.opening import open_user, zone_of
from gieok.cli.options import Home, Id, Json, Limit, Offset, Topic, User
from gieok.cli.output import one_line, remark, say, say_json

if TYPE_CHECKING:
    from gieok import Document, Episode, Kept, Kind

commands = typer.Typer()


@commands.command("list")
def list_memories(
    kind: Annotated[str | None, Option("--kind", metavar="KIND", help="Only fact, experience, rule or digest.")] = None,
    topic: Topic = None,
    session: Annotated[str | None, Option(metavar="ID", help="Add what holds for this session only.")] = None,
    history: Annotated[bool, Option("--history", help="Add what has been superseded.")] = False,
    limit: Limit = None,
    offset: Offset = 0,
    home: Home = None,
    user: User = None,
    json: Json = False,
) -> None:
    """List the facts, experiences and rules that are kept."""
    with open_user(home, user) as owner:
        found = owner.memories(
            kind=cast("Kind | None", kind), topic=topic, session=session, history=history, limit=limit, offset=offset
        )
        zone = zone_of(owner)
    if json:
        say_json(found)
        return
    for kept in found:
        say_memory(kept, zone)
    if not found:
        remark("No memories to list. They come from `gieok chat` and `gieok remember`.")


@commands.command()
def sessions(limit: Limit = None, offset: Offset = 0, home: Home = None, user: User = None, json: Json = False) -> None:
    """List the sessions, the latest first."""
    with open_user(home, user) as owner:
        found, zone = owner.sessions(limit=limit, offset=offset), zone_of(owner)
    if json:
        say_json(found)
        return
    for session in found:
        size = counted(session.episodes, "message")
        say(f"{one_line(session.id)}  {minute(session.active_at, zone)}  {size:>12}  ", "dim", end="")
        say(one_line(session.opening, 60), end="")
        say("  (pinned)" if session.pinned else "", "dim")
    if not found:
        remark("No sessions to list. `gieok chat` starts one.")


@commands.command()
def show(id: Id, home: Home = None, user: User = None, json: Json = False) -> None:
    """Show a whole message, memory, document or session."""
    with open_user(home, user) as owner:
        try:
            messages = owner.transcript(id)
        except NotFoundError:
            _say_item(owner.show(id), zone_of(owner), json=json)
        else:
            _say_session(id, messages, zone_of(owner), json=json)


def _say_session(id: str, messages: "list[Episode]", zone: tzinfo | None, *, json: bool) -> None:
    if json:
        say_json({"kind": "session", "id": id, "messages": messages})
        return
    for message in messages:
        say_message(message, zone)


def _say_item(item: "Episode | Kept | Document", zone: tzinfo | None, *, json: bool) -> None:
    from gieok import Document, Episode

    if isinstance(item, Episode):
        kind, about = "episode", f"{item.speaker or item.role}, {minute(item.said_at, zone)}, in {item.session}"
    elif isinstance(item, Document):
        kind, about = "document", f"{item.path}, added {day(item.added_at, zone)}"
    else:
        kind, about = item.kind, f"{item.kind}, {item.status}, {day(item.said_at, zone)}"
    if json:
        say_json({"kind": kind, **vars(item)})
    else:
        remark(one_line(about))
        say(item.text)
