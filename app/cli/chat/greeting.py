"""What a chat says before the first message."""

from collections.abc import Sequence

from gieok import Episode, UserMemory
from gieok.cli.chat.wording import Wording
from gieok.cli.output import one_line, remark
from gieok.internals import new_host, phrase

_RECAP_MESSAGES, _RECAP_CHARACTERS = 2, 160


def greet(user: UserMemory, wording: Wording, *, incognito: bool) -> None:
    status = user.status()
    remark(wording("model", model=status.model, host=status.model_host) if status.model else wording("built_in"))
    if incognito:
        remark(wording("incognito"), "notice")
    if expiring := wording.tally(status.expiring):
        remark(wording("expiring", items=expiring), "notice")
    if awaiting := wording.tally({"open conflict": status.open_conflicts, "suggested rule": status.suggested_rules}):
        remark(wording("awaiting", items=awaiting), "notice")


def name_new_host(user: UserMemory, wording: Wording) -> set[str]:
    """The graph would say it only with the first reply. Returns what it would say, in either language."""
    if (host := new_host(user)) is None:
        return set()
    remark(phrase("new_host", wording.like, host=host), "notice")
    return {phrase("new_host", like, host=host) for like in ("English", "한국어")}


def recap(episodes: Sequence[Episode]) -> None:
    for episode in episodes[-_RECAP_MESSAGES:]:
        remark(f"{'>' if episode.role == 'user' else ' '} {one_line(episode.text, _RECAP_CHARACTERS)}")
