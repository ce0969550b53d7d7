"""What left this machine, and how a text would look to a model."""

from datetime import date
from typing import Any

from fastapi import APIRouter, Response

from gieok.memory import ledger
from gieok.page.forms import OwnersForm
from gieok.page.visit import Visit, Visiting

routes = APIRouter()


@routes.get("/sent")
def sent(visit: Visiting) -> Response:
    return _showing(visit, visit.view.until, text="", masked=None)


@routes.post("/sent")
def mask(visit: Visiting, form: OwnersForm) -> Response:
    return _showing(visit, None, text=form["text"], masked=visit.user.mask(form["text"]) if form["text"] else None)


def _showing(visit: Visit, until: date | None, **tried: Any) -> Response:
    engine = visit.owner.engine
    chat, embedder = (gateway.destination if gateway else None for gateway in (engine.chat, engine.embeddings))
    days = ledger.by_day(visit.owner, until)
    return visit.render("sent", ledger=days, until=until, chat=chat, embedder=embedder, **tried)
