"""Asking the memory: recall and why."""

from datetime import tzinfo
from typing import TYPE_CHECKING, Annotated, cast

import typer
from typer import Argument, Option

from gieok.cli.describing import day, marks_of, minute, say_hit
from gieok.cli.opening import open_user, zone_of
from gieok.cli.options import Home, Id, Json, Since, Topic, Until, User, text_of
from gieok.cli.output import one_line, remark, say, say_fields, say_json

if TYPE_CHECKING:
    from gieok import Account, Kept, Kind, Recall, Source

commands = typer.Typer()

_KINDS = "Only episode, fact, experience, rule, digest or document. May be repeated."


@commands.command()
def recall(
    words: Annotated[list[str] | None, Argument(metavar="TEXT", help="A question, or some keywords.")] = None,
    k: Annotated[int, Option("-k", metavar="N", help="Show at most this many hits.")] = 10,
    since: Since = None,
    until: Until = None,
    kind: Annotated[list[str] | None, Option("--kind", metavar="KIND", help=_KINDS)] = None,
    topic: Topic = None,
    session: Annotated[str | None, Option(metavar="ID", help="Only what was said in this session.")] = None,
    min_similarity: Annotated[
        float | None, Option(metavar="X", min=-1, max=1, help="Only hits with at least this cosine similarity.")
    ] = None,
    home: Home = None,
    user: User = None,
    json: Json = False,
) -> None:
    """Search the memory, and see why each hit came up.

    Looking is not using: it lengthens no memory's life.
    """
    with open_user(home, user) as owner:
        found = owner.recall(
            text_of(words),
            k,
            since=since,
            until=until,
            kind=cast("list[Kind]", kind or []),
            topic=topic,
            session=session,
            min_similarity=min_similarity,
            use=False,
        )
        say_json(found) if json else _say_recall(found, zone_of(owner))


@commands.command()
def why(id: Id, home: Home = None, user: User = None, json: Json = False) -> None:
    """Show where a memory came from, its use, and when it will go."""
    with open_user(home, user) as owner:
        account = owner.why(id)
        say_json(account) if json else _say_account(account, zone_of(owner))


def _say_recall(found: "Recall", zone: tzinfo | None) -> None:
    if period := found.period:
        # An open end is kept as the edge of the calendar.
        bounds = [f"from {period.first}"] * (period.first.year > 2) + [f"to {period.last}"] * (period.last.year < 9998)
        say(f"Period: {period.first if period.first == period.last else ' '.join(bounds)}", "dim")
    for rank, hit in enumerate(found.hits, 1):
        say_hit(rank, hit, zone)
    if not found.hits:
        remark("Nothing relevant is remembered.")


def _say_account(account: "Account", zone: tzinfo | None) -> None:
    from gieok import Kept

    item, use = account.memory, account.last_use
    kept = item if isinstance(item, Kept) else None
    kind = [item.kind, *marks_of(item)] if isinstance(item, Kept) else [f"{item.role}'s message"]
    say(item.text, "bold")
    say_fields(
        {
            "Kind": ", ".join(kind),
            "Said": minute(item.said_at, zone),
            "Confirmed": minute(kept.confirmed_at, zone) if kept and kept.confirmed_at > kept.said_at else None,
            "Topics": ", ".join(kept.topics) if kept else None,
            "Came from": "\n".join(_source(source, zone) for source in account.sources),
            "Replaced": "\n".join(_mention(old, zone) for old in account.replaced),
            "Replaced by": _mention(account.replaced_by, zone) if account.replaced_by else None,
            "Conflicts with": "\n".join(_mention(other, zone) for other in account.conflicts),
            "Last recalled": f"{minute(use.recalled_at, zone)} ({use.why}); {use.times:,} in all" if use else "never",
            "To be checked": day(account.check_at, zone) if account.check_at else None,
            "Expires": day(account.expires_at, zone) if account.expires_at else "never",
        }
    )


def _source(source: "Source", zone: tzinfo | None) -> str:
    place = [day(source.said_at, zone), source.episode and f"message {source.episode}"]
    return f'"{one_line(source.quote, 300)}" ({", ".join(filter(None, place))})'


def _mention(kept: "Kept", zone: tzinfo | None) -> str:
    until = f" to {day(kept.superseded_at, zone)}" if kept.superseded_at else ""
    return f"{one_line(kept.text)} ({kept.id}, {day(kept.said_at, zone)}{until})"
