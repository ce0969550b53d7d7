"""Why: a search with each hit's reasons, and the page of one memory, message or document."""

from typing import Annotated

from fastapi import APIRouter, Query, Response

from gieok import Document, Episode
from gieok.internals import Listed, in_conversation
from gieok.page.forms import OwnersForm
from gieok.page.paging import Number, Paged
from gieok.page.visit import MAX_PHRASE, Visiting

routes = APIRouter()

_HITS, _PAGES_OF_HITS, _SOURCES, _DOCUMENT_CHARACTERS = 10, 10, 3, 20_000


@routes.post("/search")
def ask(visit: Visiting, form: OwnersForm) -> Response:
    if len(form["words"]) > MAX_PHRASE:
        problem = visit.say("problem.too_long", limit=MAX_PHRASE)
        return visit.render("search", status=400, words=form["words"], hits=None, problem=problem)
    return visit.redirect(visit.place("/search", words=form["words"]))


@routes.get("/search")
def search(visit: Visiting, page: Annotated[int, Query(ge=1, le=_PAGES_OF_HITS)] = 1) -> Response:
    words = visit.view.words
    if not words:
        return visit.loading_models(visit.render("search", words="", hits=None))
    found = visit.user.recall(words, k=min(page * _HITS + 1, _PAGES_OF_HITS * _HITS), use=False)
    return visit.render("search", words=words, hits=Paged.of_all(found.hits, page, _HITS), period=found.period)


@routes.get("/memory/{id}")
def memory(visit: Visiting, id: str, page: Number = 1) -> Response:
    item = visit.user.show(id)
    if isinstance(item, Document):
        return visit.render("document", document=item, text=Paged.of_all(item.text, page, _DOCUMENT_CHARACTERS))
    account = visit.user.why(id)
    if isinstance(item, Episode):
        return visit.render("message", account=account, messages=in_conversation(visit.user, id))
    sources = Paged.of_all(account.sources[::-1], page, _SOURCES)
    said_in = [in_conversation(visit.user, one.episode) if one.episode else [] for one in sources.items]
    entry = Listed(item, None, account.check_at, account.expires_at, bool(account.conflicts))
    return visit.render("memory", account=account, entry=entry, sources=sources, said_in=said_in)
