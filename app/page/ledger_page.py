"""What left this machine, and how a text would look to a model."""

from dataclasses import replace
from datetime import date
from typing import Any

from fastapi import APIRouter, Response

from gieok import Ledger
from gieok.internals import destinations
from gieok.page.visit import OwnersForm, Visit, Visiting

routes = APIRouter()

_FEWEST_LINES = 7


@routes.get("/sent")
def sent(visit: Visiting) -> Response:
    return _showing(visit, visit.view.until, text="", masked=None)


@routes.post("/sent")
def mask(visit: Visiting, form: OwnersForm) -> Response:
    return _showing(visit, None, text=form["text"], masked=visit.user.mask(form["text"]) if form["text"] else None)


def _showing(visit: Visit, until: date | None, **tried: Any) -> Response:
    chat, embedder = destinations(visit.site.memory)
    return visit.render(
        "sent", ledger=_page_of_ledger(visit, until), until=until, chat=chat, embedder=embedder, **tried
    )


def _page_of_ledger(visit: Visit, until: date | None) -> Ledger:
    """Two weeks of someone who seldom chats would make a page of one line."""
    page = visit.user.ledger(until=until)
    while page.earlier and len(page.days) < _FEWEST_LINES:
        more = visit.user.ledger(until=page.earlier)
        page = replace(more, days=page.days + more.days)
    return page
