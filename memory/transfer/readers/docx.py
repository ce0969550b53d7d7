"""The text of a DOCX file."""

from collections.abc import Iterator
from io import BytesIO
from typing import Any
from zipfile import ZipFile

import docx
from docx.exceptions import PythonDocxError
from docx.opc.exceptions import OpcError
from docx.oxml.ns import qn

from gieok.memory.errors import InputError
from gieok.memory.transfer.readers.archives import DAMAGED, open_member

MAX_EXPANDED_BYTES = 100 * 2**20

_OLE_SIGNATURE = bytes.fromhex("d0cf11e0")
_PARAGRAPH, _RUN, _ROW, _CELL = map(qn, ("w:p", "w:r", "w:tr", "w:tc"))
# Text that tracked changes took away, and the second copy that Word keeps of a text box.
_UNSEEN = {qn("w:del"), qn("w:moveFrom"), "{http://schemas.openxmlformats.org/markup-compatibility/2006}Fallback"}
# lxml's parse error is a SyntaxError.
_MALFORMED = (*DAMAGED, OpcError, PythonDocxError, AttributeError, KeyError, SyntaxError, TypeError, ValueError)


def text_of(data: bytes) -> str:
    if data.startswith(_OLE_SIGNATURE):
        raise InputError("The DOCX is encrypted, or is an old .doc file: save it as DOCX without a password.")
    try:
        return "\n\n".join(_blocks(docx.Document(_expanded(data)).element.body))
    except InputError:
        raise
    except _MALFORMED:
        raise InputError("The DOCX is damaged, or is no DOCX: open it in Word and save it again.") from None


def _expanded(data: bytes) -> BytesIO:
    """An uncompressed copy, since python-docx would inflate a part whole, whatever size it claims to have."""
    copy = BytesIO()
    with ZipFile(BytesIO(data)) as source, ZipFile(copy, "w") as target:
        if sum(member.file_size for member in source.infolist()) > MAX_EXPANDED_BYTES:
            raise InputError("The DOCX expands to over 100 MB, which is the limit: split it.")
        for member in map(source.getinfo, set(source.namelist())):
            with open_member(source, member) as part:
                target.writestr(member.filename, part.read(member.file_size))
    return copy


def _blocks(element: Any) -> Iterator[str]:
    """Paragraphs and table rows, also those in content controls and text boxes, which python-docx passes over."""
    for child in _seen(element):
        if child.tag == _ROW:
            cells = [" ".join(_blocks(cell)) for cell in _outermost(child, _CELL)]
            if any(cells):
                yield " | ".join(cells)
            continue
        if child.tag == _PARAGRAPH and (text := "".join(run.text for run in _outermost(child, _RUN)).strip()):
            yield text
        yield from _blocks(child)


def _outermost(element: Any, tag: str) -> Iterator[Any]:
    for child in _seen(element):
        if child.tag == tag:
            yield child
        else:
            yield from _outermost(child, tag)


def _seen(element: Any) -> Iterator[Any]:
    return (child for child in element if child.tag not in _UNSEEN)
