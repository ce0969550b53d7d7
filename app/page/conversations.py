"""The sessions, and the messages of one."""

from fastapi import APIRouter, Response

from gieok import NotFoundError
from gieok.page.paging import Number, Paged, window
from gieok.page.visit import Visiting

routes = APIRouter()


@routes.get("/conversations")
def conversations(visit: Visiting, page: Number = 1) -> Response:
    return visit.render("conversations", sessions=Paged.of_window(visit.user.sessions(**window(page)), page))


@routes.get("/conversation")
def conversation(visit: Visiting, page: Number = 1) -> Response:
    if not (session := visit.view.session):
        raise NotFoundError("That link names no session.")
    messages = Paged.of_window(visit.user.transcript(session, **window(page)), page)
    return visit.render("conversation", session=session, messages=messages)
