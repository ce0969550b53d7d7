"""The command that plays the demo."""

from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated, Literal

import typer
from typer import Option

commands = typer.Typer()


@commands.command()
def demo(
    lang: Annotated[Literal["ko", "en"] | None, Option("--lang", help="Default: that of your locale.")] = None,
) -> None:
    """Watch half a year of memory go by.

    An invented user talks to the real graph, in a throwaway home. Your own memory and model are not touched.
    """
    from gieok.cli.chat.wording import Wording
    from gieok.cli.demonstration import Demonstration
    from gieok.internals import has_hangul

    demonstration = Demonstration(lang or ("ko" if has_hangul(Wording.of_locale().like) else "en"))
    with TemporaryDirectory(prefix="gieok-demo-") as home, demonstration.open(Path(home)) as memory:
        demonstration.play(memory)
    demonstration.close()
