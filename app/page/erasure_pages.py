"""Forgetting: choose, look it over, confirm, get the receipt, and verify.

No preview is kept between requests. Each step makes it again, and goes on only if it is the one that the user saw.
"""

import hashlib
from datetime import date
from math import ceil

from fastapi import APIRouter, Response

from gieok import Item, Receipt
from gieok.internals import DISK_SCRUB_DUE, LEFT_TO_OPERATOR, NAMED_SESSION
from gieok.page.screen import Number, Paged, window
from gieok.page.visit import MAX_PHRASE, Form, OwnersForm, View, Visit, Visiting

routes = APIRouter()

_LINES, _SESSIONS = 50, 5
_REMAINING = {DISK_SCRUB_DUE: "scrub", LEFT_TO_OPERATOR: "operator", NAMED_SESSION: "session_id"}


@routes.get("/forget")
def choose(visit: Visiting) -> Response:
    return visit.loading_models(_choosing(visit, Form()))


@routes.post("/forget")
def chosen(visit: Visiting, form: OwnersForm) -> Response:
    try:
        since, until = (date.fromisoformat(form[end]) if form[end] else None for end in ("since", "until"))
    except ValueError:
        return _choosing(visit, form, "bad_date")
    if not (form["words"] or since or until):
        return _choosing(visit, form, "nothing_chosen")
    if len(form["words"]) > MAX_PHRASE:
        return _choosing(visit, form, "too_long")
    if since and until and since > until:
        return _choosing(visit, form, "dates_swapped")
    return visit.redirect(visit.place("/forget/preview", words=form["words"] or None, since=since, until=until))


@routes.get("/forget/preview")
def preview(visit: Visiting) -> Response:
    view = visit.view
    return _showing(visit, view, _dry_run(visit, view), set())


@routes.post("/forget/preview")
def decide(visit: Visiting, form: OwnersForm) -> Response:
    view = visit.view
    keep = (set(form["kept"].split()) | set(form["shown"].split())) - set(form["erase"].split())
    if added := form["similar"].split():
        # They may take their own sources with them, which the user must see first.
        view = view.model_copy(update={"ids": (*view.ids, *added)})
        return _showing(visit, view, _dry_run(visit, view), keep - set(added), notice=visit.say("preview.added"))
    previewed = _dry_run(visit, view)
    if form["seen"] != _fingerprint(previewed):
        return _showing(visit, view, previewed, keep, problem="changed")
    if form["page"].isdecimal():
        return _showing(visit, view, previewed, keep, page=int(form["page"][:9]))
    if not previewed.counts or (previewed.items and keep >= {item.id for item in previewed.items}):
        return _showing(visit, view, previewed, keep, problem="nothing_ticked")
    if not form["sure"]:
        return _showing(visit, view, previewed, keep, problem="not_sure")
    receipt = visit.user.erase(previewed, keep=keep & {item.id for item in previewed.items})
    return visit.render("receipt", receipt=receipt, left=[_REMAINING[left] for left in receipt.remaining])


@routes.get("/erasures")
def erasures(visit: Visiting, page: Number = 1) -> Response:
    return visit.render("erasures", erasures=Paged.of_window(visit.user.erasures(**window(page)), page))


@routes.post("/erasures")
def verify(visit: Visiting, form: OwnersForm) -> Response:
    checked = visit.user.verify(form["receipt"] or None, word=form["word"] or None)
    return visit.render("verified", checked=checked, receipt=form["receipt"], word=form["word"])


def _choosing(visit: Visit, form: Form, problem: str | None = None) -> Response:
    said = problem and visit.say(f"problem.{problem}", limit=MAX_PHRASE)
    sessions = visit.user.sessions(limit=_SESSIONS)
    return visit.render("forget", status=400 if problem else 200, form=form, sessions=sessions, problem=said)


def _dry_run(visit: Visit, view: View) -> Receipt:
    return visit.user.forget(
        about=view.words, id=view.ids, session=view.session, since=view.since, until=view.until, dry_run=True
    )


def _showing(
    visit: Visit,
    view: View,
    previewed: Receipt,
    keep: set[str],
    *,
    page: int = 1,
    problem: str | None = None,
    notice: str | None = None,
) -> Response:
    # An id has one tick, though a memory that loses several of its sources is several items.
    lines: dict[str, list[Item]] = {}
    for item in sorted(previewed.items, key=lambda item: (item.kind == "episode", item.said_at, item.id)):
        lines.setdefault(item.id, []).append(item)
    pages = max(ceil(len(lines) / _LINES), 1)
    return visit.render(
        "preview",
        status=409 if problem else 200,
        view=view,
        place=visit.place("/forget/preview", **view.model_dump()),
        previewed=previewed,
        seen=_fingerprint(previewed),
        lines=Paged.of_all(list(lines.values()), min(max(page, 1), pages), _LINES),
        pages=pages,
        keep=keep & lines.keys(),
        problem=problem and visit.say(f"problem.{problem}"),
        notice=notice,
    )


def _fingerprint(previewed: Receipt) -> str:
    shown = sorted((item.id, item.text, item.partial) for item in previewed.items)
    return hashlib.sha256(repr(shown).encode()).hexdigest()
