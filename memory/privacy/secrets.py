"""Removing secrets at the door."""

from dataclasses import dataclass

from gieok.memory.privacy.detector import Detector
from gieok.memory.privacy.rewriting import rewrite
from gieok.memory.privacy.spans import MARKERS


@dataclass(frozen=True)
class Scrubbed:
    text: str
    dropped: tuple[str, ...]  # the type of each secret removed


def remove_secrets(text: str, detector: Detector) -> Scrubbed:
    """Replace each secret with its marker. Doing so again changes nothing."""
    dropped: list[str] = []
    # Taking one secret out can lay bare another that was joined to it.
    while spans := detector.secrets(text):
        text = rewrite(text, ((span.start, span.end, MARKERS[span.type]) for span in spans)).text
        dropped += (span.type for span in spans)
    return Scrubbed(text, tuple(dropped))
