"""What a model may see: mask, and the lists of words."""

from typing import Annotated

import typer
from typer import Argument

from gieok.cli.arguments import Home, Json, User, Words, open_user, text_of
from gieok.cli.output import remark, say, say_json

commands = typer.Typer()
lists = typer.Typer(help="Hide words from the model, or let a name through.")
commands.add_typer(lists, name="words")

Word = Annotated[list[str], Argument(metavar="WORD", help="One word or name, which may have spaces in it.")]


@commands.command()
def mask(words: Words, home: Home = None, user: User = None, json: Json = False) -> None:
    """Show a text as a model would see it. Nothing is stored."""
    text = text_of(words)
    with open_user(home, user) as owner:
        masked = owner.mask(text)
    if json:
        say_json({"text": masked.text, "spans": [{**vars(s), "secret": s.secret} for s in masked.spans]})
        return
    say(masked.text)


@lists.command()
def hide(word: Word, home: Home = None, user: User = None) -> None:
    """Always mask a word, such as a client's name."""
    with open_user(home, user) as owner:
        owner.hide(text := text_of(word))
    say(f"Hidden from now on: {text}")


@lists.command()
def allow(word: Word, home: Home = None, user: User = None) -> None:
    """Never mask a name, such as a public figure's."""
    with open_user(home, user) as owner:
        owner.allow(text := text_of(word))
    say(f"Allowed from now on: {text}")


@lists.command()
def remove(word: Word, home: Home = None, user: User = None) -> None:
    """Take a word off its list."""
    with open_user(home, user) as owner:
        owner.unlist(text := text_of(word))
    say(f"No longer listed: {text}")


@lists.command("list")
def list_words(home: Home = None, user: User = None, json: Json = False) -> None:
    """Show both lists."""
    with open_user(home, user) as owner:
        listed = sorted(owner.words().items())
    if json:
        say_json([{"word": word, "hidden": hidden} for word, hidden in listed])
        return
    for word, hidden in listed:
        say(f"{'hidden' if hidden else 'allowed':<7}  {word}")
    if not listed:
        remark("No words are listed. Add one with `gieok words hide WORD`.")
