"""Work on the whole store, for all its users: sweep, migrate and reembed."""

import typer

from gieok.cli import FAILED
from gieok.cli.describing import by_name, counted, tally
from gieok.cli.opening import open_memory
from gieok.cli.options import DryRun, Home, Json
from gieok.cli.output import complain, progress_bar, say, say_fields, say_json

commands = typer.Typer()


@commands.command()
def sweep(dry_run: DryRun = False, home: Home = None, json: Json = False) -> None:
    """Do all that is due: learn, summarise, consolidate, expire.

    It serves every user. Work that fails stays due, and the exit code is then 1.
    """
    with open_memory(home) as memory:
        report = memory.sweep(dry_run=dry_run)
    if json:
        say_json({"dry_run": dry_run, **vars(report)})
    else:
        done, expired = ("Would do", "Would expire") if dry_run else ("Done", "Expired")
        say_fields({done: by_name(report.done) or "nothing", expired: tally(report.expired) or "nothing"})
    for message, count in report.errors.items():
        complain(f"{counted(count, 'job')} failed and will be retried. {message}")
    if report.errors:
        raise typer.Exit(FAILED)


@commands.command()
def migrate(home: Home = None) -> None:
    """Bring the database's tables up to date.

    It does so whatever GIEOK_AUTO_MIGRATE says.
    """
    from gieok import Memory

    say(f"The tables in {Memory.migrate(home)} are up to date.")


@commands.command()
def reembed(home: Home = None, json: Json = False) -> None:
    """Make the vectors again, after a change of GIEOK_ENCODER.

    It serves every user. If it is interrupted, running it again resumes.
    """
    from gieok import Memory

    with progress_bar("Embedding") as report:
        count = Memory.reembed(home, progress=report)
    say_json({"embedded": count}) if json else say(f"Embedded {counted(count, 'passage')}.")
