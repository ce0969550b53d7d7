"""What a chat says before the first message."""

from collections.abc import Sequence

from gieok.cli.chat.wording import Wording
from gieok.cli.output import one_line, remark
from gieok.memory.language.phrases import phrase
from gieok.memory.records import Episode
from gieok.memory.turn.prompt import is_new_host
from gieok.user import UserMemory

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
    gateway = user._engine.chat
    if gateway is None or not is_new_host(user._owner, gateway.destination):
        return set()
    remark(phrase("new_host", wording.like, host=gateway.destination.host), "notice")
    return {phrase("new_host", like, host=gateway.destination.host) for like in ("English", "한국어")}


def recap(episodes: Sequence[Episode]) -> None:
    for episode in episodes[-_RECAP_MESSAGES:]:
        remark(f"{'>' if episode.role == 'user' else ' '} {one_line(episode.text, _RECAP_CHARACTERS)}")
