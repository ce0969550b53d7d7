"""Reading messages from a terminal."""

import asyncio
import sys
from collections.abc import Callable, Iterator

from prompt_toolkit import PromptSession
from prompt_toolkit.buffer import Buffer
from prompt_toolkit.history import InMemoryHistory
from prompt_toolkit.key_binding import KeyBindings, KeyPressEvent
from prompt_toolkit.keys import Keys
from prompt_toolkit.output import create_output

from gieok.internals import MAX_CHARACTERS, has_hangul

_PAUSE_SECONDS = 0.8


def typed_messages(on_korean: Callable[[], None], on_empty_interrupt: Callable[[], None]) -> Iterator[str]:
    """Ends at Ctrl-D."""
    session: PromptSession[str] = PromptSession(
        [("bold", "> ")],
        prompt_continuation="  ",
        history=InMemoryHistory(),
        key_bindings=_keys(),
        output=create_output(sys.stdout if sys.stdout.isatty() else sys.stderr),
    )
    session.default_buffer.on_text_changed += _after_korean(on_korean)
    while True:
        try:
            message = session.prompt()
        except KeyboardInterrupt:
            if not session.default_buffer.text:
                on_empty_interrupt()
        except EOFError:
            return
        else:
            yield message


def _keys() -> KeyBindings:
    keys = KeyBindings()

    @keys.add("escape", "enter")
    def _new_line(event: KeyPressEvent) -> None:
        event.current_buffer.insert_text("\n")

    @keys.add(Keys.BracketedPaste)
    def _paste(event: KeyPressEvent) -> None:
        pasted = event.data.replace("\r\n", "\n").replace("\r", "\n")
        if len(pasted) > MAX_CHARACTERS:
            # It is handed on to be refused, since merely drawing it would take seconds.
            event.app.exit(result=pasted)
        else:
            event.current_buffer.insert_text(pasted)

    return keys


def _after_korean(act: Callable[[], None]) -> Callable[[Buffer], None]:
    """Waits for a pause in the typing: Kiwi holds the interpreter's lock while it loads, which stalls the echo."""

    def changed(buffer: Buffer) -> None:
        text = buffer.text
        if has_hangul(text):
            asyncio.get_running_loop().call_later(_PAUSE_SECONDS, lambda: act() if buffer.text == text else None)

    return changed
