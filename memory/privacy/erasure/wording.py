"""A preview and a receipt, in words."""

from collections.abc import Mapping, Sequence

from gieok.memory.engine import Owner
from gieok.memory.language.phrases import phrase
from gieok.memory.privacy.erasure.erase import DISK_SCRUB_DUE
from gieok.memory.privacy.erasure.plan import Item, Receipt

_LINES = 15
_WIDTH = 100


def preview_text(owner: Owner, previewed: Receipt, like: str) -> str:
    lines = [phrase("forget_nothing", like)]
    if previewed.counts:
        opening = "forget_everything" if previewed.scope == "everything" else "forget_preview"
        lines = [
            phrase(opening, like, counts=counts_text(previewed.counts, like)),
            *_lines(owner, previewed.items[:_LINES]),
        ]
    if len(previewed.items) > _LINES:
        lines.append(phrase("forget_more", like, count=len(previewed.items) - _LINES))
    if previewed.similar:
        lines.append(phrase("forget_similar", like))
        lines += [
            f"{line} [{item.id}]"
            for line, item in zip(_lines(owner, previewed.similar), previewed.similar, strict=True)
        ]
    return "\n".join(lines)


def receipt_text(receipt: Receipt, like: str) -> str:
    lines = [phrase("forget_done", like, counts=counts_text(receipt.counts, like), id=receipt.id)]
    if receipt.hosts:
        lines.append(phrase("forget_hosts", like, hosts=", ".join(receipt.hosts)))
    if receipt.host_threads:
        lines.append(phrase("forget_host_threads", like))
    if receipt.remaining:
        lines.append(phrase("forget_scrub_due" if DISK_SCRUB_DUE in receipt.remaining else "forget_operator", like))
    return "\n".join(lines)


def counts_text(counts: Mapping[str, int], like: str) -> str:
    return ", ".join(phrase(f"count_{kind}", like, count=f"{count:,}") for kind, count in counts.items())


def _lines(owner: Owner, items: Sequence[Item]) -> list[str]:
    texts = [" ".join(item.text[: 4 * _WIDTH].split()) for item in items]
    return [
        f"- {owner.local(item.said_at):%Y-%m-%d} {text[:_WIDTH]}{'…' if len(text) > _WIDTH else ''}"
        for item, text in zip(items, texts, strict=True)
    ]
