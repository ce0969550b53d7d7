"""A chat from its greeting to its end."""

import re
import sys
from collections.abc import Iterator, Sequence

from gieok import GieokError, InputError, Memory, ModelError, NotFoundError, UserMemory
from gieok.cli.chat.greeting import greet, name_new_host, recap
from gieok.cli.chat.loading import Loader
from gieok.cli.chat.turn import TurnView, explain
from gieok.cli.chat.wording import Data, Wording
from gieok.cli.output import complain, remark, say
from gieok.internals import check_thread, identifier, new_id, phrase, storable, within_limit

# One word alone, so that a message may begin with a path.
_COMMAND = re.compile(r"/[a-z?]+", re.IGNORECASE)


class Conversation:
    def __init__(self, memory: Memory, user: UserMemory, *, incognito: bool, system_prompt: str) -> None:
        self._user, self._incognito = user, incognito
        self._loader = Loader(memory, storable(system_prompt))
        self._typed = sys.stdin.isatty()
        self._wording = Wording.of_locale()
        self._session = new_id()
        self._begun = False  # whether the session holds anything to end
        self._told: set[str] = set()
        self._recalled: Sequence[Data] = ()
        self._failed = False

    def hold(self, session: str | None, *, resume: bool) -> bool:
        """Returns False if a piped message went unanswered. At a terminal, the user has seen that for themselves."""
        if resume:
            session = next((latest.id for latest in self._user.sessions(limit=1)), self._session)
        greet(self._user, self._wording, incognito=self._incognito)
        self._told = name_new_host(self._user, self._wording)
        if session is not None:
            self._resume(identifier(session, "session id"))
        messages = self._messages()
        self._loader.start(self._wording)
        for message in messages:
            command = message.strip().lower() if _COMMAND.fullmatch(message.strip()) else None
            if command in ("/exit", "/quit"):
                break
            self._take(message, command)
        self._end_session()
        return self._typed or not self._failed

    def _messages(self) -> Iterator[str]:
        if not self._typed:
            return self._piped_messages()
        from gieok.cli.chat.keyboard import typed_messages

        return typed_messages(self._loader.load_korean, lambda: remark(self._wording("how_to_leave")))

    def _piped_messages(self) -> Iterator[str]:
        for line in sys.stdin:
            if "\ufffd" in line:
                remark(self._wording("undecodable"), "notice")
            yield line.removesuffix("\n")

    def _resume(self, session: str) -> None:
        check_thread(self._user, session)
        self._session = session
        try:
            episodes = self._user.transcript(session)
        except NotFoundError:
            remark(self._wording("started", session=session))
            return
        self._begun = True
        remark(self._wording("resumed", session=session))
        recap(episodes if self._typed else ())

    def _take(self, message: str, command: str | None) -> None:
        try:
            if command:
                self._obey(command)
            elif storable(within_limit(message)).strip():
                self._answer(storable(message))
        except KeyboardInterrupt:
            if not self._typed:
                raise
            remark(self._wording("stopped"))
        except GieokError as error:
            # With no one watching, a broken set-up or database would only fail again on every line.
            if not (self._typed or isinstance(error, ModelError | InputError)):
                raise
            self._failed = True
            complain(str(error))

    def _obey(self, command: str) -> None:
        match command:
            case "/why":
                explain(self._recalled, self._wording)
            case "/new":
                self._end_session()
                self._session, self._begun, self._recalled = new_id(), False, ()
                remark(self._wording("started", session=self._session))
            case "/help" | "/?":
                say(self._wording("help"))
            case _:
                remark(self._wording("unknown_command"), "notice")

    def _answer(self, message: str) -> None:
        self._wording = self._wording.after(message)
        with TurnView(self._wording, self._told) as view:
            graph = self._loader.graph()
            from gieok.cli.chat.running import run_turn

            self._begun = True
            context = {"user_id": self._user.id, "remember": not self._incognito}
            try:
                run_turn(graph, self._session, context, message, view.show)
            finally:
                self._recalled = view.recalled

    def _end_session(self) -> None:
        if not self._begun:
            return
        if self._incognito:
            remark(self._wording("ended_incognito"))
            return
        done = self._user.end_session(self._session)
        remark(self._wording.consolidated(self._session, done))
        for rule in done.suggested:
            remark(phrase("suggested_rule", rule.text, id=rule.id, text=rule.text), "notice")
        if done.error:
            remark(phrase("learning_postponed", self._wording.like, reason=done.error), "notice")
