"""Signing in and out, and choosing a language."""

from fastapi import APIRouter, Request, Response

from gieok.page.forms import AnyonesForm
from gieok.page.screen import LANGUAGE_COOKIE, Screen, own_place
from gieok.page.visit import SESSION_COOKIE, sign_in
from gieok.page.wording import language_of

routes = APIRouter()

_YEAR = 365 * 24 * 3600


@routes.get("/login")
def login_form(request: Request) -> Response:
    return Screen(request).render("login", local=request.app.state.site.local)


@routes.post("/login")
def login(request: Request, form: AnyonesForm) -> Response:
    screen, site = Screen(request), request.app.state.site
    if form["token"] and site.authenticate(form["token"]) is not None:
        return sign_in(screen, form["token"])
    return screen.render("login", status=401, local=site.local, problem=screen.say("login.refused"))


@routes.post("/logout")
def logout(request: Request) -> Response:
    screen = Screen(request)
    return screen.set_cookie(screen.redirect("/login", done="signed_out"), SESSION_COOKIE, "", max_age=0)


@routes.post("/language")
def choose_language(request: Request, form: AnyonesForm) -> Response:
    screen, language = Screen(request), language_of(form["language"], "")
    return screen.set_cookie(screen.redirect(own_place(form["back"])), LANGUAGE_COOKIE, language, _YEAR)
