"""What is kept, what needs its owner, and what they do to a memory in place."""

from collections.abc import Iterable
from typing import Any, Literal

from fastapi import APIRouter, Response

from gieok import Kept
from gieok.internals import MOST_COUNTED, entries_of, list_kept
from gieok.page.forms import Form, OwnersForm
from gieok.page.paging import SIZE, Number, Paged, window
from gieok.page.screen import own_place
from gieok.page.visit import View, Visit, Visiting

routes = APIRouter()

_NEEDS_AT_HOME, _TOPICS_AT_HOME, _TOPICS = 2, 16, 120

Need = Literal["conflicts", "suggested_rules", "stale"]


@routes.get("/")
def kept(visit: Visiting, page: Number = 1) -> Response:
    view = visit.view
    listed = Paged.of_window(list_kept(visit.user, view.kind, view.topic, **window(page)), page)
    needs = _needs(visit, 1, _NEEDS_AT_HOME) if page == 1 and view == View() else {}
    topics = Paged.of_window(visit.user.topics(**window(1, _TOPICS_AT_HOME)), 1, _TOPICS_AT_HOME)
    entries = entries_of(visit.user, [*listed.items, *_memories_in(needs)])
    return visit.render(
        "kept", view=view, most_counted=MOST_COUNTED, listed=listed, needs=needs, topics=topics, entries=entries
    )


@routes.get("/topics")
def topics(visit: Visiting, page: Number = 1) -> Response:
    found = visit.user.topics(**window(page, _TOPICS))
    return visit.render("topics", topics=Paged.of_window(found, page, _TOPICS), most_counted=MOST_COUNTED)


@routes.get("/documents")
def documents(visit: Visiting, page: Number = 1) -> Response:
    return visit.render("documents", listed=Paged.of_window(visit.user.documents(**window(page)), page))


@routes.get("/needs/{need}")
def needing(visit: Visiting, need: Need, page: Number = 1) -> Response:
    listed = _needs(visit, page, SIZE).get(need, Paged([], page, has_more=False))
    entries = entries_of(visit.user, list(_memories_in({need: listed})))
    return visit.render("needs", need=need, listed=listed, entries=entries)


@routes.post("/memory/{id}/correct")
def correct(visit: Visiting, form: OwnersForm, id: str) -> Response:
    old = visit.user.show(id)
    if not form["text"] or form["text"] == old.text.strip():
        return _back(visit, form, old.id, "unchanged")
    new = visit.user.correct(id, form["text"])
    if form["back"] == "/" or form["asked"]:
        return _back(visit, form, new.id, "corrected")
    # With today's date and topics of its own, it may have left the list that it was in.
    return visit.redirect(f"/memory/{new.id}", done="corrected")


@routes.post("/memory/{id}/{deed}")
def settle(visit: Visiting, form: OwnersForm, id: str, deed: Literal["confirm", "pin", "unpin"]) -> Response:
    if deed == "confirm":
        visit.user.confirm(id)
    else:
        visit.user.pin(id, deed == "pin")
    return _back(visit, form, id, deed)


def _back(visit: Visit, form: Form, id: str, done: str) -> Response:
    """To the memory's card, or to what else needs the owner if that is where they were."""
    return visit.redirect(own_place(form["back"]), anchor="needs" if form["asked"] else id, done=done)


def _needs(visit: Visit, page: int, size: int) -> dict[str, Paged[Any]]:
    found = vars(visit.user.attention(**window(page, size)))
    return {need: Paged.of_window(items, page, size) for need, items in found.items() if items}


def _memories_in(needs: dict[str, Paged[Any]]) -> Iterable[Kept]:
    for need, listed in needs.items():
        for item in listed.items:
            yield from item if need == "conflicts" else [item]
