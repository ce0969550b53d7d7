"""The sessions, and the messages of one."""

from fastapi import APIRouter, Response

from gieok.memory import overview
from gieok.page.paging import Number, Paged, window
from gieok.page.visit import Visiting

routes = APIRouter()


@routes.get("/conversations")
def conversations(visit: Visiting, page: Number = 1) -> Response:
    return visit.render("conversations", sessions=Paged.of_window(visit.user.sessions(**vars(window(page))), page))


@routes.get("/conversation")
def conversation(visit: Visiting, page: Number = 1) -> Response:
    session = visit.view.session or ""
    messages = Paged.of_window(overview.conversation(visit.owner, session, window(page)), page)
    return visit.render("conversation", session=session, messages=messages)
