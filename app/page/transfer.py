"""Export and import. Progress travels in the answer itself, so no other request has to find the same worker.

Both pass through a temporary file that has no name, and so cannot outlive its use or the process.
"""

from collections.abc import Iterator
from functools import partial
from tempfile import TemporaryFile
from typing import IO, Any, Literal

from fastapi import APIRouter, HTTPException, Response
from fastapi.responses import StreamingResponse
from starlette.datastructures import UploadFile

from gieok import GieokError, ImportReport
from gieok.internals import Progress
from gieok.page.forms import OwnersForm
from gieok.page.job import Job
from gieok.page.visit import Visit, Visiting

routes = APIRouter()

MAX_UPLOAD_BYTES = 2 * 10**9

_BLOCK = 2**18


@routes.get("/transfer")
def transfer(visit: Visiting) -> Response:
    return visit.render("transfer")


@routes.post("/export")
def export(visit: Visiting, form: OwnersForm) -> Response:
    format: Literal["jsonl", "markdown"] = "markdown" if form["format"] == "markdown" else "jsonl"
    name = f"gieok-{visit.now:%Y-%m-%d}.{'md' if format == 'markdown' else 'jsonl'}"
    headers = {"Content-Disposition": f'attachment; filename="{name}"'}
    job = Job(partial(_exported, visit, format))
    if form["progress"]:
        return StreamingResponse(_after_progress(job), media_type="text/plain", headers=headers)
    file = job.result()
    headers["Content-Length"] = str(file.tell())
    return StreamingResponse(_blocks(file), media_type="application/octet-stream", headers=headers)


@routes.post("/import")
async def import_(visit: Visiting) -> Response:
    length = visit.request.headers.get("content-length", "")
    if not length.isdecimal() or int(length) > MAX_UPLOAD_BYTES:
        raise HTTPException(413 if length else 411)
    form = await visit.request.form(max_files=1, max_fields=2)
    upload = form.get("file")
    if not isinstance(upload, UploadFile) or not upload.size:
        await form.close()
        return visit.render("transfer", status=400, problem=visit.say("problem.no_file"))
    job = Job(partial(_imported, visit, upload.file, str(form.get("user", "")).strip() or None, "learn" in form))
    page = visit.template("importing").generate(visit.context(percents=job.percents(), outcome=partial(_outcome, job)))
    return StreamingResponse(page, media_type="text/html")


def _exported(visit: Visit, format: Literal["jsonl", "markdown"], progress: Progress) -> IO[bytes]:
    # Written whole first, so that a slow download holds no transaction open and a failure leaves no half of a file.
    file = TemporaryFile()  # noqa: SIM115
    try:
        visit.user.export(file, format, progress)
    except BaseException:
        file.close()
        raise
    return file


def _after_progress(job: Job[IO[bytes]]) -> Iterator[bytes]:
    """For export.js: a line for each percentage, an empty line, and then the file."""
    for percent in job.percents():
        yield b"%d\n" % percent
    file = job.result()
    yield b"\n"
    yield from _blocks(file)


def _blocks(file: IO[bytes]) -> Iterator[bytes]:
    with file:
        file.seek(0)
        yield from iter(partial(file.read, _BLOCK), b"")


def _imported(visit: Visit, upload: IO[bytes], user: str | None, learn: bool, progress: Progress) -> ImportReport:
    with upload:
        return visit.user.import_file(upload, user=user, learn=learn, progress=progress)


def _outcome(job: Job[ImportReport]) -> dict[str, Any]:
    # The page has begun, so it is too late for an error page.
    try:
        return {"report": job.result(), "error": None}
    except GieokError as error:
        return {"report": None, "error": str(error)}
