"""What a form sent. FastAPI's own form parameters would read a body before its sender is known."""

from typing import Annotated

from fastapi import Depends, Request

from gieok.page.visit import Visiting


class Form(dict[str, str]):
    """A field that was not sent is empty. The values of a repeated one are joined by spaces."""

    def __missing__(self, name: str) -> str:
        return ""


async def _read(request: Request, max_fields: int, max_part_size: int) -> Form:
    async with request.form(max_files=0, max_fields=max_fields, max_part_size=max_part_size) as sent:
        # A browser sends each line break as CRLF.
        return Form({name: " ".join(map(str, sent.getlist(name))).replace("\r\n", "\n").strip() for name in sent})


async def _from_anyone(request: Request) -> Form:
    return await _read(request, max_fields=4, max_part_size=2**13)


async def _from_owner(visit: Visiting) -> Form:
    return await _read(visit.request, max_fields=100, max_part_size=2**21)


AnyonesForm = Annotated[Form, Depends(_from_anyone)]
OwnersForm = Annotated[Form, Depends(_from_owner)]
